"""Has libclang parse preprocessed OpenCL C, in the first dialect that takes it."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path

from clang.cindex import Diagnostic, Index, TranslationUnit

from warplab.backends.templates import render

MAIN, _PRELUDE = "/warplab/kernel.cl", "/warplab/prelude.h"


@cache
def _prelude(has_rare_extensions: bool) -> str:
    return render(Path(__file__).parent / "prelude.cl.jinja", has_rare_extensions=has_rare_extensions)


def parse(text: str, options: Sequence[str], is_nvidia: bool) -> tuple[TranslationUnit, Diagnostic | None]:
    """If no dialect takes it, the error is that of the one that came furthest."""
    # Its signal handlers would replace PoCL's, which lets a kernel survive a division by zero.
    os.environ.setdefault("LIBCLANG_DISABLE_CRASH_RECOVERY", "1")
    failures = []
    for unit in _attempts(text, options, is_nvidia):
        error = next((note for note in unit.diagnostics if note.severity >= Diagnostic.Error), None)
        if error is None:
            return unit, None
        failures.append((unit, error))
    return max(reversed(failures), key=lambda failure: failure[1].location.offset)


def _attempts(text: str, options: Sequence[str], is_nvidia: bool) -> Iterator[TranslationUnit]:
    arguments = ["-x", "cl", "-cl-no-stdinc", "-include", _PRELUDE, "-w"]
    arguments += ["-Xclang", "-fdeclare-opencl-builtins", "-Xclang", "-cl-ext=+all"]
    # The target decides which inline assembly is valid. NVIDIA's compiler takes `asm` without underscores.
    arguments += ["-fgnu-keywords", "-target", "nvptx64-nvidia-nvcl" if is_nvidia else "spir64"]
    arguments += [option for option in options if option == "-cl-single-precision-constant"]
    # With no option the standard is 1.2, but some drivers take newer code all the same.
    standards = [option for option in options if option.startswith("-cl-std=")][-1:]
    # The rare extensions come last, as a program may have functions of its own by their names.
    for has_rare_extensions, standard in product((False, True), standards or ["-cl-std=CL1.2", "-cl-std=CL2.0"]):
        files = [(MAIN, text), (_PRELUDE, _prelude(has_rare_extensions))]
        yield Index.create().parse(MAIN, [*arguments, standard], files)
