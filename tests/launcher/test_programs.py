"""What real programs do around their launches: unusual calls, interrupts, forks, exits and changes of folder."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
import warplab
from hosts import host_for
from support import ROOT
from warplab.launcher import cache as entries
from warplab.launcher import trial
from warplab.launcher.messages import Variant

ADD = "KERNEL k(GLOBAL int *out, int n) { out[GLOBAL_ID(0)] += n; }"
ONE = np.int32(1)


@pytest.fixture
def host(cpu):
    return host_for(cpu)


@pytest.fixture
def out(host):
    return host.upload(np.zeros(4, np.int32))


def test_every_form_of_call_that_pyopencl_takes(host, out):
    kernel = warplab.specialize(host.build(ADD), unbound="n")
    for _ in range(3):
        kernel(host.queue, np.array([4, 1]), np.array([2, 1]), out, ONE)
        kernel(host.queue, map(int, [4.0]), iter([2]), out, ONE)
        kernel(host.queue, (np.array(4),), None, out, ONE)
        kernel(host.queue, (4,), (4,), out, ONE, None, False, False, None)
    assert host.read(out, np.int32).tolist() == [12] * 4


def test_only_a_launch_that_can_run_is_tried_and_the_plain_kernel_keeps_no_copy(host, out):
    cl, plain = host.cl, host.build(ADD)
    kernel, gate = warplab.specialize(plain, always=True), cl.UserEvent(host.queue.context)
    kernel(host.queue, (0,), (4,), out, ONE, allow_empty_ndrange=True)
    assert kernel.explain()[0]["state"] == "watching"
    kernel(host.queue, (4,), (4,), out, ONE, wait_for=[gate])
    gate.set_status(cl.command_execution_status.COMPLETE)
    kernel(host.queue, (4,), (4,), out, ONE, wait_for=[gate])
    cl.enqueue_nd_range_kernel(host.queue, plain, (4,), (4,))
    assert host.read(out, np.int32).tolist() == [3] * 4 and kernel.explain()[0]["specialized_launches"] == 1


def test_interrupts_reach_the_program_and_repeat_no_launch(host, out, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    def launch_and_time_out(*args):
        variant(*args)
        raise TimeoutError

    plain = host.build(ADD)
    plain.set_scalar_arg_dtypes([None, np.uint32])
    kernel = warplab.specialize(plain, always=True, unbound="n")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trial.Trial, "speedup", interrupt)
        host.launch(kernel, 1, 4, out, 1)
    # Only the plain kernel takes the second.
    for number in (3, 2**32 - 1):
        host.launch(kernel, 1, 4, out, number)
    assert kernel.explain()[0]["state"] == "specialized"
    variant, kernel._candidates[0].kernel = kernel._candidates[0].kernel, launch_and_time_out
    with pytest.raises(TimeoutError):
        host.launch(kernel, 1, 4, out, 10)
    assert host.read(out, np.int32).tolist() == [12] * 4


def test_a_static_variable_in_a_function_keeps_the_kernel_generic(host, out):
    code = """static __constant int steps[] = {1, 2};
    static int step(int i) { return steps[i]; }
    KERNEL k(GLOBAL int *out) { static GLOBAL int calls = 0; calls += step(out[2]); if (out[1]++) out[0] = calls; }"""
    # Older PoCL has such variables in OpenCL C 2.0 only, which newer PoCL refuses.
    version = "3.0" if "OpenCL 3.0 PoCL 3." not in host.queue.device.platform.version else "2.0"
    kernel = warplab.specialize(host.build(code, f"-cl-std=CL{version}"), always=True)
    host.launch(kernel, 1, 1, out)
    assert "the variable `calls`" in kernel.explain()[0]["reason"]


def test_a_cache_that_cannot_be_listed_is_done_without(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPLAB_CACHE_DIR", str(tmp_path / ("long" * 100)))
    entries.write_entry("0" * 64, Variant(b"", "k", [], [], [], [], []))
    assert warplab.clear_cache() == 0


def test_a_program_that_forks_loses_its_folder_and_launches_at_exit(cpu, tmp_path):
    program = f"""import atexit, os, pathlib, subprocess, sys, tempfile, time
import numpy as np, pyopencl as cl, warplab
from warplab.backends.opencl_devices import opencl_devices
sys.path.append(pathlib.Path("lib"))
queue = cl.CommandQueue(cl.Context([opencl_devices()[{cpu.index}]]))
plain = cl.Program(queue.context, "__kernel void k(__global int *out) {{ *out = 1; }}").build().k
def run():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
    kernel = warplab.specialize(plain, always=True)
    os.chdir("/")
    kernel(queue, (1,), (1,), cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4)).wait()
    print(kernel.explain()[0]["reason"])
atexit.register(run)
from warplab.launcher import background
assert background.__file__.startswith(os.getcwd())

class ForksMeanwhile(subprocess.Popen):
    def __enter__(self):
        subprocess.Popen = ForksMeanwhile.__base__
        # Like a forked worker, it has the compiler's input open for as long as the program runs.
        os.dup(self.stdin.fileno())
        return self
subprocess.Popen = ForksMeanwhile
run()"""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    command = [sys.executable, "-c", program]
    result = subprocess.run(
        command, cwd=ROOT / "workflow", env=environment, capture_output=True, text=True, timeout=60, check=False
    )
    assert result.stdout.count("the variant gave the same output") == 2, result


def test_the_compiler_ends_with_the_program_while_a_forked_process_lives_on(tmp_path):
    program = """import os, subprocess, sys
watch = "import sys; from warplab.launcher import serve; serve._end_with_the_request(int(sys.argv[1]), sys.argv[2])"
subprocess.Popen([sys.executable, "-c", watch, str(os.getpid()), sys.argv[1]], start_new_session=True)"""
    (scratch := tmp_path / "scratch").mkdir()
    with subprocess.Popen([sys.executable, "-c", program, scratch], stdin=subprocess.PIPE):
        deadline = time.monotonic() + 20
        while scratch.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert not scratch.exists()
