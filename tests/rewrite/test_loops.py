import pytest
from hypothesis import given
from hypothesis import strategies as st
from warplab.rewrite.cxx.text import tokenize
from warplab.rewrite.loops import Budget, LoopPlanner, Routine
from warplab.rewrite.ranges import Range, evaluate

KNOWN = {"n": Range.exactly(12), "size.x": Range.exactly(3), "t": Range.between("t", 0, 31)}


def words_of(text):
    return [token[0] for token in tokenize(text)]


def pragmas(body, tokens=400):
    helper = words_of("{ for (int j = 0; j < m; j++) f(j); }")
    words = [*helper, *words_of(f"{{ {body} }} ;")]
    helpers = {"helper": Routine(["m"], range(1, len(helper) - 1))}
    planner = LoopPlanner(words, helpers, {}, Budget(tokens, frozenset(["barrier"])), {"LONG": 1000})
    hints = planner.plan(Routine([], range(len(helper) + 1, len(words) - 2)), KNOWN)
    return [(hint.copies, hint.is_whole) for _, hint in sorted(hints.items())]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("for (int i = 0; i < n; ++i) f(i);", [(12, True)]),
        ("for (size_t i = (size_t)n; i >= 1u; i--) { f(i); }", [(12, True)]),
        ("const int r = n / 5, s = r * size.x; for (int i = -s; i <= s; i += 2) f(i);", [(7, True)]),
        ("for (int i = n * 4; i > 0; i >>= 1) f(i);", [(6, True)]),
        ("for (int i = t; i < 100; i += 32) f(i);", [(4, True)]),
        ("int top = g() - 1; for (int y = max(top, 0); y < min(top + size.x, h); y++) f(y);", []),
        ("int top = g(), end = min(top + 200, h); for (int y = max(top, t); y < end; y += 10) f(y);", [(4, False)]),
        ("for (int i = 0; i < n; i++) f(expf(i));", [(2, False)]),
        ("for (int i = 0; i < n * 1000; i++) f(i);", [(8, False)]),
        ("for (int i = 0; i < 3; i++) for (int j = 0; j < n; j++) f(j);", [(3, True), (12, True)]),
        ("for (int i = 0; i < 3; i++) for (int j = 0; j < h; j++) f(j);", []),
        ("helper(n + 1);", [(13, True)]),
        ("helper(n); helper(h);", []),
        ("n += h; for (int i = 0; i < n; i++) f(i);", []),
        ("for (int i = 0; i < n; i++) i += f(i);", []),
        ("for (int i = 0; i < n; i++) barrier();", []),
        ("for (int i = 0; i < n; i++) LONG;", []),
        ("\n#pragma unroll 2\nfor (int i = 0; i < n * 10; i++) f(i);", [(120, True)]),
        ("\n#pragma unroll 2\nfor (int i = 0; i < n * 100; i++) f(i);", []),
        ("\n#pragma unroll 1\nfor (int i = 0; i < n; i++) f(i);", []),
        ("UNROLL(2) for (int i = 0; i < n; i++) f(i);", []),
        ("if (h) for (int i = 0; i < n; i++) if (i) f(i); else g(); for (;;) {}", [(12, True)]),
        ("for (int v : values) f(v); for (int i = 0; i < n; i += 0) f(i);", []),
    ],
)
def test_loops_are_unrolled_by_their_trip_counts(body, expected):
    assert pragmas(body) == expected


@given(st.integers(-50, 50), st.integers(-50, 900), st.integers(1, 9), st.integers(1, 600))
def test_copies_are_the_trips_or_fewer_and_fit_the_budget(start, stop, step, budget):
    hints = pragmas(f"for (int i = {start}; i < {stop}; i += {step}) f(i);", budget)
    trips = len(range(start, stop, step))
    assert hints or not 0 < trips * 5 <= budget
    for copies, is_whole in hints:
        assert copies * len(words_of("f(i);")) <= budget
        assert copies == trips if is_whole else copies < trips


EXPRESSIONS = st.recursive(
    st.sampled_from(["n", "t", "2", "7"]),
    lambda inner: st.builds(
        str.format, st.sampled_from(["({} + {})", "({} - {})", "({} * {})", "min({}, {})", "max({}, {})"]), inner, inner
    ),
    max_leaves=8,
)


@given(EXPRESSIONS)
def test_a_range_holds_every_value(text):
    estimate = evaluate(words_of(text), KNOWN)
    values = [eval(text, {"n": 12, "t": t}) for t in range(32)]
    assert estimate.low <= min(values) and max(values) <= estimate.high
    assert "t" in text or estimate.constant == values[0]
