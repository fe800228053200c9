import itertools
import random
import re

import pytest
import yaml
from support import ROOT, WORKLOADS, array, fake_info, write_workload
from warplab.errors import BadInput

H100 = "NVIDIA H100 80GB HBM3"
CPU = fake_info(api="opencl", index=2, kind="CPU", name="Some Chip", uuid=None, architecture=None, warp_size=None)
GPUS = [
    fake_info(name=H100),
    fake_info(index=1, name="Tesla V100", uuid="1-1", memory_bytes=1 << 30),
    fake_info(api="opencl", name=H100),
]


def units(planned, device, experiment):
    return [unit for label, name, unit in planned.jobs if (label, name) == (device, experiment)]


def test_gpus_get_the_paper_preset_through_every_api_and_share_a_lock(study):
    planned = study([*GPUS, CPU])
    assert list(planned.devices) == ["h100-cuda", "tesla-v100-cuda", "h100-opencl"]
    assert [len(units(planned, "h100-opencl", name)) for name in ("run", "specialize", "trace", "fuse")] == [
        21,
        24,
        21,
        # The pairs, the 20 workloads in them alone, and three pairs at four more time ratios.
        40 + 20 + 12,
    ]
    keys = [device.info.lock_key for device in planned.devices.values()]
    assert keys[0] == keys[2] != keys[1]
    jobs = [("micro", "tlb"), ("micro", "overheads"), ("specialize", "saxpy"), ("specialize", "saxpy+program")]
    assert [planned.threads(16, "h100-cuda", *job) for job in jobs] == [1, 16, 1, 16]
    with_file, without = (planned.job(label, "micro", "copy").task for label in ("h100-cuda", "tesla-v100-cuda"))
    assert (with_file.datasheet_gb_s, with_file.subjects[0].params) == (3352, {"bandwidth_bytes": 1 << 30})
    assert (without.datasheet_gb_s, without.subjects[0].params) == (None, {"bandwidth_bytes": 128 << 20})


def test_jobs_that_compile_long_on_a_gpu_run_together_after_those_that_take_every_core(study):
    planned = study([GPUS[0], GPUS[2]])
    by_priority = {}
    for key in planned.jobs:
        kind = (*key[:2], planned.threads(16, *key))
        by_priority.setdefault(planned.scheduling.priority(planned.job(*key)), set()).add(kind)
    first, second, last = (by_priority[priority] for priority in sorted(by_priority, reverse=True))
    assert {threads for *_, threads in first} == {16}
    assert second == {("h100-opencl", "check", 1), ("h100-opencl", "trace", 1)}
    assert {threads for *_, threads in last} == {2}


def test_a_gpu_with_both_apis_gets_them_side_by_side_and_a_file_chooses_the_parts(study, tmp_path):
    (tmp_path / "config/devices/v100.yaml").write_text("match: V100\nmicro: {parts: [TLB, atomics], portable: yes}")
    second = [fake_info(api=api, index=3, name=H100, uuid="3-3") for api in ("cuda", "opencl")]
    planned = study([*GPUS, *second])
    assert planned.presented.api_pairs == {
        "h100-both": ["results/h100-cuda", "results/h100-opencl"],
        "h100-both-2": ["results/h100-cuda-2", "results/h100-opencl-2"],
    }
    assert units(planned, "v100-cuda", "micro") == ["tlb", "atomics"]
    assert planned.job("v100-cuda", "micro", "tlb").task.subjects[0].params["portable"] == 1


def test_a_cpu_gets_the_quick_preset_every_core_and_the_users_own_workloads(study, tmp_path):
    write_workload(tmp_path / "kernels/workloads/mine", "", "cuda", "workload", args=[array("a", "int32", 1)])
    planned = study([CPU])
    assert {"mine", "saxpy"} <= set(units(planned, "cpu-opencl", "run"))
    assert "nbody" not in units(planned, "cpu-opencl", "run")
    assert any("mine" in unit for unit in units(planned, "cpu-opencl", "fuse"))
    assert planned.job("cpu-opencl", "run", "mine").skip_reason == "mine has no opencl source"
    assert planned.threads(12, "cpu-opencl", "run", "saxpy") == 12
    assert units(study([CPU], workloads=["nbody"]), "cpu-opencl", "run") == ["nbody"]


def test_a_device_file_reaches_the_job(study, tmp_path):
    (tmp_path / "config/devices/old.yaml").write_text(
        "match: v100\nparams: {saxpy: {n: 1000}}\noptions: {cuda: [--use_fast_math]}\nmeasure: {flush_bytes: 12 MiB}"
    )
    task = study(GPUS, devices=["old"], seed=5).job("old-cuda", "run", "saxpy").task
    assert (task.device.index, task.subjects[0].params, task.compiler_options) == (1, {"n": 1000}, ("--use_fast_math",))
    assert (task.settings.flush_bytes, task.settings.seed) == (12 << 20, 5)


def test_a_second_card_keeps_its_folder_when_chosen_alone(study):
    twins = [GPUS[0], fake_info(index=1, name=H100, uuid="2-2")]
    assert list(study(twins).devices) == ["h100-cuda", "h100-cuda-2"]
    assert list(study(twins, devices=["cuda:1"]).devices) == ["h100-cuda-2"]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("config.yaml", "devices: [h100]", "devices: there is no device 'h100'"),
        ("config.yaml", "devices: cuda:0", "there is no device 'cuda:0'; this machine has opencl:2 (Some Chip)"),
        ("config.yaml", "devices: [h10]", "did you mean 'h100'?"),
        ("config.yaml", "experiment: [run]", "unknown key 'experiment'; did you mean 'experiments'?"),
        (
            "config.yaml",
            "experiments: [specialise]",
            "experiments[0]: unknown value 'specialise'; did you mean 'specialize'",
        ),
        ("config.yaml", "preset: fast", "preset: unknown value 'fast'"),
        ("config.yaml", "workloads: [saxy]", "workloads: there is no 'saxy'; did you mean 'saxpy'?"),
        ("config.yaml", "pairs: [[saxpy, nbdy]]", "pairs: 'nbdy' is not one of the workloads; did you mean 'nbody'?"),
        ("config.yaml", "pairs: [saxpy, bfs]", "pairs: expected two or more workloads in brackets"),
        ("devices/x.yaml", "match: X\nmicro: {bandwith_bytes: 1}", "micro: unknown key 'bandwith_bytes'; did you mean"),
        ("devices/x.yaml", "match: X\nparams: {saxpi: {n: 1}}", "did you mean 'saxpy'?"),
        ("devices/x.yaml", "match: X\nparams: {saxpy: {nn: 1}}", "params.saxpy: 'nn' is not a param of saxpy"),
    ],
)
def test_a_mistake_names_file_key_and_nearest_choice(study, tmp_path, file, text, message):
    (tmp_path / "config" / file).write_text(text)
    with pytest.raises(BadInput, match=re.escape(f"config/{file}: ") + ".*" + re.escape(message)):
        study([CPU])


def test_the_pairs_are_the_papers_and_a_seeded_draw():
    deep_learning = ["maxpool", "batchnorm", "upsample", "im2col", "histogram"]
    paper = [
        *itertools.combinations(deep_learning, 2),
        *itertools.combinations(["sha256", "blake2s", "blake2b", "memhash"], 2),
    ]
    every = itertools.combinations([folder.name for folder in WORKLOADS], 2)
    drawn = random.Random(0).sample([pair for pair in every if set(pair) not in map(set, paper)], 24)
    listed = yaml.safe_load((ROOT / "kernels/pairs.yaml").read_text())["pairs"]
    assert list(map(tuple, listed)) == paper + sorted(drawn)


def test_a_fusion_waits_for_the_device_model_and_for_its_workloads_alone(study):
    def awaited(unit, **overrides):
        return {
            path.stem
            for path in study(GPUS[:1], **overrides).jobs["h100-cuda", "fuse", unit].inputs
            if path.suffix == ".json"
        }

    model = {"occupancy", "overheads", "instructions", "read", "copy", "write"}
    assert awaited("saxpy") == model
    assert awaited("sha256+memhash") == awaited("sha256+memhash+ratio=0.25") == {*model, "sha256", "memhash"}
    assert awaited("sha256+memhash", experiments="fuse") == {"sha256", "memhash"}
    given = study(GPUS[:1], experiments="fuse", fuse={"sizes": "given"}).jobs.values()
    assert {job.task.time_ratio for job in given} == {None}


def test_a_sweep_has_a_figure_in_the_experiments_that_time_it(study, tmp_path):
    (tmp_path / "config/devices/cpu.yaml").write_text("match: cpu\nsweep: {saxpy: {n: [1024, 2048]}}")
    figures = study([CPU], workloads=["saxpy"], recorded=False).presented.all_figures()
    swept = [found[1] for file in figures if (found := re.search(r"(\w+)_sweep\.png", file))]
    assert swept == ["run", "specialize", "fuse", "trace", "profile"]
