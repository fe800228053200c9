"""Tells which kernels need a cooperative launch, in which all blocks are resident and may wait for each other."""

import re
from functools import lru_cache

_FUNCTION = re.compile(r"\.(?:entry|func)\b\s*(?:\([^)]*\))?\s*([\w$]+)[^;{]*\{")
# The driver leaves the address of the grid's barrier in these.
_WORKSPACE = re.compile(r"%envreg[12]\b")
_ARRIVAL = re.compile(r"\batom\.add\.release\.gpu\b")


@lru_cache(maxsize=64)
def syncs_its_grid(ptx: str, kernel: str) -> bool:
    """An unoptimized kernel reads the address also where it only asks `this_grid()` for its ids."""
    if not _WORKSPACE.search(ptx):
        return False
    parts = _FUNCTION.split(ptx)
    # Prototypes of other functions may follow a body.
    bodies = {name: text.rpartition("\n}")[0] or text for name, text in zip(parts[1::2], parts[2::2], strict=True)}
    reached = [kernel]
    for name in reached:
        reached += bodies.keys() & set(re.findall(r"[\w$]+", bodies.get(name, ""))).difference(reached)
    return all(any(sign.search(bodies.get(name, "")) for name in reached) for sign in (_WORKSPACE, _ARRIVAL))
