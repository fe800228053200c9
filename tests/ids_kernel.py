"""The kernel in kernels/ids.h as a workload, and its output worked out with NumPy."""

import math

import numpy as np
from support import array, scalar, write_workload

FIELDS = 19


def ids_workload(folder, api, grid, block, salt=7, swaps=True, name="k"):
    args = [array("out", "int32", math.prod(grid) * math.prod(block), FIELDS), scalar("salt", "int32", salt)]
    keys = {"grid": list(grid), "block": list(block), "args": args, "defines": {"SWAPS": int(swaps)}}
    return write_workload(folder, '\n#include "ids.h"\n', api, name, dialect=True, **keys)


def expected_ids(grid, block, salt=7, swaps=True):
    grid, block = (np.array([*sizes, 1, 1][:3]) for sizes in (grid, block))
    rows = []
    for block_id in np.ndindex(*grid[::-1]):
        for flat, thread_id in enumerate(np.ndindex(*block[::-1])):
            thread, group = np.array(thread_id[::-1]), np.array(block_id[::-1])
            partner = block.prod() - 1 - flat if swaps else flat
            rows.append([*thread, *group, *block, *grid, *(group * block + thread), *(grid * block), salt + partner])
    return np.array(rows)
