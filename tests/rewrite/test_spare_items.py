"""A kernel with barriers computes the same when it is fused with one of a larger work-group."""

import numpy as np
import pytest
from fusing import Fusion
from support import array, scalar, write_workload

_HELPERS = """
typedef struct { int low, high; } pair;
void wait(void) { barrier(CLK_LOCAL_MEM_FENCE); }
int total(__local int *cells, int value);
int total(__local int *cells, int value) {
    int t = get_local_id(0);
    cells[t] = value;
    #pragma unroll
    for (int step = 4; step; step /= 2) {
        wait();
        if (t < step) cells[t] += cells[t + step];
    }
    wait();
    int sum = cells[0];
    wait();
    return sum;
}
pair swapped(__local int *cells, pair own) {
    if (own.high < 0) return own;
    cells[get_local_id(0)] = own.low;
    wait();
    own.low = cells[7 - get_local_id(0)];
    return own;
}"""
_T, _G = np.arange(8), np.arange(3)[:, None]
CASES = {
    "calls in expressions": (
        "int sum = 1 + total(cells, total(cells, a[i])); if (total(cells, t) == 28) a[i] = sum; else a[i] = -1;",
        1 + 8 * (28 + 64 * _G) + 0 * _T,
    ),
    "a struct, and a helper that returns early": (
        "pair own = {t, g - 1}; a[i] = swapped(cells, own).low;",
        np.where(_G == 0, _T, 7 - _T),
    ),
    "a loop that ends by the data": (
        """int turns = 0;
        while (true) {
            if (++turns == 2) continue;
            cells[t] = turns;
            wait();
            if (cells[7 - t] > n + g) break;
            wait();
        }
        a[i] = turns;""",
        4 + _G + 0 * _T,
    ),
    "branches by group, and returns": (
        """if (g == 0) return;
        else if (g == 1) do { cells[t] = --n + t; wait(); a[i] += cells[7 - t]; wait(); } while (n);
        else do wait(); while (0);
        if (t > 3) return;
        a[i] = -a[i];""",
        (8 * _G + _T + (_G == 1) * (24 - 3 * _T)) * np.where((_G > 0) & (_T < 4), -1, 1),
    ),
}


def _fusion(cpu, folder, body):
    start = "__local int cells[8]; int t = get_local_id(0), g = get_group_id(0), i = get_global_id(0);"
    code = f"{_HELPERS}\n__kernel void k(__global int *a, int n) {{ {start} {body} }}"
    args = [array("a", "int32", 3, 8, fill="arange"), scalar("n", "int32", 3)]
    small = write_workload(folder, code, name="small", grid=[3], block=[8], args=args)
    code = """__kernel void k(__global int *a) {
        __local int cells[20];
        cells[get_local_id(0)] = get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        a[get_global_id(0)] = cells[19 - get_local_id(0)];
    }"""
    large = write_workload(folder, code, name="large", grid=[2], block=[20], args=[array("a", "int32", 2, 20)])
    return Fusion(cpu, [small, large])


@pytest.mark.parametrize("case", CASES)
def test_spare_work_items_change_nothing(cpu, tmp_path, case):
    body, expected = CASES[case]
    arrays = {"0a": expected, "1a": np.arange(40).reshape(2, 20)[:, ::-1]}
    assert not _fusion(cpu, tmp_path, body).check(arrays, variants=["interleaved"])


@pytest.mark.parametrize(
    ("body", "construct"),
    [
        ("switch (g) { case 0: wait(); }", "`switch`"),
        ("if (g) goto end; wait(); end:;", "`goto`"),
        ("while (total(cells, n--)) a[i]++;", "head of a loop"),
        ("a[i] = g && total(cells, t);", "`total` that depends"),
        ("event_t e = async_work_group_copy(cells, a, 8, 0); wait_group_events(1, &e);", "`async_work_group_copy`"),
    ],
)
def test_what_spare_work_items_cannot_follow_is_refused_at_its_line(cpu, tmp_path, body, construct):
    refusal = _fusion(cpu, tmp_path, body).check({}, variants=["interleaved"])["interleaved"]
    assert f"small.cl:{_HELPERS.count(chr(10)) + 2}: " in refusal and construct in refusal
