"""The two compilers that make PTX of CUDA C++."""

import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cuda import pathfinder
from cuda.bindings import nvrtc

from warplab.backends.staging import with_user_paths
from warplab.errors import BadInput, BadKey, BuildError
from warplab.workload.model import Source
from warplab.workload.textfile import read_text
from warplab.workload.validation import suggestion

_SIGNATURE_TEMPLATE = (Path(__file__).parent / "device_code" / "signature.cu").read_text(encoding="utf-8")
# The name that NVRTC gives to the lines where it looks names up; for nvcc those lines are ours.
_LOOKUP_FILE = "__nv_name_map"


class Compiled(NamedTuple):
    ptx: str
    entry: str
    signature: str


def find_tool(name: str) -> str | None:
    return pathfinder.find_nvidia_binary_utility(name) or shutil.which(name)


def _name_expressions(source: Source) -> list[str]:
    return [source.kernel, f"&warplab_signature<decltype(warplab_describe({source.kernel}))>"]


def run_nvrtc(source: Source, text: str, options: list[str]) -> Compiled:
    expressions = [expression.encode() for expression in _name_expressions(source)]
    arguments = [option.encode() for option in [*options, *(f"-I{folder}" for folder in _toolkit_headers())]]
    # NVRTC's cache starts the driver, and would hide what a compile costs.
    arguments += [b"--no-cache"] * (tuple(nvrtc.nvrtcVersion()[1:]) >= (12, 9))
    program = nvrtc.nvrtcCreateProgram(f"{text}\n{_SIGNATURE_TEMPLATE}".encode(), b"warplab.cu", 0, [], [])[1]
    try:
        for expression in expressions:
            nvrtc.nvrtcAddNameExpression(program, expression)
        if nvrtc.nvrtcCompileProgram(program, len(arguments), arguments)[0] != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            log = bytes(nvrtc.nvrtcGetProgramLogSize(program)[1])
            nvrtc.nvrtcGetProgramLog(program, log)
            raise _compile_error(source, log.decode(errors="replace"))
        ptx = bytes(nvrtc.nvrtcGetPTXSize(program)[1])
        nvrtc.nvrtcGetPTX(program, ptx)
        entry, signature = (nvrtc.nvrtcGetLoweredName(program, expression)[1].decode() for expression in expressions)
        return Compiled(ptx.rstrip(b"\0").decode(), entry, signature)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def run_nvcc(source: Source, text: str, options: list[str], nvrtc_error: BuildError) -> Compiled:
    nvcc = find_tool("nvcc")
    if nvcc is None or shutil.which("g++") is None:
        raise BuildError(f"{nvrtc_error}\nHost code and the C library's headers need nvcc and g++ on PATH.")
    # nvcc has no lookup of names, but the initializers of these variables show them in the PTX.
    lookups = [
        f"__device__ void *warplab_name{i} = (void *){name};" for i, name in enumerate(_name_expressions(source))
    ]
    with tempfile.TemporaryDirectory(prefix="warplab-") as folder:
        lines = [text, _SIGNATURE_TEMPLATE, f'#line 1 "{_LOOKUP_FILE}"', *lookups]
        Path(folder, "warplab.cu").write_text("\n".join(lines), encoding="utf-8")
        command = [nvcc, "-ptx", "-w", *options, "warplab.cu", "-o", "warplab.ptx"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
        if result.returncode != 0:
            raise _compile_error(source, result.stderr + result.stdout)
        ptx = Path(folder, "warplab.ptx").read_text(encoding="utf-8")
    lookup = re.compile(r"^.* warplab_name(\d) = (?:generic\()?([\w$]+)\)?;$", re.MULTILINE)
    names = dict(lookup.findall(ptx))
    return Compiled(lookup.sub("", ptx), names["0"], names["1"])


def _compile_error(source: Source, log: str) -> BadInput:
    log = with_user_paths(log)
    errors = [line for line in log.splitlines() if re.search(r"\berror( #[\w-]+)?:", line)]
    if errors and all(line.startswith(_LOOKUP_FILE) for line in errors):
        kernels = re.findall(r"__global__[^;{]*?(\w+)\s*\([^()]*\)\s*\{", read_text(source.path))
        cause = errors[0].partition("error: ")[2]
        return BadKey(f"kernel: '{source.kernel}' in {source.path}: {cause}{suggestion(source.kernel, kernels)}")
    return BuildError(f"{source.path} does not compile:\n{log}")


@cache
def _toolkit_headers() -> list[str]:
    # CUDA 12 keeps its crt/ headers with the compiler.
    packages = ["cudart", "cccl", *(["nvcc"] if nvrtc.nvrtcVersion()[1] < 13 else [])]
    return [folder for name in packages if (folder := pathfinder.find_nvidia_header_directory(name))]
