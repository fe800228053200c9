"""What several test files need."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from warplab.backends.base import Device, DeviceInfo
from warplab.backends.cuda_compiler import assemble, compile_source
from warplab.backends.cuda_frontends import find_tool
from warplab.backends.discovery import open_device
from warplab.experiments.prepare import prepare
from warplab.experiments.specialize.transform import specialize_launches
from warplab.experiments.task import Subject, Task
from warplab.measure.bench import Bench
from warplab.measure.settings import Settings

ROOT = Path(__file__).parents[1]
KERNELS = ROOT / "tests" / "kernels"
WORKLOADS = sorted((ROOT / "kernels" / "workloads").iterdir())
BRIEF = Settings(precision=1.0, budget_s=1.0, min_samples=5, max_samples=5, flush_bytes=0)

# Lets one kernel's text serve both languages. It is a single line, so that both have the same line numbers.
_DIALECT = {
    "cuda": '#include "dialect_cuda.h"',
    "opencl": '#include "dialect_opencl.h"',
}


def write_workload(folder, code, api="opencl", name="k", dialect=False, **keys):
    """A workload of the kernel `k`. With `dialect`, the first line of `code` must be empty."""
    folder.mkdir(parents=True, exist_ok=True)
    source = folder / f"{name}.{ {'cuda': 'cu', 'opencl': 'cl', 'ptx': 'ptx'}[api] }"
    source.write_text(_DIALECT[api] + code if dialect else code)
    spec = {"source": source.name, "kernel": "k", "grid": [1], "block": [1], **keys}
    if dialect:
        spec["include_dirs"] = [str(KERNELS)]
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
    return folder / f"{name}.yaml"


def array(name, dtype, *shape, fill="zeros", **keys):
    return {"name": name, "dtype": dtype, "shape": list(shape), "fill": fill, **keys}


def scalar(name, dtype, value):
    return {"name": name, "dtype": dtype, "value": value}


def task_for(info, *paths, preset="paper", **fields):
    return Task(info, preset, BRIEF, tuple(Subject(path) for path in paths), **fields)


def load(info, path, device=None):
    """The device, the workload and its first launch."""
    device = device or open_device(info)
    workload, launches = prepare(task_for(info), device, Subject(path))
    return device, workload, launches[0]


def launch_once(device, arrays, *launches):
    plan = (launches,)
    return {name: values.make() for name, values in Bench(device, plan, arrays, BRIEF).outputs(plan).items()}


def specialize_launch(launch, device):
    return specialize_launches([launch], device)[0]


def saved(measure, info, *paths, **fields):
    """An experiment's outcome, and the arrays that it saves."""
    file = paths[0].parent / "saved.npz"
    outcome = measure(task_for(info, *paths, save=file, **fields))
    with np.load(file) as arrays:
        return outcome, dict(arrays)


def warplab(*args, cwd=None):
    command = [sys.executable, "-m", "warplab.cli.main", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)


def warplab_json(*args, cwd=None):
    result = warplab(*args, "--json", cwd=cwd)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def fake_info(**fields):
    gpu = {
        "api": "cuda",
        "index": 0,
        "name": "Example GPU",
        "kind": "GPU",
        "vendor": "Example",
        "driver": "1.0",
        "uuid": "0-0",
        "architecture": "sm_90",
        "compute_units": 132,
        "warp_size": 32,
        "max_block_threads": 1024,
        "max_block": (1024, 1024, 64),
        "max_grid": (2**31 - 1, 65535, 65535),
        "memory_bytes": 80 << 30,
        "max_buffer_bytes": 80 << 30,
        "local_bytes": 227 << 10,
        "last_cache_bytes": 50 << 20,
        "cache_line_bytes": None,
    }
    return DeviceInfo(**{**gpu, **fields})


class CudaCompilerOnly:
    """What a CUDA device can do with no GPU."""

    check_limits = Device.check_limits

    def __init__(self, architecture="sm_90"):
        self.info = fake_info(architecture=architecture)

    def compile(self, source, for_line_counts=False):
        return compile_source(source, self.info.architecture, for_line_counts=for_line_counts)

    def assemble(self, launch):
        cubin = assemble(launch.kernel, self.info.architecture)
        assert cubin.startswith(b"\x7fELF") and launch.kernel.name.encode() in cubin
        return cubin


def load_cuda(path, architecture="sm_90"):
    device = CudaCompilerOnly(architecture)
    return load(device.info, path, device)


def with_host_code(folder, kernel="k<uint32_t, 7>"):
    if find_tool("nvcc") is None or shutil.which("g++") is None:
        pytest.skip("host code needs nvcc and g++")
    code = """#include <stdint.h>
    #include <vector>
    template <class T, int N> static __global__ void k(T *out) {
        *out = N;
    }
    int main() { std::vector<int> v(1); k<int, 1><<<1, 1>>>(v.data()); }"""
    return write_workload(folder, code, "cuda", kernel=kernel, options="-O3", args=[array("out", "uint32", 1)])
