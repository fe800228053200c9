"""Finds constant indices past the end of private arrays, which the compiler folds into plain places in the frame."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from warplab.backends.base import Device, Kernel
from warplab.errors import BadInput
from warplab.instrument.check.ptx.accesses import AccessWriter
from warplab.instrument.check.ptx.touches import touches_of
from warplab.rewrite.base import Location
from warplab.rewrite.ptx.origins import FRAME_POINTERS, split_address
from warplab.workload.textfile import read_text

# The compiler's number for "subscript out of range".
_AS_ERROR = "--diag-error=175"


def find_overruns(kernel: Kernel, device: Device, writers: Sequence[AccessWriter]) -> None:
    """It warns of them in dead code too, so its warning only says which accesses to check as they run."""
    suspects = [(own.unit, *suspect) for own in writers for suspect in _suspects(own)]
    if not suspects:
        return
    try:
        device.compile(replace(kernel.source, options=(*kernel.source.options, _AS_ERROR)))
    except BadInput as error:
        warned = {Location(file, int(line)) for file, line in re.findall(r"(?m)^(.*)\((\d+)\): error", str(error))}
        for unit, position, array in suspects:
            if unit.locations[position] in warned:
                unit.overruns[position] = array


def _suspects(accesses: AccessWriter) -> Iterator[tuple[int, str]]:
    """Accesses of the frame that are in no variable that their line names, each with the nearest array that it does."""
    unit = accesses.unit
    variables = [place for origin, place in accesses.frames.items() if origin.offset is not None]
    texts = {
        file: read_text(Path(file)).split("\n")
        for file in {own.file for own in unit.locations}
        if variables and Path(file).is_file()
    }
    for position, instruction in unit.flow.code.items() if variables else ():
        file, line = unit.locations[position]
        for touch in touches_of(instruction) or ():
            base, offset = split_address(instruction.operands[touch.operand])
            if base not in FRAME_POINTERS or offset is None:
                continue
            words = dict(re.findall(r"(\w+)\s*(\[?)", "".join(texts.get(file, [])[line - 1 : line])))
            distances = {
                place.region.name: max(
                    place.offset_bytes - offset, offset - place.offset_bytes - place.region.nbytes + 1
                )
                for place in variables
                if place.region.name in words
            }
            arrays = [name for name in distances if words[name]]
            if arrays and min(distances.values()) > 0:
                yield position, min(arrays, key=distances.__getitem__)
