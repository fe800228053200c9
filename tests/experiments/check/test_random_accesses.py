"""A kernel follows random tables of accesses, and what is found is set against the definitions."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import KERNELS, array, task_for, write_workload
from warplab.experiments.check.inspection import Inspection
from warplab.experiments.check.options import CheckOptions
from warplab.experiments.prepare import prepare
from warplab.experiments.task import Subject
from warplab.measure.memory import INITIAL, DeviceArrays
from warplab.measure.utilities import Utilities
from warplab.workload.model import Array

BLOCKS, THREADS, ROUNDS, CELLS = 3, 40, 3, 4
KINDS = {"load": 1, "store": 2, "atomic": 3}


def scripts(indices):
    """By round, block and thread. The threads are in both warps."""
    places = st.tuples(st.integers(0, ROUNDS - 1), st.integers(0, BLOCKS - 1), st.sampled_from([0, 1, 2, 33, 39]))
    return st.dictionaries(places, st.tuples(st.sampled_from(["load", *KINDS]), indices), min_size=1, max_size=12)


def runner(device, folder, space, mode):
    args = [array("script", "int32", ROUNDS * BLOCKS * THREADS), array("cells", "int32", CELLS, fill="arange")]
    path = write_workload(
        folder,
        "\n" + (KERNELS / "check" / "scripted.h").read_text(),
        device.info.api,
        dialect=True,
        grid=[BLOCKS],
        block=[THREADS],
        args=[*args, array("sums", "int32", BLOCKS * THREADS)],
        defines={"CELLS": CELLS, "ROUNDS": ROUNDS, "MEMORY": {"shared": "tile", "global": "cells"}[space]},
    )
    workload, launches = prepare(task_for(device.info), device, Subject(path))
    inspection = Inspection(device, workload, launches, CheckOptions(mode))
    memory = DeviceArrays(device, Utilities(device), launches)

    def run(script):
        table = np.zeros((ROUNDS, BLOCKS, THREADS), np.int32)
        for place, (kind, index) in script.items():
            table[place] = 4 * index + KINDS[kind]
        memory.add("script", Array.of(table))
        memory.snapshot(INITIAL, ["script"])
        return inspection.run(memory).findings, memory

    return run


def races_by_definition(script, space):
    """Each as its two accesses' kinds, blocks and threads, and its index."""
    for ((round_a, *a), (kind_a, index)), ((round_b, *b), (kind_b, other)) in combinations(script.items(), 2):
        is_unordered = round_a == round_b if a[0] == b[0] else space == "global"
        if index == other and is_unordered and (kind_a != kind_b or kind_a == "store"):
            yield frozenset([(kind_a, *a), (kind_b, *b)]), index


@pytest.mark.parametrize("mode", ["all", "races"])
@pytest.mark.parametrize("space", ["shared", "global"])
def test_a_cell_has_a_race_exactly_if_two_accesses_conflict_unordered(any_device, tmp_path, space, mode):
    run = runner(any_device, tmp_path, space, mode)

    @settings(max_examples=60)
    @given(scripts(st.integers(0, CELLS - 1)))
    def holds(script):
        findings, _ = run(script)
        races = set(races_by_definition(script, space))
        found = {(frozenset((p.site.kind, p.block[0], p.thread[0]) for p in f.parties), f.index) for f in findings}
        assert found <= races and bool(found) == bool(races)

    holds()


@pytest.mark.parametrize("mode", ["all", "bounds"])
@pytest.mark.parametrize("space", ["shared", "global"])
def test_every_access_out_of_bounds_is_counted_and_none_is_made(any_device, tmp_path, space, mode):
    run = runner(any_device, tmp_path, space, mode)

    @settings(max_examples=40)
    @given(scripts(st.integers(-2, CELLS + 1) | st.integers(-(2**29), 2**29 - 1)))
    def holds(script):
        findings, memory = run(script)
        bad = {place: access for place, access in script.items() if not 0 <= access[1] < CELLS}
        kinds = [kind for kind, _ in bad.values()]
        found = [finding for finding in findings if finding.kind != "race"]
        assert {(f.kind, f.party.site.kind, f.count) for f in found} == {
            ("out_of_bounds", kind, kinds.count(kind)) for kind in kinds
        }
        real = {(block, thread, *access) for (_, block, thread), access in bad.items()}
        assert {(f.party.block[0], f.party.thread[0], f.party.site.kind, f.index) for f in found} <= real
        if bad == script:
            assert memory.read("cells").tolist() == list(range(CELLS)) and not memory.read("sums").any()

    holds()
