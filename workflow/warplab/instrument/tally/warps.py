"""Models the warps of a GPU, from what each of 32 consecutive work-items logged on a device that has none.

The work-items that reach a place in the same turn of every enclosing loop are taken to reach it together.
"""

from collections import Counter

import numpy as np

from warplab.instrument.accesses.footprint import SECTOR_BYTES

_BANKS, _BANK_BYTES = 32, 4


def model_requests(log: np.ndarray, space: str = "", nbytes: int = 0) -> Counter[str]:
    """The `accesses`, `requests`, `sectors` and `bank_conflicts` in the log of one place.

    Its axes are warp, lane and visit. Each entry is the loops' turn, which is 0 past the last visit, and the address.
    """
    turns = log[..., 0]
    # A lane with a full log went on unseen, so its warp's later requests would lack it.
    last_seen = np.where(turns[..., -1] != 0, turns[..., -1], np.iinfo(np.uint64).max).min(axis=1)
    warp, lane, visit = np.nonzero((turns != 0) & (turns <= last_seen[:, None, None]))
    turn, address = log[warp, lane, visit].T
    # A helper may be called several times in one turn.
    is_new = np.append(True, turn[1:] != turn[:-1])[: len(turn)] | (visit == 0)
    again = np.arange(len(turn)) - np.maximum.accumulate(np.where(is_new, np.arange(len(turn)), 0))
    request = _numbered(warp, turn, again)
    totals = Counter(accesses=len(request), requests=_distinct(request))
    if space == "global":
        starts = sorted({*range(0, nbytes, SECTOR_BYTES), nbytes - 1})
        sectors = np.concatenate([(address + np.uint64(start)) // SECTOR_BYTES for start in starts])
        totals["sectors"] = _distinct(_numbered(np.tile(request, len(starts)), sectors))
    elif space == "shared":
        totals["bank_conflicts"] = _bank_conflicts(request, lane, address, nbytes)
    return totals


def slots_per_visit(log: np.ndarray) -> float:
    """The lanes that warps spend for each visit of a block; 0 if none was logged.

    In place of its first address, a lane has the number of all its visits, which shows loops that outlast the log.
    """
    sample, visits = model_requests(log), log[:, :, 0, 1]
    if not sample["accesses"]:
        return 0
    return log.shape[1] * max(sample["requests"] / sample["accesses"], float(visits.max(axis=1).sum() / visits.sum()))


def _bank_conflicts(request: np.ndarray, lane: np.ndarray, address: np.ndarray, nbytes: int) -> int:
    """Wide accesses are served in phases of 128 bytes. Each further word in a phase's fullest bank costs a pass."""
    # The widest load has 16 bytes, and an object of another size is moved in the widest pieces that divide it.
    piece_bytes = min(nbytes & -nbytes, 16)
    phase = _numbered(request, lane * max(piece_bytes, _BANK_BYTES) // (_BANKS * _BANK_BYTES))
    word = address // _BANK_BYTES
    firsts = np.unique(_numbered(phase, word), return_index=True)[1]
    words = np.zeros((_distinct(phase), _BANKS), np.int64)
    np.add.at(words, (phase[firsts], (word[firsts] % _BANKS).astype(np.int64)), 1)
    return int((words.max(axis=1) - 1).sum()) * (nbytes // piece_bytes)


def _numbered(*columns: np.ndarray) -> np.ndarray:
    """The same number for equal rows, from 0 up."""
    order = np.lexsort(columns)
    differs = np.any([column[order][1:] != column[order][:-1] for column in columns], axis=0)
    numbers = np.zeros(len(order), np.int64)
    numbers[order[1:]] = np.cumsum(differs)
    return numbers


def _distinct(numbers: np.ndarray) -> int:
    return int(numbers.max(initial=-1)) + 1
