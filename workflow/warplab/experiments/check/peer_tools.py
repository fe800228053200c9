"""Finds the other checkers, and sets each up to see as much as it can."""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache

from warplab.backends.base import DeviceInfo
from warplab.errors import Unsupported
from warplab.experiments.check.peer_reports import Report, read_oclgrind, read_sanitizer

SANITIZER_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
# Behind each allocation, so that an overflow lands in no other one.
_PADDING_BYTES = 1 << 20
# Oclgrind reads its settings as 32-bit numbers.
_OCLGRIND_MAX = 2**32 - 1


@dataclass(frozen=True)
class Tool:
    name: str
    version: str
    # What goes before the checked program's command.
    command: tuple[str, ...]
    read: Callable[[str], Iterator[Report]]
    # The compiler's option for a build that keeps every access and its line.
    unoptimized: str
    environment: dict[str, str] = field(default_factory=dict)
    # Turns on a check that some kernels make the tool itself fail in.
    fragile_environment: dict[str, str] = field(default_factory=dict)


def available(info: DeviceInfo) -> list[str]:
    """The installed tools that check this device's language. Oclgrind does so on the CPU, whatever the device."""
    if info.api == "cuda":
        return list(SANITIZER_TOOLS) if _sanitizer() else []
    return ["oclgrind"] if _oclgrind() else []


def set_up(name: str, info: DeviceInfo, *, timed: bool) -> Tool:
    if name not in available(info):
        raise Unsupported(f"{name} is not installed, or does not check kernels of {info.selector}")
    return _set_up_oclgrind(info, timed) if name == "oclgrind" else _set_up_sanitizer(name)


def _set_up_sanitizer(name: str) -> Tool:
    path = _sanitizer()
    assert path is not None
    command = [path, f"--tool={name}", "--print-limit=0", "--strip-paths=no", "--show-backtrace=device"]
    # The context then survives a bad access, and the process can take the next kernel.
    command += ["--destroy-on-device-error=kernel", "--target-processes=application-only"]
    if name == "memcheck":
        command += [f"--padding={_PADDING_BYTES}", "--report-api-errors=no"]
    if name == "initcheck" and "--initcheck-address-space" in _output(path, "--help"):
        command.append("--initcheck-address-space=all")
    return Tool(name, _version(_output(path, "--version")), tuple(command), read_sanitizer, "-G")


def _set_up_oclgrind(info: DeviceInfo, timed: bool) -> Tool:
    found = _oclgrind()
    assert found is not None
    settings = {
        "DATA_RACES": 1,
        "MAX_ERRORS": _OCLGRIND_MAX,
        "GLOBAL_MEM_SIZE": min(info.memory_bytes, _OCLGRIND_MAX),
        "LOCAL_MEM_SIZE": info.local_bytes,
        "MAX_WGSIZE": info.max_block_threads,
    }
    environment = {f"OCLGRIND_{key}": str(value) for key, value in settings.items()}
    if timed:
        # It is timed with race detection alone: the other checks would only slow it down.
        return Tool("oclgrind", *found, read_oclgrind, "-cl-opt-disable", environment)
    environment["OCLGRIND_UNIFORM_WRITES"] = "1"
    return Tool("oclgrind", *found, read_oclgrind, "-cl-opt-disable", environment, {"OCLGRIND_UNINITIALIZED": "1"})


def _sanitizer() -> str | None:
    from warplab.backends.cuda_frontends import find_tool

    # The toolkit's own comes first: it is installed whole, with the libraries that it injects.
    return shutil.which("compute-sanitizer") or find_tool("compute-sanitizer")


def _oclgrind() -> tuple[str, tuple[str, ...]] | None:
    """Its version, and its command; as a driver among the others, which `pyopencl[oclgrind]` adds, it needs none."""
    if path := shutil.which("oclgrind"):
        return _version(_output(path, "--version")), (path,)
    device = oclgrind_device()
    return (_version(device.driver), ()) if device else None


def oclgrind_device() -> DeviceInfo | None:
    from warplab.backends.opencl_devices import describe_opencl_devices

    return next((device for device in describe_opencl_devices() if device.driver.startswith("Oclgrind")), None)


@cache
def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False).stdout


def _version(text: str) -> str:
    match = re.search(r"\d+(\.\d+)+", text)
    return match[0] if match else "unknown"
