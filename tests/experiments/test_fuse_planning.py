"""The arithmetic of fusion's search, against values worked out by hand or by brute force."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, fake_info
from warplab.experiments.device_model import DeviceModel
from warplab.experiments.fuse.balance import Member, balanced
from warplab.experiments.fuse.hfuse import splits_of
from warplab.experiments.fuse.report import _ceiling
from warplab.experiments.fuse.seating import Pace, _chunks
from warplab.experiments.fuse.units import MICRO_UNITS
from warplab.experiments.task import Subject
from warplab.results.records import read_record


@pytest.mark.parametrize(
    ("threads", "registers", "shared_bytes", "barriers", "blocks"),
    [
        (256, 32, 0, 1, 8),
        (256, 33, 0, 1, 6),
        (128, 96, 0, 1, 5),
        (32, 16, 0, 1, 32),
        (256, 32, 0, 16, 4),
        (256, 32, 100_000, 1, 2),
        (1024, 65, 0, 1, 0),
        (1056, 16, 0, 1, 0),
    ],
)
def test_resident_blocks_are_those_of_nvidias_calculator(threads, registers, shared_bytes, barriers, blocks):
    assert DeviceModel.of(fake_info()).resident_blocks(threads, registers, shared_bytes, barriers) == blocks


def test_measured_limits_replace_the_architectures():
    info = fake_info(architecture="sm_86", local_bytes=99 << 10)
    records = [read_record(ROOT / f"results/published/h100-cuda/raw/micro/{unit}.json") for unit in MICRO_UNITS]
    assumed, measured = DeviceModel.of(info), DeviceModel.of(info, records)
    assert (assumed.threads, assumed.blocks, assumed.dram_gb_s) == (1536, 16, None)
    assert (measured.threads, measured.blocks, measured.shared_bytes) == (2048, 32, 228 << 10)
    assert 3000 < measured.dram_gb_s < 3352 and measured.rates["integer"] == pytest.approx(64, rel=0.02)


@pytest.mark.parametrize("sizes", [(128, 128), (256, 128), (256, 256, 128)])
def test_hfuse_tries_every_split_that_fills_the_block(sizes):
    every = product(range(1, 9), repeat=len(sizes))
    assert set(splits_of(1024, sizes)) == {teams for teams in every if np.dot(teams, sizes) == 1024}


@given(st.integers(1, 2**31 - 1), st.integers(1, 5000), st.integers(1, 64))
def test_the_chunks_cover_every_piece_once_and_end_small(pieces, teams, pulls):
    """In the device's own single precision."""
    chunks, growth = _chunks(pieces, teams, Pace(pulls))
    left = np.arange(chunks, -1, -1, dtype=np.uint32)
    real = left.astype(np.float32)
    starts = pieces - np.minimum(left + (real * real * np.float32(growth)).astype(np.uint32), pieces).astype(np.int64)
    sizes = np.diff(starts)
    assert (starts[0], starts[-1]) == (0, pieces)
    # An empty chunk would tell its team that no work is left.
    assert sizes[np.argmax(sizes > 0) :].min() >= 1 and sizes[0] >= 1
    assert sizes[-1] <= 1 + 2 * pieces / chunks**2


def _member(time_us, size=None, exponent=1.0):
    row = {"time_us": time_us} | ({"size_param": "n", "size": size, "size_exponent": exponent} if size else {})
    return Member(Subject(Path("w.yaml"), {"other": 1}), row)


@pytest.mark.parametrize(
    ("members", "ratio", "sizes"),
    [
        ([_member(100, 1024), _member(400, 4096)], 1, [2048, 2048]),
        ([_member(100, 1024), _member(100, 4096)], 4, [2048, 2048]),
        ([_member(100, 1024, exponent=2), _member(400)], 1, [2048, None]),
        ([_member(1, 1024), _member(1e6)], 1, [4096, None]),
        ([_member(100, 1024), _member(400, 4096)], None, [None, None]),
        ([_member(100, 1024), Member(Subject(Path("w.yaml"), {"other": 1}))], 1, [None, None]),
    ],
)
def test_sizes_meet_in_the_middle_or_at_the_one_that_cannot_change(members, ratio, sizes):
    params = [member.subject.params for member in balanced(members, ratio)]
    assert params == [{"other": 1} | ({"n": size} if size else {}) for size in sizes]


def test_the_ceiling_is_set_by_the_resource_that_both_need_most_of():
    idle = dict.fromkeys(("issue_special_us", "issue_double_us", "issue_memory_us"), 0)
    parts = [
        idle | {"bound": "compute", "dram_us": 10, "issue_all_us": 50, "issue_integer_us": 95},
        idle | {"bound": "memory", "dram_us": 90, "issue_all_us": 40, "issue_integer_us": 30},
    ]
    assert _ceiling(parts, [200_000], 1.2) == pytest.approx(
        {"ceiling": 1.6, "ceiling_share": 0.75, "bounds": "memory + compute"}
    )
