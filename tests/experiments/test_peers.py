import pickle
import re
import sys
from dataclasses import replace

import psutil
import pytest
from support import ROOT, array, fake_info, scalar, task_for, write_workload
from warplab.backends.discovery import open_device
from warplab.errors import Unsupported, WarplabError
from warplab.experiments.check.peer_jobs import prepare_jobs
from warplab.experiments.check.peer_process import Limits, run_process
from warplab.experiments.check.peer_reports import read_sanitizer
from warplab.experiments.check.peer_tools import Tool
from warplab.experiments.check.peer_worker import take_no_lock
from warplab.experiments.check.peers import available, run_peer_on_all
from warplab.experiments.task import Subject

FAULTS = ROOT / "kernels" / "faults"
SEEN_BY = {
    "memcheck": ["global_read_helper", "misaligned_vector_load", "global_write_neighbour"],
    "racecheck": ["race_shared_loop"],
    "initcheck": ["uninitialized_global", "uninitialized_sequence"],
    "oclgrind": ["private_write_neighbour", "race_shared_loop", "uninitialized_global", "uninitialized_sequence"],
}


def fault(name, faulty=1):
    return Subject(FAULTS / name / "workload.yaml", {"faulty": faulty})


def planted(name, info):
    path = FAULTS / name / f"{name}.{'cu' if info.api == 'cuda' else 'cl'}"
    lines = enumerate(path.read_text().splitlines(), start=1)
    return {(match[1], str(path), line) for line, text in lines if (match := re.search(r"// fault: (\w+)", text))}


def need(tool, info):
    if tool not in available(info):
        pytest.skip(f"{tool} is not installed for {info.selector}")


@pytest.mark.parametrize("tool", SEEN_BY)
def test_each_fault_is_put_down_to_its_own_subject_and_none_to_a_twin(info, tool):
    need(tool, info)
    subjects = [fault(name, faulty) for name in SEEN_BY[tool] for faulty in (1, 0)]
    results = run_peer_on_all(tool, task_for(info), subjects, timed=False, limit_s=60)
    for name, faulty, twin in zip(SEEN_BY[tool], results[::2], results[1::2], strict=True):
        assert planted(name, info) <= {(each.kind, each.file, each.line) for each in faulty.findings}
        assert (twin.status, twin.findings, twin.kernel_ns) == ("ok", (), None)
        assert re.fullmatch(r"\d+(\.\d+)+", twin.version)


def test_the_run_goes_on_after_subjects_that_hang_or_cannot_run(cpu, tmp_path):
    need("oclgrind", cpu)
    code = "int missing(void);\n__kernel void k(__global int *out) { *out = missing(); }"
    unlinked = Subject(write_workload(tmp_path, code, args=[array("out", "int32", 1)]))
    subjects = [fault("endless_probing"), Subject(tmp_path / "absent.yaml"), unlinked, fault("global_write_far")]
    results = run_peer_on_all("oclgrind", task_for(cpu), subjects, timed=False, limit_s=2)
    assert [result.status for result in results] == ["timeout", "failed", "failed", "ok"]
    assert "absent.yaml" in results[1].reason and "missing" in results[2].reason
    assert [each.kind for each in results[3].findings] == ["out_of_bounds"]


def test_every_timed_run_starts_from_the_inputs(cpu, tmp_path):
    need("oclgrind", cpu)
    # From what an earlier run left, it would write out of bounds.
    code = "__kernel void k(__global int *count) { count[count[0]] += 1; }"
    subject = Subject(write_workload(tmp_path, code, args=[array("count", "int32", 1)]))
    task = task_for(cpu)
    task = replace(task, settings=replace(task.settings, budget_s=60))
    (result,) = run_peer_on_all("oclgrind", task, [subject], timed=True)
    assert (result.status, result.findings) == ("ok", ())
    assert 0 < result.kernel_ns < result.wall_s * 1e9


def test_a_tool_that_is_not_there_is_named():
    with pytest.raises(Unsupported, match="oclgrind is not installed, or does not check kernels of cuda:0"):
        run_peer_on_all("oclgrind", task_for(fake_info()), [fault("global_atomic")], timed=False)


def under(script, cpu, folder, *spins):
    """Runs a kernel for each of `spins` on the CPU's own driver, with `script` in a checker's place."""
    code = "__kernel void k(volatile __global int *flag, int spin) { while (*flag < spin) {} }"
    paths = [
        write_workload(folder, code, name=f"k{place}", args=[array("flag", "int32", 1), scalar("spin", "int32", spin)])
        for place, spin in enumerate(spins)
    ]
    orders, prepared = prepare_jobs(task_for(cpu), [*map(Subject, paths)], [()], folder, timed=False)
    orders = replace(orders, device=open_device(cpu, take_no_lock), jobs=tuple(jobs[0] for jobs in prepared))
    tool = Tool("stand-in", "1.0", (sys.executable, "-c", script), read_sanitizer, "")
    return run_process(tool, orders, Limits(run_s=5 if any(spins) else 60, set_up_s=60))


def test_a_report_that_is_printed_late_goes_to_the_job_that_it_names(cpu, tmp_path):
    report = "========= Invalid __global__ read of size 4 bytes\n=========     at k in /warplab-job-0_k.cu:3"
    attempts = under(f"import subprocess, sys; subprocess.run(sys.argv[1:]); print({report!r})", cpu, tmp_path, 0, 0)
    assert [(each.status, [finding.line for finding in each.findings]) for each in attempts.values()] == [
        ("ok", [3]),
        ("ok", []),
    ]


def test_a_hang_ends_every_process_of_the_checker(cpu, tmp_path):
    script = f"""import pathlib, subprocess, sys
children = [subprocess.Popen(["sleep", "600"]), subprocess.Popen(sys.argv[1:])]
pathlib.Path({str(tmp_path / "pids")!r}).write_text(" ".join(str(child.pid) for child in children))
children[1].wait()"""
    attempts = under(script, cpu, tmp_path, 1, 0)
    assert {job: each.status for job, each in attempts.items()} == {0: "timeout"}
    left = [psutil.Process(pid) for pid in map(int, (tmp_path / "pids").read_text().split()) if psutil.pid_exists(pid)]
    assert [each for each in psutil.wait_procs(left, 1)[1] if each.status() != psutil.STATUS_ZOMBIE] == []


def test_a_checker_that_does_not_start_says_why(cpu, tmp_path):
    with pytest.raises(WarplabError, match=r"(?s)stand-in did not start.*exit status 1.*no driver"):
        under("raise SystemExit('no driver')", cpu, tmp_path, 0)


def test_the_orders_for_a_cuda_device_can_be_sent_to_another_process(tmp_path):
    pytest.importorskip("cupy")
    subjects = [Subject(ROOT / "kernels" / "faults" / "global_read_one_over")]
    orders, (jobs,) = prepare_jobs(task_for(fake_info()), subjects, [()], tmp_path, timed=True)
    assert pickle.loads(pickle.dumps((orders, jobs)))[1] == jobs
