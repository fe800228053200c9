import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings
from warplab.backends.discovery import list_devices, open_device

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# No test asserts a speed, so tests need not wait for each other, or for a study on the same machine.
_LOCKS = tempfile.TemporaryDirectory(prefix="warplab-test-locks-")
os.environ["WARPLAB_LOCK_DIR"] = _LOCKS.name
os.environ["WARPLAB_CACHE_DIR"] = f"{_LOCKS.name}/cache"

_TARGETS = {"cpu": ("opencl", "CPU"), "gpu-cuda": ("cuda", "GPU"), "gpu-opencl": ("opencl", "GPU")}


@pytest.fixture(scope="session")
def present():
    return list_devices()


@pytest.fixture(scope="session", params=_TARGETS)
def info(request, present):
    """Each kind of device in turn."""
    return _of_kind(request.param, present)


def _of_kind(target, present):
    """A missing CPU device is a broken installation unless there is a GPU."""
    api, kind = _TARGETS[target]
    found = [device for device in present if (device.api, device.kind) == (api, kind)]
    if not found and any(device.kind != kind for device in present):
        pytest.skip(f"this machine has no {kind} that {api} reaches")
    return found[0]


@pytest.fixture(scope="session")
def cpu(present):
    found = [device for device in present if device.kind == "CPU"]
    if not found and present:
        pytest.skip("this machine has no OpenCL driver for its CPU")
    return found[0]


@pytest.fixture(scope="session", params=[*_TARGETS, "simulated-cuda"])
def any_device(request, present):
    """Each kind of device in turn, opened, and then a CUDA device that the CPU simulates."""
    if request.param == "simulated-cuda":
        from ptx_machine import PtxMachine

        return PtxMachine(seed=1)
    return open_device(_of_kind(request.param, present))
