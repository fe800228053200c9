"""The probes of line, sector and ways, on a simulated cache whose shape is known."""

from collections import OrderedDict, defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import fake_info
from warplab.errors import Unresolved
from warplab.experiments.micro import caches, patterns
from warplab.experiments.micro.cache_shape import Cache
from warplab.experiments.micro.divergence import describe_order
from warplab.experiments.micro.occupancy import local_capacity, register_file
from warplab.experiments.micro.report import Curve, Reading, Report
from warplab.experiments.micro.sweep import sweep
from warplab.inference.steps import halfway, step_down, step_up

HIT, MISS, CURVE = 30, 200, Curve("any", "B")


class SimulatedChase:
    """A sectored LRU cache."""

    def __init__(self, sets, ways, line, sector, hashed=False):
        self.shape, self.hashed = (sets, ways, line, sector), hashed
        self.route = SimpleNamespace(nbytes=64 * sets * ways * line)
        gpu = SimpleNamespace(kind="GPU")
        self.rig = SimpleNamespace(report=Report(), rng=np.random.default_rng(0), has_ptx=True, info=gpu)

    def latency(self, offsets):
        sets, ways, line, sector = self.shape
        cache = defaultdict(OrderedDict)
        for _ in range(2):
            cycles = 0
            for offset in offsets.tolist():
                tag = offset // line
                lines = cache[(tag + (tag // sets * 2654435761 >> 13) * self.hashed) % sets]
                sectors = lines[tag] = lines.pop(tag, set())
                cycles += HIT if offset // sector in sectors else MISS
                sectors.add(offset // sector)
                if len(lines) > ways:
                    lines.popitem(last=False)
        return Reading("cycles", [cycles], len(offsets))

    def first_level(self):
        def read(span):
            return self.latency(patterns.shuffled(span, self.shape[2], self.rig.rng))

        sizes = patterns.geometric(self.route.nbytes / 512, self.route.nbytes / 8, 4)
        return Cache("L1", self, *sweep(self.rig, CURVE, read, sizes, self.shape[2]))


@settings(max_examples=20)
@given(
    st.sampled_from([8, 16, 32]), st.sampled_from([4, 6, 8, 16]), st.sampled_from([64, 128]), st.sampled_from([1, 2, 4])
)
def test_the_shape_of_a_simulated_cache_is_found(sets, ways, line, sectors):
    cache = SimulatedChase(sets, ways, line, line // sectors).first_level()
    assert cache.level.capacity_bytes.low <= sets * ways * line <= cache.level.capacity_bytes.high
    assert cache.line(CURVE).value == line
    assert cache.sector(CURVE, line).value == line // sectors
    assert cache.ways(CURVE).value == ways


def test_a_hashed_index_leaves_the_ways_unresolved():
    cache = SimulatedChase(64, 8, 128, 32, hashed=True).first_level()
    assert (cache.line(CURVE).value, cache.sector(CURVE, 128).value) == (128, 32)
    with pytest.raises(Unresolved, match="hashed index"):
        cache.ways(CURVE)


@given(st.integers(3, 10), st.integers(4, 8), st.integers(0, 99))
def test_pairs_lie_at_their_distance_and_repeat_no_node(distance_bits, line_bits, seed):
    nodes = patterns.shuffled(1 << 14, 1 << line_bits, np.random.default_rng(seed))
    chain = patterns.in_pairs(nodes, 1 << distance_bits)
    assert (abs(chain[::2] - chain[1::2]) == 1 << distance_bits).all() and len(set(chain)) == len(chain)
    assert set(chain >> line_bits) == set(nodes >> line_bits)


@given(st.sampled_from([32768, 49152, 65536, 131072]))
def test_the_register_file_lies_within_its_interval(registers):
    blocks = {cap: min(16, registers // (128 * cap)) for cap in (16, 32, 40, 72, 104, 128, 168, 248)}
    found = register_file(blocks, 128)
    assert found.low <= registers < found.high <= 1.2 * registers


@given(st.integers(64, 256), st.sampled_from([0, 1024]), st.sampled_from([128, 256, 512]))
def test_shared_memory_is_found_whatever_the_driver_adds_to_a_block(kib, reserved, unit):
    def resident(nbytes):
        return min(32, (kib << 10) // (-(-nbytes // unit) * unit + reserved))

    found = local_capacity(resident, 47 << 10)
    assert found.low <= kib << 10 <= found.high


def test_flat_and_ragged_curves_resolve_nothing():
    for attempt in (
        lambda: register_file({32: 16, 64: 16}, 128),
        lambda: local_capacity(lambda _: 8, 47 << 10),
        lambda: halfway({1: 10, 2: 11, 4: 10.5}, 1.2),
        lambda: step_up({1: 1, 2: 9, 4: 1, 8: 9}, 5),
        lambda: step_down({1: 1, 2: 9}, 5),
    ):
        with pytest.raises(Unresolved):
            attempt()


def test_a_sweep_survives_a_slow_first_reading_and_returns_whole_latencies():
    def read(size):
        return Reading("cycles", [400 if size == 1024 else 280 + 10 * (size > 1 << 20)], 1)

    rig, sizes = SimulatedChase(1, 1, 1, 1).rig, patterns.geometric(1024, 1 << 30, 2)
    levels = sweep(rig, CURVE, read, sizes, 1024, floor_share=0.93)
    assert [level.latency.value for level in levels] == pytest.approx([280, 290])


def test_an_error_is_told_once_for_each_missing_value_and_never_swallowed():
    report = Report()
    for _ in range(2):
        with report.about("L1", "line", "ways"):
            if not report.tables:
                with report.about("L1", "line") as topic:
                    topic.count("line", 64, "B")
            raise Unresolved("why")
    rows = [(row["quantity"], row["status"]) for row in report.tables["micro_model"]]
    assert rows == [("line", "ok"), ("ways", "not resolved"), ("further probes", "not resolved")]


@pytest.mark.parametrize(
    ("architecture", "first", "last", "third", "names"),
    [
        ("sm_90", 4096, 256 << 20, 46 << 20, "L1, L2 near, L2 far, DRAM"),
        ("sm_75", 4096, 256 << 20, 46 << 20, "L1, L2, L3, DRAM"),
        ("sm_90", 4096, 256 << 20, 100 << 20, "L1, L2, L3, DRAM"),
        ("sm_90", 128 << 10, 256 << 20, 46 << 20, "level 1, level 2, level 3, DRAM"),
        ("sm_90", 4096, 64 << 20, 46 << 20, "L1, L2, L3, L4"),
        (None, 4096, 256 << 20, 46 << 20, "L1, L2, L3, L4"),
    ],
)
def test_levels_get_only_the_names_that_the_sweep_bears_out(architecture, first, last, third, names):
    sizes = {"latency_min_bytes": first, "latency_max_bytes": last}
    rig = SimpleNamespace(info=fake_info(architecture=architecture, last_cache_bytes=None), sizes=sizes)
    levels = [SimpleNamespace(capacity_bytes=n and SimpleNamespace(value=n)) for n in (1 << 18, 23 << 20, third, None)]
    assert ", ".join(caches._level_names(rig, "global", levels)) == names


def test_the_order_of_paths_is_put_in_words():
    assert describe_order([20, 10, 0], [29, 19, 9]) == "one after the other, highest lane first"
    assert describe_order([0, 6, 3], [9, 9, 9]) == "overlapping, lanes 0 2 1"
