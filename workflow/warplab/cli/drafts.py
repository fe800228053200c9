"""`warplab init` and `warplab new`"""

import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from warplab.drafts.files import create
from warplab.drafts.study import write_study
from warplab.errors import BadInput
from warplab.workload.file import LANGUAGE_OF_SUFFIX, workload_file_in
from warplab.workload.model import Source


def print_written(files: Mapping[Path, bool]) -> None:
    for path, is_new in files.items():
        print(f"wrote {path}" if is_new else f"kept {path}, which is there already", file=sys.stderr)


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is made if it is not there.")]) -> None:
    """Start a study that runs at once. No file is overwritten."""
    print_written(write_study(folder))
    print(f"Run it:          cd {shlex.quote(str(folder))} && snakemake --cores all")
    print("Add a kernel:    put it in a folder of kernels/workloads/, and run `warplab new` on it")
    print("Tune a device:   warplab devices --write")


def new(
    file: Annotated[Path, typer.Argument(metavar="KERNEL_FILE", help="A .cu, .cl or .ptx file.")],
    kernel: Annotated[
        str, typer.Option(metavar="NAME", help="Such as scan<float, 256>.", show_default="the file's first")
    ] = "",
    defines: Annotated[
        list[str] | None, typer.Option("--define", "-D", metavar="NAME=VALUE", help="A macro. May be given again.")
    ] = None,
    include_dirs: Annotated[
        list[Path] | None, typer.Option("--include", "-I", metavar="DIR", help="Of headers. May be given again.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.yaml", help="Where to.", show_default="workload.yaml beside the kernel")
    ] = None,
) -> None:
    """Draft a workload from a kernel's signature, and show it. No file is overwritten."""
    # Imported here, as they load both editors.
    from warplab.drafts.from_source import outline
    from warplab.drafts.workload import draft_workload

    if file.suffix.lower() not in LANGUAGE_OF_SUFFIX:
        raise BadInput(f"{file}: a kernel's file must end in {', '.join(LANGUAGE_OF_SUFFIX)}")
    if missing := next((folder for folder in include_dirs or () if not folder.is_dir()), None):
        raise BadInput(f"--include: {missing} is not a folder")
    path = out or workload_file_in(file.parent) or file.with_name("workload.yaml")
    taken = BadInput(f"{path} exists, and nothing is overwritten; name another file with --out")
    if os.path.lexists(path):
        raise taken
    macros = {name: value if equals else "1" for name, equals, value in (own.partition("=") for own in defines or ())}
    language = LANGUAGE_OF_SUFFIX[file.suffix.lower()]
    found = outline(Source(file, language, kernel, tuple(macros.items()), tuple(include_dirs or ())))
    text = draft_workload(found, path.parent)
    if not create(path, text.encode()):
        raise taken
    print(text, end="")
    if guessed := [f"{name}={value}" for name, value in found.source.defines if name not in macros]:
        print(f"note: guessed the macros {', '.join(guessed)}; --define gives them", file=sys.stderr)
    print(f"wrote {path}; check its guesses, then try `warplab run {shlex.quote(str(path))}`", file=sys.stderr)
