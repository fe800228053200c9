"""Builds C with gcc into libraries, which are kept by the hash of all that went into them."""

import ctypes
import hashlib
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

from ptx_machine import memory

MAX_RESIDENT_BLOCKS = 16
_RUNTIME = Path(__file__).parent / "runtime"
_CACHE = Path(__file__).parent / "__pycache__" / "built"
_CONSTANTS = {
    **{name: getattr(memory, name) for name in ("POOL_START", "GRANULE_BYTES", "WINDOW_BYTES", "SHARED_START")},
    **{f"{space.upper()}_WINDOW": address for space, address in memory.WINDOWS.items()},
    "MAX_RESIDENT_BLOCKS": MAX_RESIDENT_BLOCKS,
}
_OPTIONS = ["-shared", "-fPIC", "-pipe", "-fwrapv", "-fno-strict-aliasing", "-frounding-math", "-ffp-contract=off"]
# The checked longjmp forbids a jump to another fiber's stack.
_RUNTIME_OPTIONS = ["-O2", "-U_FORTIFY_SOURCE", "-fno-semantic-interposition", "-Wl,-Bsymbolic"]


def require_gcc():
    if shutil.which("gcc") is None:
        pytest.skip("the PTX machine needs gcc")


def _built(code, arguments):
    command = ["gcc", *_OPTIONS, f"-I{_RUNTIME}", "-xc", "-", "-xnone", *arguments, "-lm"]
    library = _CACHE / f"{hashlib.sha256(repr((code, command, _runtime_text())).encode()).hexdigest()[:32]}.so"
    if not library.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_CACHE) as folder:
            output = Path(folder, "library.so")
            result = subprocess.run([*command, "-o", output], input=code, capture_output=True, text=True, check=False)
            assert result.returncode == 0, result.stderr[:4000]
            output.replace(library)
    return library


@cache
def _runtime_text():
    return [path.read_text() for path in sorted(_RUNTIME.iterdir())]


@cache
def runtime():
    """Its state is global, so a call keeps the interpreter's lock."""
    code = "".join(f'#include "{path.name}"\n' for path in sorted(_RUNTIME.glob("*.c")))
    defines = [f"-D{name}={value}ull" for name, value in _CONSTANTS.items()]
    return ctypes.PyDLL(str(_built(code, [*_RUNTIME_OPTIONS, *defines])))


def entry_of(code):
    """The host's address of a translated kernel."""
    # The runtime's short names must win over any that the process has already.
    library = ctypes.CDLL(str(_built(code, ["-O0", "-w", runtime()._name])), os.RTLD_DEEPBIND)
    return ctypes.c_uint64.in_dll(library, "entry").value
