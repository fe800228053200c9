from hypothesis import given
from hypothesis import strategies as st
from warplab.rewrite.layout import BlockLayout
from warplab.workload.model import Geometry


@given(st.lists(st.integers(1, 200), min_size=2, max_size=4), st.integers(1, 50))
def test_every_block_of_every_part_has_one_place(counts, rounds):
    layout = BlockLayout.of([Geometry.of([count], [32]) for count in counts], rounds)
    found = [[] for _ in counts]
    for slot in range(layout.geometry.grid[0]):
        ((part, share),) = [(i, s) for i, s in enumerate(layout.shares) if 0 <= slot - s.first_slot < s.slots]
        found[part] += [turn * share.slots + slot - share.first_slot for turn in range(layout.geometry.grid[1])]
    for blocks, count in zip(found, counts, strict=True):
        assert sorted(block for block in blocks if block < count) == list(range(count))
