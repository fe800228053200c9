"""Builds OpenCL C with its defines, preludes and headers, so that the compiler's messages name the user's lines."""

import hashlib
import re
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyopencl as cl

from warplab.backends.base import Kernel
from warplab.backends.staging import (
    define_lines,
    follow_line_directives,
    line_directive,
    stage_sources,
    with_user_paths,
)
from warplab.errors import BuildError
from warplab.workload.includes import with_includes
from warplab.workload.textfile import read_text

_INCLUDE_DIRECTIVE = re.compile(r"#\s*include\b")


def with_own_symbol(kernel: Kernel) -> Kernel:
    """Where PoCL 7.1 fails to load a kernel, it silently runs an earlier one with the same symbol."""
    digest = hashlib.sha256(repr((kernel.code, kernel.source)).encode()).hexdigest()
    name = f"warplab_{digest[:16]}"
    lines = [f"#pragma redefine_extname {kernel.name} {name}", line_directive(kernel.source.path), kernel.code]
    return replace(kernel, name=name, code="\n".join(lines))


def build_source(context: Any, kernel: Kernel) -> Any:
    source = kernel.source
    lines = define_lines(source)
    options = list(source.options)
    with tempfile.TemporaryDirectory(prefix="warplab-") as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)
        if source.preludes or _INCLUDE_DIRECTIVE.search(kernel.code):
            # Drivers cache by the main file's text, and would miss an edited header.
            headers = "".join(read_text(path) for path in with_includes(source))
            lines.append(f"// headers: {hashlib.sha256(headers.encode()).hexdigest()}")
            options += [f"-I{path}" for path in stage_sources(source, Path(folder)).include_dirs]
        for prelude in source.preludes:
            lines += [line_directive(prelude), read_text(prelude)]
        lines += [line_directive(source.path), kernel.code]
        text = "\n".join(lines)
        try:
            return cl.Program(context, text).build(options, cache_dir=False)
        except cl.Error as error:
            log = with_user_paths(follow_line_directives(_compiler_log(error), text))
            raise BuildError(f"{source.path} does not compile:\n{log}") from None


def _compiler_log(error: Exception) -> str:
    """The compiler's own lines, without PyOpenCL's frame around them."""
    frame = ("clBuildProgram failed", "Build on <", "(options:", "(source saved", "Device ")
    lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith(frame)]
    return "\n".join(lines) or str(error)
