"""What a job learns from NVIDIA's OpenCL before it takes the device. PoCL stands in for that driver."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from in_child import prepare_and_compile
from support import ROOT, array, task_for, write_workload
from warplab.measure.child import Child
from warplab.measure.lock import device_lock

_CODE = """
#if __OPENCL_VERSION__ >= 100 && !defined(NO_SUCH_MACRO)
__kernel void k(__global int *out) { out[0] = 1; }
#else
__kernel void k(__global int *out, int more) { out[0] = more; }
#endif
"""


def test_macros_and_builds_need_only_a_share_of_the_device(cpu, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=":")
    path = write_workload(tmp_path, _CODE, args=[array("out", "int32", 1)])
    task = task_for(replace(cpu, architecture="sm_90"), path)
    child = Child(prepare_and_compile, task, ["__OPENCL_VERSION__", "NO_SUCH_MACRO"], time_limit_s=120)
    with ThreadPoolExecutor(1) as pool, device_lock(cpu.lock_key, shared=True):
        macros = pool.submit(child.run).result(timeout=120)
    assert list(macros) == ["__OPENCL_VERSION__"] and int(macros["__OPENCL_VERSION__"]) >= 120
    assert child.device_held is None
