"""The docs' tables for specializing and for the launcher agree with the recorded runs."""

import pytest
import warplab
from published import APIS, PUBLISHED, column, geometric_mean, load, unsaid

LADDER = ["arguments", "with geometry", "with unroll", "with no-alias", "with alignment"]
PROGRAMS = ["kmeans", "conv2d", "saxpy"]


def listed(values, form):
    return ", ".join(map(form.format, values))


def winners(table):
    """Of all variants, and of those that keep the grid."""
    on_own_grid = table[table["variant"].isin(LADDER)].sort_values("rank").drop_duplicates("workload")
    return table.query("best and role == 'rewritten'"), on_own_grid


def test_the_h200():
    table = warplab.results.load("specialize", PUBLISHED, device="h200-cuda")
    best, on_own_grid = (geometric_mean(rows["speedup"]) for rows in winners(table))
    assert not unsaid("docs/experiments.md", f"the speedup is {best:.2f}x, and {on_own_grid:.2f}x without coarsening")
    programs = warplab.results.load("specialize_program", PUBLISHED, device="h200-cuda").query("mode == 'always'")
    added = programs.groupby("workload")["added_host_us"].last()
    assert set(added[added > 3].index) == {"kmeans", "conv2d"}
    assert not unsaid("docs/launcher.md", *(f"{us:.1f} us for `{name}`" for name, us in added[added > 3].items()))


@pytest.mark.parametrize("api", APIS)
def test_the_variants(api):
    table = load("specialize", api)
    best, on_own_grid = winners(table)
    steps = [geometric_mean(table.loc[table["variant"] == variant, "speedup"]) for variant in LADDER]
    figures = {
        "Speedup of the best variant": f"{geometric_mean(best['speedup']):.3f}x",
        "Without coarsening": f"{geometric_mean(on_own_grid['speedup']):.3f}x",
        "Over `restrict`": f"{geometric_mean(best['over_restrict']):.3f}x",
        "Median, worst, best": listed(best["speedup"].agg(["median", "min", "max"]), "{:.2f}"),
        "`arguments`, then with geometry, unroll, no-alias, alignment": listed(steps, "{:.2f}"),
        "Median compile time, cold and warm (ms)": (
            f"{best['compile_cold_ms'].median():.0f}, {best['compile_warm_ms'].median():.1f}"
        ),
        "Median launches to break even from cold, where it gains": f"{best['break_even_cold'].median():,.0f}",
    }
    assert len(best) == 21
    assert column("docs/experiments.md", figures, api) == figures


@pytest.mark.parametrize("api", APIS)
def test_the_whole_programs(api):
    table = load("specialize_program", api)
    last = table.query("launches == 10000").set_index(["mode", "workload"])
    always, adaptive = (last.loc[mode].loc[PROGRAMS] for mode in ("always", "adaptive"))
    times = table.pivot_table("time_ms", ["workload", "launches"], "mode")
    behind = times["adaptive"] - times["generic"]
    # Where the target's two allowances are equal.
    is_early = 0.03 * times["generic"] < 5
    figures = {
        "Host time added to a warm launch (target: 3 us)": listed(always["added_host_us"], "{:.2f}") + " us",
        "Compile time, cold": listed(always["compile_ms"], "{:.0f}") + " ms",
        "`adaptive` at its furthest behind (target: 3% or 5 ms)": (
            f"{behind[is_early].max():.1f} ms, later {(behind / times['generic'])[~is_early].max():.1%}"
        ),
        "`adaptive` after 10,000 launches": listed(adaptive["speedup"], "{:.2f}x"),
        "`always` after 10,000 launches": listed(always["speedup"], "{:.2f}x"),
    }
    assert column("docs/launcher.md", figures, api) == figures
