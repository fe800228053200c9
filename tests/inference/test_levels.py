import json

import numpy as np
import pytest
from hierarchies import RAMPS, Hierarchy, random_hierarchy, sweep
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom
from support import ROOT
from warplab.inference.levels import CPU_RULES, find_levels, sizes_to_refine

KIB, MIB = 1 << 10, 1 << 20
GPU = Hierarchy([120 * KIB, 6 * MIB], [28, 210, 430], ["lru", "step"])


def refined(sizes, measure, rounds=8):
    sizes, latencies = list(sizes), list(measure(sizes))
    for _ in range(rounds):
        if not (more := sizes_to_refine(sizes, latencies)):
            return sizes, latencies
        sizes, latencies = sizes + more, [*latencies, *measure(more)]
    raise AssertionError("the refinement does not end")


def capacities(levels):
    assert levels[-1].capacity_bytes is None
    return [level.capacity_bytes.value for level in levels[:-1]]


def brackets(levels, truth):
    return [v.capacity_bytes.low <= c <= v.capacity_bytes.high for v, c in zip(levels[:-1], truth, strict=True)]


@pytest.mark.parametrize(
    ("per_octave", "noise", "outliers", "least_found"),
    [(4, 0, 0, 98), (4, 0.02, 0.03, 93), (18, 0, 0, 100), (18, 0.02, 0.03, 97), (18, 0.05, 0.03, 90)],
)
def test_random_hierarchies(per_octave, noise, outliers, least_found):
    found, held = 0, []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        truth = random_hierarchy(rng)
        sizes = truth.sizes(per_octave)
        levels = find_levels(sizes, truth.measure(sizes, rng, noise, outliers))
        if len(levels) == len(truth.latencies):
            found += capacities(levels) == pytest.approx(truth.capacities, rel=0.25)
            held += brackets(levels, truth.capacities)
    assert found >= least_found
    assert np.mean(held) >= (0.95 if noise else 1)


@pytest.mark.parametrize("seed", range(20))
def test_refinement_narrows_every_edge(seed):
    truth = random_hierarchy(np.random.default_rng(seed), ["step", "lru"])
    sizes, latencies = refined(truth.sizes(4), truth.latency, rounds=6)
    levels = find_levels(sizes, latencies)
    assert all(brackets(levels, truth.capacities))
    assert all(level.capacity_bytes.high / level.capacity_bytes.low < 1.02 for level in levels[:-1])
    assert [level.latency.value for level in levels] == pytest.approx(truth.latencies)
    assert len(sizes) <= len(truth.sizes(4)) + 20 * len(truth.capacities)


@pytest.mark.parametrize("noise", [0.02, 0.1])
def test_refinement_ends_under_noise(noise):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        truth = random_hierarchy(rng)
        sizes, _ = refined(truth.sizes(4), lambda sizes, t=truth, r=rng: t.measure(sizes, r, noise, 0.03), rounds=10)
        assert len(sizes) <= len(truth.sizes(4)) + 30 * len(truth.capacities)


def test_refinement_ends_where_every_new_size_is_an_outlier():
    sizes = GPU.sizes(4)
    more, _ = refined(sizes, lambda new: np.where(np.isin(new, sizes), GPU.latency(new), 5000))
    assert len(more) < len(sizes) + 30


def test_refinement_reveals_a_hidden_plateau():
    truth = Hierarchy([1.05 * MIB, 1.55 * MIB], [280, 520, 690], ["step", "step"])
    sizes = sweep(64 * KIB, 64 * MIB, 2)
    assert len(find_levels(sizes, truth.latency(sizes))) == 2
    assert capacities(find_levels(*refined(sizes, truth.latency))) == pytest.approx(truth.capacities, rel=0.015)


def test_refinement_sees_past_an_outlier_at_the_end_of_a_plateau():
    sizes = GPU.sizes(4)
    disturbed = sizes[sizes < 6 * MIB][-1]
    levels = find_levels(*refined(sizes, lambda new: np.where(np.equal(new, disturbed), 400, GPU.latency(new))))
    assert capacities(levels) == pytest.approx(GPU.capacities, rel=0.015)


@pytest.mark.parametrize("noise", [0, 0.01, 0.05, 0.1])
@pytest.mark.parametrize("per_octave", [4, 18])
def test_a_flat_curve_is_one_level(noise, per_octave):
    sizes = sweep(KIB, 1024 * MIB, per_octave)
    for seed in range(20):
        latencies = Hierarchy([], [30], []).measure(sizes, np.random.default_rng(seed), noise, 0.03)
        (level,) = find_levels(sizes, latencies)
        assert level.capacity_bytes is None
        assert level.latency.value == pytest.approx(30, rel=noise + 1e-9)
    assert sizes_to_refine(sizes, [30] * len(sizes)) == []


@pytest.mark.parametrize("factor", [0.3, 3])
def test_one_outlier_anywhere_adds_no_level(factor):
    sizes = GPU.sizes(4)
    for index in range(len(sizes)):
        latencies = GPU.latency(sizes)
        latencies[index] *= factor
        # Beside an edge it can shift that edge by two samples.
        assert capacities(find_levels(sizes, latencies)) == pytest.approx(GPU.capacities, rel=2**0.5 - 1), index


@pytest.mark.parametrize("api", ["cuda", "opencl"])
@pytest.mark.parametrize("refine", [False, True])
def test_the_published_h100(api, refine):
    record = json.loads((ROOT / f"results/published/h100-{api}/raw/micro/latency.json").read_text())
    curve = sorted((row["working_set_bytes"], row["latency_cycles"]) for row in record["tables"]["micro_latency"])
    sizes, latencies = zip(*curve, strict=True)
    if refine:
        sizes, latencies = refined(sizes, lambda new: np.interp(new, *zip(*curve, strict=True)))
    levels = find_levels(sizes, latencies)
    assert [level.latency.value for level in levels] == pytest.approx([32, 280, 525, 685], rel=0.03)
    assert capacities(levels) == pytest.approx([225 * KIB, 23.5 * MIB, 47 * MIB], rel=0.1)


@pytest.mark.parametrize(
    "truth",
    [
        Hierarchy([2 * KIB, 64 * KIB], [28, 100, 280], ["lru", "lru"]),
        Hierarchy([32 * KIB, 128 * KIB], [4, 5, 6.25], ["lru", "step"]),
        Hierarchy([16 * KIB, 128 * KIB, 4 * MIB, 128 * MIB], [90, 125, 220, 340, 600], ["step", "lru", "slow", "slow"]),
        Hierarchy([100 * KIB, 20 * MIB, 36 * MIB], [32, 280, 520, 690], ["lru"] * 3),
    ],
    ids=["constant caches", "small steps", "five levels", "half an octave"],
)
def test_kinds_of_hierarchy(truth):
    rng = np.random.default_rng(0)
    levels = find_levels(*refined(truth.sizes(4), lambda sizes: truth.measure(sizes, rng, 0.005)))
    assert capacities(levels) == pytest.approx(truth.capacities, rel=0.08)
    assert [level.latency.value for level in levels] == pytest.approx(truth.latencies, rel=0.02)


def test_tlb_misses_on_a_cpu_are_neither_a_level_nor_its_edge():
    cpu = Hierarchy([32 * KIB, 512 * KIB, 16 * MIB], [1.3, 4, 15, 110], ["lru", "random", "slow"])
    sizes = sweep(4 * KIB, 512 * MIB, 4)
    found = 0
    for seed in range(100):
        latencies = cpu.measure(sizes, np.random.default_rng(seed), 0.03) + 2 * RAMPS["random"][0](sizes / (256 * KIB))
        found += capacities(find_levels(sizes, latencies)) == pytest.approx(cpu.capacities, rel=0.3)
    assert found >= 95


@pytest.mark.parametrize("ways", [8, 16])
def test_on_a_cpu_pages_that_land_in_random_sets_do_not_shrink_the_capacity(ways):
    capacity, page = 512 << 10, 4096
    sizes = 16384 * 2 ** np.arange(0, 9, 0.25)
    # A page misses if at least `ways` others have its colour.
    misses = binom.sf(ways - 1, sizes // page - 1, ways * page / capacity)
    # The small step is a TLB's.
    latencies = 4 + 13 * misses + 1.5 * (sizes > 64 << 10)
    assert len(find_levels(sizes, latencies)) == 3
    cache, _ = find_levels(sizes, latencies, CPU_RULES)
    assert cache.capacity_bytes.value == pytest.approx(capacity, rel=0.2)
    assert cache.capacity_bytes.low < capacity < cache.capacity_bytes.high


def test_a_rough_ramp_is_no_staircase():
    sizes = sweep(KIB, 1024 * MIB, 5)
    for seed in range(20):
        assert len(find_levels(sizes, sizes**0.5 * np.random.default_rng(seed).lognormal(0, 0.02, len(sizes)))) == 1


def test_drifts_at_the_ends_are_no_levels():
    sizes = sweep(KIB, 4096 * MIB, 8)
    drift = 1 + 0.3 * KIB / sizes + 0.18 * RAMPS["random"][0](sizes / (64 * MIB))
    levels = find_levels(sizes, GPU.latency(sizes) * drift)
    assert [level.latency.value for level in levels] == pytest.approx(GPU.latencies, rel=0.02)


def test_a_curve_that_ends_on_an_edge():
    sizes = sweep(KIB, 140 * KIB, 18)
    first, beyond = find_levels(sizes, GPU.latency(sizes))
    assert brackets([first, beyond], [120 * KIB]) == [True]
    assert beyond.first_bytes == beyond.last_bytes == sizes[-1]
    assert 28 < beyond.latency.value < 210


def test_units_order_and_repeats_do_not_matter():
    rng = np.random.default_rng(0)
    sizes = GPU.sizes(4)
    latencies = GPU.measure(sizes, rng, 0.02)
    order = rng.permutation(np.tile(np.arange(len(sizes)), 3))
    plain, other = find_levels(sizes, latencies), find_levels(sizes[order] * 1000, latencies[order] / 1980)
    assert capacities(other) == pytest.approx([1000 * capacity for capacity in capacities(plain)])
    assert [1980 * level.latency.value for level in other] == pytest.approx([level.latency.value for level in plain])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(st.integers(1, 1 << 40), st.floats(1e-3, 1e6)), min_size=1, max_size=60), st.booleans())
def test_any_curve_gives_ordered_levels(points, rising):
    sizes, latencies = map(sorted if rising else list, zip(*points, strict=True))
    levels = find_levels(sizes, latencies)
    ends = [end for level in levels for end in (level.first_bytes, level.last_bytes)]
    assert ends == sorted(ends) and min(sizes) <= ends[0] and ends[-1] <= max(sizes)
    assert capacities(levels) == sorted(capacities(levels))
    estimates = [level.latency for level in levels] + [level.capacity_bytes for level in levels[:-1]]
    assert all(0 < low <= value <= high for value, low, high in estimates)
    assert all(min(sizes) < size < max(sizes) for size in sizes_to_refine(sizes, latencies))


@pytest.mark.parametrize(("sizes", "latencies"), [([], []), ([1, 2], [1]), ([1, 2], [1, 0]), ([1, 2], [1, np.nan])])
def test_what_is_no_curve_is_refused(sizes, latencies):
    with pytest.raises(ValueError, match=r"must be positive|a latency for each size"):
        find_levels(sizes, latencies)


@pytest.mark.parametrize(
    ("knots", "count"),
    [
        ({11: 170, 14: 170, 14.2: 200, 17: 201, 17.2: 260, 22: 262, 22.5: 400, 31: 420}, 4),
        ({11: 82, 14.5: 83, 15: 232, 21.9: 234, 22.3: 470, 25: 475, 26: 550, 28: 590, 31: 600}, 3),
    ],
)
def test_a_small_step_is_a_level_if_it_is_sharp_and_a_tlbs_tail_if_it_is_slow(knots, count):
    octaves = np.arange(11, 31, 0.06)
    noise = 1 + 0.005 * np.random.default_rng(0).standard_normal(len(octaves))
    assert len(find_levels(2**octaves, np.interp(octaves, list(knots), list(knots.values())) * noise)) == count
