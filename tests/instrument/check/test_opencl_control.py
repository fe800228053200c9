"""Random control flow around barriers, against an interpreter that runs each work-item by itself."""

from itertools import count

import pytest
from checking_opencl import checker_on
from hypothesis import given, settings
from hypothesis import strategies as st
from support import array

THREADS, SEEDS = 4, 12
# Most depend on the launch's seed alone, so that many runs are correct and some are not.
CONDITIONS = {
    "seed & 1": lambda t, seed, state: seed & 1,
    "seed & 2": lambda t, seed, state: seed & 2,
    "seed % 3": lambda t, seed, state: seed % 3,
    "t < seed - 4": lambda t, seed, state: t < seed - 4,
    "seed > 6 && state & 64": lambda t, seed, state: seed > 6 and state & 64,
}
conditions = st.sampled_from(list(CONDITIONS))


def statements(depth, jumps, may_call):
    simple = st.sampled_from([("stir",), ("barrier",), *[("call",)] * may_call])
    options = [simple, simple, st.tuples(st.just("jump"), conditions, st.sampled_from(jumps))]
    if depth:
        inner, in_loop = (blocks(depth - 1, own, may_call) for own in (jumps, [*jumps, "break", "continue"]))
        in_switch = blocks(depth - 1, [*jumps, "break"], may_call)
        options += [
            st.tuples(st.just("if"), conditions, inner, inner),
            st.tuples(st.sampled_from(["for", "do"]), conditions, in_loop),
            st.tuples(st.just("switch"), conditions, in_switch, in_switch),
        ]
    return st.one_of(options)


def blocks(depth, jumps, may_call, min_size=1):
    return st.lists(statements(depth, jumps, may_call), min_size=min_size, max_size=min_size + 1)


class Jump(Exception):
    pass


class Source:
    """Each statement comes back with its line."""

    def __init__(self):
        self.lines, self._names = [], count()

    def function(self, head, block, tail):
        self.lines.append(head)
        placed = self.block(block)
        self.lines.append(tail)
        return placed

    def block(self, block):
        return [self.statement(*statement) for statement in block]

    def statement(self, kind, condition=None, *bodies):
        line, i = len(self.lines) + 1, f"i{next(self._names)}"
        jump = {"return": "return state", "goto": "goto end"}.get(*[str(bodies and bodies[0])] * 2)
        first, *others = {
            "stir": [f"state = state * 5 + t + {line};"],
            "barrier": ["barrier(CLK_LOCAL_MEM_FENCE);"],
            "call": ["state += inner(t, seed, state);"],
            "jump": [f"if ({condition}) {jump};"],
            "if": [f"if ({condition}) {{", "} else {", "}"],
            "for": [f"for (int {i} = 0; {i} < 1 + !!({condition}); {i}++) {{", "}"],
            "do": [f"int {i} = 0; do {{", f"}} while (++{i} < 1 + !!({condition}));"],
            "switch": [f"switch (!({condition})) {{ case 0:;", "default:;", "}"],
        }[kind]
        self.lines.append(first)
        if kind == "jump":
            return kind, line, condition, bodies
        placed = []
        for body, text in zip(bodies, others, strict=True):
            placed.append(self.block(body))
            self.lines.append(text)
        return kind, line, condition, placed


class WorkItem:
    """`barriers` gets the line of each that it reaches, under the calls and turns of loops that lead there."""

    def __init__(self, t, seed, inner):
        self.t, self.seed, self.inner, self.state, self.barriers = t, seed, inner, t, set()

    def call(self, block, path):
        try:
            self.run(block, path)
        except Jump as jump:
            if jump.args[0] == "return":
                return self.state
        return (self.state + 1) % 2**32

    def holds(self, condition):
        return bool(CONDITIONS[condition](self.t, self.seed, self.state))

    def run(self, block, path):
        for kind, line, condition, bodies in block:
            if kind == "stir":
                self.state = (self.state * 5 + self.t + line) % 2**32
            elif kind == "barrier":
                self.barriers.add((*path, line))
            elif kind == "call":
                before = self.state
                self.state = (before + self.call(self.inner, (*path, line))) % 2**32
            elif kind == "jump" and self.holds(condition):
                raise Jump(bodies[0])
            elif kind == "if":
                self.run(bodies[not self.holds(condition)], path)
            elif kind == "switch":
                self.until_break([s for body in bodies[not self.holds(condition) :] for s in body], path, ["break"])
            elif kind in ("for", "do"):
                for turn in range(2):
                    if turn and not self.holds(condition):
                        break
                    if self.until_break(bodies[0], (*path, line, turn), ["break", "continue"]) == "break":
                        break

    def until_break(self, block, path, caught):
        try:
            return self.run(block, path)
        except Jump as jump:
            if jump.args[0] not in caught:
                raise
            return jump.args[0]


@pytest.fixture(scope="module")
def check(info):
    return checker_on(info)


@settings(max_examples=5)
@given(inner=blocks(1, ["return", "goto"], False), outer=blocks(2, ["return", "goto"], True, min_size=3))
def test_a_barrier_is_reported_exactly_where_only_some_reach_it(check, tmp_path_factory, inner, outer):
    source = Source()
    inner, outer = (
        source.function(f"uint {name}(int t, int seed, uint state) {{", block, "end: return state + 1; }")
        for name, block in (("inner", inner), ("outer", outer))
    )
    source.lines.append("__kernel void k(__global uint *out) { int t = get_local_id(0);")
    source.lines.append("out[get_global_id(0)] = outer(t, get_group_id(0), t); }")
    groups = [[WorkItem(t, seed, inner) for t in range(THREADS)] for seed in range(SEEDS)]
    results = [item.call(outer, ()) for group in groups for item in group]
    # A group's first divergence is reported. Paths sort in the order in which they are run.
    reached = [[item.barriers for item in group] for group in groups]
    firsts = [min(split) for sets in reached if (split := set.union(*sets) - set.intersection(*sets))]
    args = [array("out", "uint32", SEEDS * THREADS)]
    checked = check(tmp_path_factory.mktemp("flow"), "\n".join(source.lines), grid=[SEEDS], block=[THREADS], args=args)
    assert checked.found == {("barrier_divergence", path[-1]) for path in firsts}
    assert checked.outputs["out"].tolist() == results
