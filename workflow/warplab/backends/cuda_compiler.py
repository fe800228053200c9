"""CUDA C++ to PTX, and PTX to machine code. Neither needs a GPU."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from warplab.backends.base import Kernel
from warplab.backends.cuda_frontends import Compiled, find_tool, run_nvcc, run_nvrtc
from warplab.backends.cuda_host_code import without_host_bodies
from warplab.backends.cuda_statements import one_statement_per_line, without_forced_inlining
from warplab.backends.mangling import demangle
from warplab.backends.staging import define_lines, stage_sources
from warplab.errors import BadInput, BadKey, BuildError, Refusal
from warplab.workload.model import Source
from warplab.workload.params import split_arguments
from warplab.workload.textfile import read_text
from warplab.workload.validation import suggestion

# Options that act on the assembler, which the compiler would have passed on to it.
_ASSEMBLER_OPTION = re.compile(r"(?<!\S)(?:--?|-cl-nv-)(maxrregcount|fmad|Xptxas|ptxas-options)[= ](\S+)")


def compile_source(
    source: Source,
    architecture: str,
    *,
    for_line_counts: bool = False,
    edited: Mapping[Path, str] | None = None,
    preamble: str = "",
) -> Kernel:
    """With NVRTC, which is quick; and with nvcc what NVRTC rejects, such as host code and the C library's headers.

    `edited` has texts to take in place of the user's files, and `preamble` goes before them and their defines.
    """
    if source.path.suffix.lower() == ".ptx":
        return _from_ptx_file(source)
    statement_lines: list[tuple[str, int, int]] = []
    texts: dict[Path, str] = {}

    def lay_out(path: Path, text: str) -> str:
        if path not in texts:
            texts[path] = (edited or {}).get(path, text)
            if for_line_counts:
                texts[path], own_lines = one_statement_per_line(texts[path])
                statement_lines.extend((str(path), *lines) for lines in own_lines.items())
        return texts[path]

    defines = "\n".join(define_lines(source))
    start = f"{preamble}{without_forced_inlining(defines) if for_line_counts else defines}\n"
    options = ["-G" if for_line_counts else "-lineinfo", *source.options]
    if not any(option.startswith(("-arch", "--gpu-architecture")) for option in source.options):
        options.append(f"-arch={architecture.replace('sm_', 'compute_')}")

    def run(front_end: Callable[[Source, str, list[str]], Compiled]) -> Compiled:
        with tempfile.TemporaryDirectory(prefix="warplab-") as folder:
            staged = stage_sources(source, Path(folder), lay_out)
            return front_end(source, start + staged.text, [*(f"-I{path}" for path in staged.include_dirs), *options])

    try:
        compiled = run(run_nvrtc)
    except BuildError as error:
        compiled = _despite_host_errors(partial(run, partial(run_nvcc, nvrtc_error=error)), texts)
    return Kernel(compiled.ptx, compiled.entry, source, *_read_signature(compiled.signature), tuple(statement_lines))


def _despite_host_errors(compile_texts: Callable[[], Compiled], texts: dict[Path, str]) -> Compiled:
    """Edits `texts` until no error is in a host function. The compiler stops at its 100th, so that may take turns."""
    reported = None
    while True:
        try:
            return compile_texts()
        except BuildError as error:
            # One that was emptied is a device function after all, and its own error says more.
            if reported and "exception handling" in str(error):
                raise reported from None
            reported = error
            places = re.findall(r"(?m)^(.*)\((\d+)\): error", str(error))
            blamed = {path: [int(line) for file, line in places if file == str(path)] for path in texts}
            mended = {path: without_host_bodies(texts[path], lines) for path, lines in blamed.items() if lines}
            if all(text.split() == texts[path].split() for path, text in mended.items()):
                raise
            texts |= mended


def _from_ptx_file(source: Source) -> Kernel:
    code = read_text(source.path)
    entries = re.findall(r"\.entry\s+([\w$]+)", code)
    if source.kernel not in entries:
        raise BadKey(f"kernel: {source.path} has no '{source.kernel}'{suggestion(source.kernel, entries)}")
    return Kernel(code, source.kernel, source)


def _read_signature(mangled: str) -> tuple[tuple[str, ...] | None, tuple[int, ...]]:
    """The parameters' types, and the sizes of what they point to."""
    match = re.fullmatch(r"warplab_signature<warplab_types<void \((.*)\)((?:, \d+l)*)> ?>", demangle(mangled))
    if match is None:
        return None, ()
    return tuple(split_arguments(match[1])), tuple(map(int, re.findall(r"\d+", match[2])))


def _assembler_options(options: Sequence[str]) -> list[str]:
    passed: list[str] = []
    for name, value in _ASSEMBLER_OPTION.findall(" ".join(options)):
        passed += value.split(",") if "ptxas" in name else [f"--{name}={value}"]
    return passed


def assemble(kernel: Kernel, architecture: str) -> bytes:
    """The cubin of the whole program, as NVRTC or nvcc would make it. It loads on any driver of its major version."""
    ptxas = find_tool("ptxas")
    if ptxas is None:
        raise BadInput("ptxas, the CUDA assembler, is not installed; run `./reproduce setup`")
    # Code for `sm_90a` needs that very target.
    if re.search(rf"^\s*\.target\s+{architecture}a\b", kernel.code, re.MULTILINE):
        architecture += "a"
    options = _assembler_options(kernel.source.options)
    with tempfile.TemporaryDirectory(prefix="warplab-") as folder:
        Path(folder, "kernel.ptx").write_text(kernel.code, encoding="ascii", errors="replace")
        command = [ptxas, f"-arch={architecture}", *options, "kernel.ptx", "-o", "kernel.cubin"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            return Path(folder, "kernel.cubin").read_bytes()
    if re.search(r"Unresolved extern function '(__cudaCDP|cudaLaunchDevice)", result.stderr):
        raise Refusal(
            f"{kernel.source.path} launches kernels from the device, and dynamic parallelism is not supported"
        )
    failure = Refusal if "uses too much" in result.stderr else BuildError
    raise failure(f"the PTX of {kernel.source.path} does not assemble:\n{result.stderr.strip()}")
