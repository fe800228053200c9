"""The model of a warp, against a plain count with sets."""

from collections import defaultdict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from warplab.instrument.tally.warps import model_requests, slots_per_visit

REQUESTS = st.lists(st.dictionaries(st.integers(0, 31), st.integers(0, 200), min_size=1), min_size=1, max_size=4)


def log_of(requests, nbytes, visits=8):
    """Each request maps lanes to elements."""
    log, used = np.zeros((1, 32, visits, 2), np.uint64), [0] * 32
    for turn, request in enumerate(requests, start=1):
        for lane, element in request.items():
            if used[lane] < visits:
                log[0, lane, used[lane]] = turn, (1 << 40) + element * nbytes
                used[lane] += 1
    return log


@given(REQUESTS, st.sampled_from([1, 2, 4, 8, 12, 16, 64]))
def test_sectors_are_those_that_hold_a_requested_byte(requests, nbytes):
    sectors = [{(at * nbytes + byte) // 32 for at in own.values() for byte in range(nbytes)} for own in requests]
    totals = model_requests(log_of(requests, nbytes), "global", nbytes)
    assert totals == {"accesses": sum(map(len, requests)), "requests": len(requests), "sectors": sum(map(len, sectors))}


@given(REQUESTS, st.sampled_from([1, 4, 8, 16]))
def test_conflicts_are_the_further_words_in_the_fullest_bank(requests, nbytes):
    expected, lanes = 0, 128 // max(nbytes, 4)
    for request in requests:
        for first in range(0, 32, lanes):
            banks = defaultdict(set)
            for element in (request[lane] for lane in range(first, first + lanes) if lane in request):
                for word in {(element * nbytes + byte) // 4 for byte in range(nbytes)}:
                    banks[word % 32].add(word)
            expected += max(map(len, banks.values()), default=1) - 1
    assert model_requests(log_of(requests, nbytes), "shared", nbytes)["bank_conflicts"] == expected


def test_requests_that_a_full_log_cut_short_are_left_out():
    requests = [{0: 0}] * 3 + [{0: 0, 1: 1}] * 5
    assert model_requests(log_of(requests, 4, visits=4)) == {"accesses": 5, "requests": 4}


def test_a_lane_that_loops_on_past_the_log_shows_as_divergence():
    log = log_of([dict.fromkeys(range(32), 0)] * 8, 4)
    log[0, :, 0, 1] = [1000, *[10] * 31]
    assert slots_per_visit(log) == 32 * 1000 / 1310
