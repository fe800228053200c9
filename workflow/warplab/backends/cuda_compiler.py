"""CUDA C++ to PTX with NVRTC, and PTX to machine code with ptxas. Neither needs a GPU."""

import ctypes
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from cuda import pathfinder
from cuda.bindings import nvrtc

from warplab.backends.base import Kernel
from warplab.backends.cuda_statements import one_statement_per_line
from warplab.backends.staging import define_lines, stage_sources, with_user_paths
from warplab.errors import BadInput, BadKey, BuildError, Refusal
from warplab.workload.model import Source
from warplab.workload.textfile import read_text
from warplab.workload.validation import suggestion

# The mangled name of this variable spells the kernel's parameter types, even for an `extern "C"` kernel.
_SIGNATURE_TEMPLATE = "template <class Function> __device__ char warplab_signature;"
# Options that act on the assembler, which NVRTC would have passed on to it.
_ASSEMBLER_OPTION = re.compile(r"--?(maxrregcount|fmad)=.*")


def compile_source(source: Source, architecture: str, *, for_line_counts: bool = False) -> Kernel:
    if source.path.suffix.lower() == ".ptx":
        return _from_ptx_file(source)
    statement_lines: list[tuple[str, int, int]] = []

    def lay_out(path: Path, text: str) -> str:
        if for_line_counts:
            text, first_statements = one_statement_per_line(text)
            statement_lines.extend((str(path), *lines) for lines in first_statements.items())
        return text

    with tempfile.TemporaryDirectory(prefix="warplab-") as folder:
        staged = stage_sources(source, Path(folder), lay_out)
        text = "\n".join([*define_lines(source), staged.main.read_text(encoding="utf-8"), _SIGNATURE_TEMPLATE])
        options = [f"-I{path}" for path in [*staged.include_dirs, *_toolkit_headers()]]
        options += ["-G" if for_line_counts else "-lineinfo", *source.options]
        if not any(option.startswith(("-arch", "--gpu-architecture")) for option in source.options):
            options.append(f"-arch={architecture.replace('sm_', 'compute_')}")
        ptx, name, signature = _run_nvrtc(source, text, options)
    return Kernel(ptx, name, source, _parameter_types(signature), tuple(statement_lines))


def _from_ptx_file(source: Source) -> Kernel:
    code = read_text(source.path)
    entries = re.findall(r"\.entry\s+([\w$]+)", code)
    if source.kernel not in entries:
        raise BadKey(f"kernel: {source.path} has no '{source.kernel}'{suggestion(source.kernel, entries)}")
    return Kernel(code, source.kernel, source)


def _run_nvrtc(source: Source, text: str, options: list[str]) -> tuple[str, str, str]:
    """The PTX, the kernel's name in it, and the mangled name that holds its signature."""
    expressions = [source.kernel.encode(), f"&warplab_signature<decltype({source.kernel})>".encode()]
    program = nvrtc.nvrtcCreateProgram(text.encode(), b"warplab.cu", 0, [], [])[1]
    try:
        for expression in expressions:
            nvrtc.nvrtcAddNameExpression(program, expression)
        status = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])[0]
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            log = bytes(nvrtc.nvrtcGetProgramLogSize(program)[1])
            nvrtc.nvrtcGetProgramLog(program, log)
            raise _compile_error(source, with_user_paths(log.decode(errors="replace")))
        ptx = bytes(nvrtc.nvrtcGetPTXSize(program)[1])
        nvrtc.nvrtcGetPTX(program, ptx)
        name, signature = (nvrtc.nvrtcGetLoweredName(program, expression)[1].decode() for expression in expressions)
        return ptx.rstrip(b"\0").decode(), name, signature
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _compile_error(source: Source, log: str) -> BadInput:
    errors = [line for line in log.splitlines() if re.search(r"\berror( #[\w-]+)?:", line)]
    if errors and all(line.startswith("__nv_name_map") for line in errors):
        kernels = re.findall(r"__global__[^;{]*?(\w+)\s*\([^()]*\)\s*\{", read_text(source.path))
        cause = errors[0].partition("error: ")[2]
        return BadKey(f"kernel: '{source.kernel}' in {source.path}: {cause}{suggestion(source.kernel, kernels)}")
    return BuildError(f"{source.path} does not compile:\n{log}")


@cache
def _toolkit_headers() -> list[str]:
    # CUDA 12 keeps its crt/ headers with the compiler.
    packages = ["cudart", "cccl", *(["nvcc"] if nvrtc.nvrtcVersion()[1] < 13 else [])]
    return [folder for name in packages if (folder := pathfinder.find_nvidia_header_directory(name))]


def _parameter_types(mangled: str) -> tuple[str, ...] | None:
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_char_p
    text = demangle(mangled.encode(), None, None, None)
    match = re.fullmatch(r"warplab_signature<void \((.*)\)>", (text or b"").decode())
    if match is None:
        return None
    types, depth = [""], 0
    for character in match[1]:
        depth += (character in "<(") - (character in ">)")
        if character == "," and depth == 0:
            types.append("")
        else:
            types[-1] += character
    return tuple(name.strip() for name in types if name)


def assemble(kernel: Kernel, architecture: str) -> bytes:
    """The cubin of the whole program, as NVRTC or nvcc would make it. It loads on any driver of its major version."""
    ptxas = pathfinder.find_nvidia_binary_utility("ptxas") or shutil.which("ptxas")
    if ptxas is None:
        raise BadInput("ptxas, the CUDA assembler, is not installed; run `./reproduce setup`")
    # Code for `sm_90a` needs that very target.
    if re.search(rf"^\s*\.target\s+{architecture}a\b", kernel.code, re.MULTILINE):
        architecture += "a"
    options = ["--" + option.lstrip("-") for option in kernel.source.options if _ASSEMBLER_OPTION.fullmatch(option)]
    with tempfile.TemporaryDirectory(prefix="warplab-") as folder:
        Path(folder, "kernel.ptx").write_text(kernel.code, encoding="ascii", errors="replace")
        command = [ptxas, f"-arch={architecture}", *options, "kernel.ptx", "-o", "kernel.cubin"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            return Path(folder, "kernel.cubin").read_bytes()
    failure = Refusal if "uses too much" in result.stderr else BuildError
    raise failure(f"the PTX of {kernel.source.path} does not assemble:\n{result.stderr.strip()}")
