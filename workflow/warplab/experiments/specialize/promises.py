"""What the buffers of a kernel's launches prove about its pointers."""

import math
from collections import Counter
from collections.abc import Sequence

from warplab.backends.base import Launch
from warplab.rewrite.facts import MemoryUse
from warplab.workload.model import Image, LocalMemory, Pointer

# The widest load. Buffers start on a boundary of at least 128 bytes, in CUDA and in OpenCL.
_USEFUL_ALIGNMENT = 16


def pointer_parameters(launches: Sequence[Launch]) -> list[int]:
    columns = zip(*(launch.parameters for launch in launches), strict=True)
    return [index for index, args in enumerate(columns) if all(isinstance(arg, Pointer) for arg in args)]


def unaliased_parameters(launches: Sequence[Launch], use: MemoryUse) -> tuple[frozenset[int], list[str]]:
    """And why the other pointers are not among them."""
    pointers = pointer_parameters(launches)
    if use.untracked:
        return frozenset(), [use.untracked]
    reasons: dict[int, str] = {}
    for launch in launches:
        buffers = [arg.buffer for arg in launch.parameters if isinstance(arg, Pointer | Image) and arg.buffer]
        uses = Counter([*buffers, *(symbol.buffer for symbol in launch.symbols)])
        for index in pointers:
            arg = launch.parameters[index]
            if isinstance(arg, Pointer) and arg.buffer and uses[arg.buffer] > 1:
                reasons[index] = f"`{arg.name}` shares its buffer with another argument"
            elif use.communication and index in use.written:
                reasons.setdefault(index, f"`{arg.name}` is written in a kernel with {use.communication}")
    return frozenset(pointers) - reasons.keys(), [reasons[index] for index in sorted(reasons)]


def alignments(launches: Sequence[Launch]) -> tuple[dict[int, int], list[str]]:
    """In bytes, of the pointers that are aligned for the widest load; and why the others are not among them."""
    aligned, reasons = {}, []
    for index, args in enumerate(zip(*(launch.parameters for launch in launches), strict=True)):
        offsets = [arg.offset_bytes for arg in args if isinstance(arg, Pointer)]
        if len(offsets) == len(args) or all(isinstance(arg, LocalMemory) for arg in args):
            if (nbytes := math.gcd(_USEFUL_ALIGNMENT, *offsets)) == _USEFUL_ALIGNMENT:
                aligned[index] = nbytes
            else:
                reasons.append(f"`{args[0].name}` is aligned to {nbytes} bytes only")
    return aligned, reasons
