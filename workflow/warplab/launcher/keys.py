"""Makes the function that tells, at each launch, which variant a call may use."""

import struct
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from warplab.backends.live import LiveKernel

VALUE_TYPES = (np.generic, np.ndarray, bytes, int, float, complex)
# Stands for the grid among the positions of arguments.
GRID = -1

# From queue, grid, block, arguments and options, to the key and the converted arguments. The key is None if the
# arguments have other types than the reader was made for.
KeyReader = Callable[[Any, Any, Any, Sequence[Any], dict[str, Any]], tuple[Any, Sequence[Any]]]


def bits_of(value: Any) -> bytes | int:
    """Equal only if the bits are: 0.0 is not -0.0, and a NaN is itself."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tobytes()
    return struct.pack("dd", value.real, value.imag) if isinstance(value, float | complex) else value


def key_reader(
    live: LiveKernel, types: Sequence[type], conversions: Mapping[int, Callable[[Any], Any]], unbound: Collection[int]
) -> KeyReader:
    """Calls with equal keys agree on all that a variant assumes. Generated, as a loop would take several us."""
    arguments = "".join(f"a{index}, " for index in range(len(types)))
    other_types = " or ".join(f"type(a{index}) is not type{index}" for index in range(len(types))) or "False"
    lines = [f"if len(args) != {len(types)}: return None, args", f"({arguments}) = args"]
    lines += [
        f"if {other_types}: return None, args",
        *(f"a{index} = convert{index}(a{index})" for index in conversions),
    ]
    parts = [live.context_source, live.any_grid_source if GRID in unbound else live.grid_source]
    owners, numbers = [], []
    for index, kind in enumerate(types):
        if issubclass(kind, live.pointer_types):
            lines.append(live.pointer_source.format(i=index))
            parts.append(f"traits{index}")
            owners.append(f"owner{index}")
        elif issubclass(kind, live.local_types):
            parts.append(f"a{index}.size")
        elif index in unbound or not issubclass(kind, VALUE_TYPES):
            continue
        elif index in conversions or issubclass(kind, np.number | np.bool_):
            numbers.append(f"a{index}, ")
        else:
            parts.append({int: "a{}", float: "double(a{})"}.get(kind, "bits_of(a{})").format(index))
    if numbers:
        parts.append(f"join(({''.join(numbers)}))")
    if len(owners) > 1:
        listed = ", ".join(owners)
        parts.append(f"len({{{listed}}}) == {len(owners)} or overlaps(({listed}))")
    lines.append(f"return ({', '.join(parts)}), {f'({arguments})' if conversions else 'args'}")
    names = {
        **live.key_names,
        **{f"type{index}": kind for index, kind in enumerate(types)},
        **{f"convert{index}": convert for index, convert in conversions.items()},
        "join": b"".join,
        "double": struct.Struct("d").pack,
        "bits_of": bits_of,
        "overlaps": lambda owners: tuple(map(owners.index, owners)),
    }
    exec("def read(queue, grid, block, args, options):\n    " + "\n    ".join(lines), names)
    return names["read"]
