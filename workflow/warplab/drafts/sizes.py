"""Guesses a launch in terms of one size, `n`: its block, its integer arguments and the lengths of its arrays."""

import math
import re
from contextlib import suppress
from typing import NamedTuple

from warplab.drafts.outline import BLOCK_NAME, Outline
from warplab.drafts.reach import Reach
from warplab.rewrite.base import Parameter
from warplab.rewrite.ranges import evaluate
from warplab.rewrite.words import Unbalanced, closing

_DEFAULT_BLOCKS = {1: (256,), 2: (16, 16), 3: (8, 8, 4)}
# Small enough for a CPU to take a second or less.
_MAX_N, _MAX_ELEMENTS, _MAX_TRIPS = 2**20, 2**22, 2**24
# So large that the highest power of `n` outweighs the rest of an index.
_LARGE_N = 2**12
_STARTS = re.compile(r"(?i)offset|start|first|begin|base|seed")
_FEW = re.compile(r"(?i)radius|iter|step|round|repeat|pad|halo|filter|kernel|window|pool|shift|bits|mode|flag|level")
_UNKNOWN_FACTOR = 4
# Every GPU has this much. CUDA's dynamic shared memory is taken to hold `float4`s.
_MAX_LOCAL_BYTES, _SHARED_ELEMENT_BYTES = 32 << 10, 16
DYNAMIC_SHARED = "dynamic_shared"


class Sizes(NamedTuple):
    n: int
    block: tuple[int, ...]
    # Expressions, by parameter.
    lengths: dict[str, str]
    # By `__local` parameter, or by DYNAMIC_SHARED.
    local_bytes: dict[str, int]


def integer_value(name: str, parameter: Parameter) -> int | None:
    """None stands for `n`."""
    if parameter.dtype is None or parameter.dtype.itemsize < 4:
        return 1
    return 0 if _STARTS.search(name) else 3 if _FEW.search(name) else None


def guess_sizes(outline: Outline) -> Sizes:
    block = _block(outline)
    element_bytes = {name: own.pointee_bytes or 4 for name, own in outline.parameters.items() if own.kind == "local"}
    element_bytes |= {DYNAMIC_SHARED: _SHARED_ELEMENT_BYTES} if outline.has_dynamic_shared else {}
    smaller, larger = (_extents(outline, block, size)[0] for size in (_LARGE_N, 2 * _LARGE_N))
    # An array has at least `n` elements, as the indices that are loaded from others may grow with that.
    powers = {
        name: max(round(math.log2(larger[name] / smaller[name])), 1) for name in larger if name not in element_bytes
    }
    n = _MAX_N
    while True:
        extents, trips = _extents(outline, block, n)
        factors = {
            name: max(math.ceil(extents[name] / n**power), math.ceil(larger[name] / (2 * _LARGE_N) ** power))
            for name, power in powers.items()
        }
        local_bytes = {name: size * max(extents[name], math.prod(block)) for name, size in element_bytes.items()}
        is_small = trips <= _MAX_TRIPS and all(factors[own] * n ** powers[own] <= _MAX_ELEMENTS for own in powers)
        if n <= 4 or (is_small and sum(local_bytes.values()) <= _MAX_LOCAL_BYTES):
            break
        n //= 2
    terms = {name: [str(factor)] * (factor > 1) + ["n"] * powers[name] for name, factor in factors.items()}
    return Sizes(n, block, {name: " * ".join(own) for name, own in terms.items()}, local_bytes)


def _extents(outline: Outline, block: tuple[int, ...], n: int) -> tuple[dict[str, int], int]:
    """The elements that each array needs, and the trips of all threads together."""
    integers = {
        name: integer_value(name, own)
        for name, own in outline.parameters.items()
        if own.kind != "pointer" and own.dtype is not None and own.dtype.kind in "iub"
    }
    values = {name: int(number.high) for name, number in outline.numbers.items()} | {"warpSize": 32}
    for name, value in integers.items():
        values |= {name + lane: n if value is None else value for lane in ("", ".x", ".y", ".z", ".w")}
    threads = 1
    for axis, size in enumerate((*block, 1, 1)[:3]):
        blocks, letter = -(-n // size) if axis < outline.axes else 1, "xyz"[axis]
        threads *= blocks * size
        values |= {f"get_global_id({axis})": blocks * size - 1, f"get_global_size({axis})": blocks * size}
        values |= dict.fromkeys([f"get_local_id({axis})", f"threadIdx.{letter}"], size - 1)
        values |= dict.fromkeys([f"get_local_size({axis})", f"blockDim.{letter}"], size)
        values |= dict.fromkeys([f"get_group_id({axis})", f"blockIdx.{letter}"], blocks - 1)
        values |= dict.fromkeys([f"get_num_groups({axis})", f"gridDim.{letter}"], blocks)
    pointers = [name for name, own in outline.parameters.items() if own.kind == "pointer"]
    tiles = [name for name, own in outline.parameters.items() if own.kind == "local"]
    tiles += [DYNAMIC_SHARED] * outline.has_dynamic_shared
    shared = re.findall(r"extern __shared__ [^;]*?(\w+) \[", " ".join(outline.words))
    words = [DYNAMIC_SHARED if word in shared else word for word in outline.words]
    reach = Reach((), [*pointers, *tiles], values)
    with suppress(Unbalanced, IndexError, ValueError, RecursionError):
        reach = Reach(words, [*pointers, *tiles], values)
    # An index that cannot be followed may be a product of the sizes.
    sizes, trips = list(integers.values()).count(None), reach.trips if words else n if outline.has_loops else 1
    room = max(threads, n ** min(sizes, 3)) if words else max(threads * trips, n ** min(sizes, 5))
    least = {name: _UNKNOWN_FACTOR * (math.prod(block) if name in tiles else room) for name in reach.unknown}
    return {name: max(extent, least.get(name, 0)) for name, extent in reach.extents.items()}, threads * trips


def _block(outline: Outline) -> tuple[int, ...]:
    if outline.required_block:
        own = (*outline.required_block, 1, 1)[:3]
        return own[: max([outline.axes, *(axis + 1 for axis, size in enumerate(own) if size > 1)])]
    named = (own.constant or 0 for name, own in outline.numbers.items() if BLOCK_NAME.fullmatch(name))
    threads = next(((size,) for size in named if outline.axes == 1 and 1 <= size <= 1024), None)
    block = list(threads or _block_of_tile(outline) or _DEFAULT_BLOCKS[outline.axes])
    while math.prod(block) > outline.max_threads:
        block[block.index(max(block))] //= 2
    return tuple(block)


def _block_of_tile(outline: Outline) -> tuple[int, ...] | None:
    """A kernel's first array in shared memory most often has an element for each thread, and perhaps a border."""
    words, sizes = outline.words, []
    with suppress(StopIteration, Unbalanced):
        mark = next(index for index, word in enumerate(words) if word in ("__shared__", "__local", "local"))
        index = next(index for index in range(mark, len(words)) if words[index] in ("[", ";"))
        while words[index] == "[":
            sizes.append(evaluate(words[index + 1 : closing(words, index)], outline.numbers).constant or 0)
            index = closing(words, index) + 1
    side = min(sizes, default=0) if len(sizes) >= outline.axes else round(math.prod(sizes) ** (1 / outline.axes))
    side = 2 ** (side.bit_length() - 1) if side > 1 else 0
    return (side,) * outline.axes if 16 <= side**outline.axes <= 1024 else None
