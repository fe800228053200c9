"""A whole random kernel: its file, its workload, and its launch in Python."""

import itertools
import math
import random
from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from support import array, scalar, write_workload

from random_kernels.bodies import Bodies, Context
from random_kernels.expressions import LANES, MASK, Scope, named
from random_kernels.statements import Jump, Simple, lines_of, run_all

_INPUTS = "GLOBAL const unsigned *in, GLOBAL const unsigned *from, unsigned n"
_EFFECTS = "GLOBAL unsigned *out, GLOBAL unsigned *sums, SHARED_POINTER unsigned *tile, unsigned g, unsigned t"
_LOCALS = "unsigned own[4] = {x, 1, y, 3}; uint4 wide; wide.x = wide.y = x; wide.z = wide.w = y;"
_RESULT = "x ^ y ^ own[0] ^ own[3] ^ wide.x ^ wide.w"
_BLOCKS = [(8, 1), (32, 1), (40, 1), (64, 1), (8, 6), (16, 4)]
_GRIDS = [(1, 1), (3, 1), (2, 2)]


@dataclass
class Thread:
    ids: dict
    values: dict
    counts: Counter

    def with_locals(self, x, y):
        wide = {f"wide.{lane}": value for lane, value in zip(LANES, (x, x, y, y), strict=True)}
        return replace(self, values=self.values | wide | {"x": x, "y": y, "own": [x, 1, y, 3]})

    def run(self, body):
        try:
            yield from run_all(body, self)
        except Jump as left:
            return left.value
        own = self.values
        return own["x"] ^ own["y"] ^ own["own"][0] ^ own["own"][3] ^ own["wide.x"] ^ own["wide.w"]


class Helper(NamedTuple):
    name: str
    body: list
    is_pure: bool
    waits: bool

    def lines(self):
        more = "" if self.is_pure else f"{_EFFECTS}, unsigned threads, "
        second = "unsigned y" if self.is_pure else "unsigned *caller"
        first = f"HELPER unsigned {self.name}({_INPUTS}, {more}unsigned x, {second}) {{"
        start = _LOCALS if self.is_pure else f"unsigned y = ++caller[1]; {_LOCALS}"
        return [(first, None), (f"    {start}", None), *lines_of(self.body), (f"    return {_RESULT};\n}}", None)]

    def value(self, thread, x, y):
        try:
            next(thread.with_locals(x, y).run(self.body))
        except StopIteration as end:
            return end.value
        raise AssertionError("a helper in an expression has no barrier")

    def call(self, target, argument):
        def action(thread):
            x, own = argument.of(thread), thread.values["own"]
            own[1] = (own[1] + 1) & MASK
            thread.values[target] = yield from thread.with_locals(x, own[1]).run(self.body)

        text = f"{{ unsigned first = {argument.text}; {target} = {self.name}(in, from, n, out, sums, tile, g, t, "
        return Simple(text + "threads, first, own); }", action)


class Expected(NamedTuple):
    arrays: dict
    # How often threads begin the statements whose lines are plain.
    line_counts: dict
    # The kind and line of the planted fault, if a thread reaches it.
    findings: set


class RandomKernel:
    def __init__(self, seed, fault=None):
        rng = random.Random(seed)
        bodies, waits = Bodies(rng, fault), rng.random() < 0.6 or fault not in (None, "out_of_bounds")
        self.block, self.grid, self.n = rng.choice(_BLOCKS), rng.choice(_GRIDS), rng.randint(5, 99)
        self.inputs = [rng.getrandbits(32) for _ in range(2 * self.n)]
        scope, self._helpers = Scope(("n",), ("x", "y")), []
        for index in range(rng.randint(0, 2)):
            body = bodies.block(Context(scope, jumps=("return value",), depth=2), 2)
            self._helpers.append(Helper(f"pure{index}", body, is_pure=True, waits=False))
            scope = scope._replace(pure_helpers=tuple(self._helpers))
        context = Context(scope._replace(names=("x", "y", "g", "t")), has_effects=True)
        for index in range(rng.randint(0, 2)):
            together = waits and rng.random() < 0.7
            jumps = {"uniform_jumps" if together else "jumps": ("return value",)}
            body = bodies.block(context._replace(may_wait=together, depth=2, **jumps), 2)
            self._helpers.append(Helper(f"step{index}", body, is_pure=False, waits=together))
            context = context._replace(helpers=(*context.helpers, self._helpers[-1]))
        self._body = bodies.block(context._replace(may_wait=waits, uniform_jumps=("return",) * waits), 4)
        for helper in context.helpers:
            self._body.insert(rng.choice([0, len(self._body)]), helper.call("x", named("y")))
        # Past the last barrier, any thread may leave.
        self._body += bodies.block(context._replace(jumps=("return",)), 2)

    def _lines(self):
        start = [
            "KERNEL k(GLOBAL const unsigned *in, GLOBAL unsigned *out, GLOBAL unsigned *sums, unsigned n) {",
            f"    SHARED unsigned tile[{math.prod(self.block)}];",
            "    const unsigned threads = THREADS(0) * THREADS(1), t = THREAD(1) * THREADS(0) + THREAD(0);",
            "    const unsigned g = (BLOCK(1) * BLOCKS(0) + BLOCK(0)) * threads + t;",
            "    GLOBAL const unsigned *from = in;",
            f"    unsigned x = in[g % n], y = g; {_LOCALS}",
            "    tile[t] = x;",
        ]
        lines = [("", None), *(line for helper in self._helpers for line in helper.lines())]
        lines += [*((text, None) for text in start), *lines_of(self._body), (f"    out[4 * g] ^= {_RESULT};\n}}", None)]
        return [(part, owner) for text, owner in lines for part in text.split("\n")]

    def write(self, folder, api, name="k"):
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{name}.npy", np.array(self.inputs, np.uint32))
        args = [{"name": "in", "file": f"{name}.npy"}, array("out", "uint32", 4 * self._threads, fill="arange")]
        args += [array("sums", "uint32", 4), scalar("n", "uint32", self.n)]
        code = "".join(f"{text}\n" for text, _ in self._lines())
        return write_workload(folder, code, api, name, True, grid=list(self.grid), block=list(self.block), args=args)

    @property
    def _threads(self):
        return math.prod(self.block) * math.prod(self.grid)

    def expected(self):
        counts, size = Counter(), math.prod(self.block)
        arrays = {"out": list(range(4 * self._threads)), "sums": [0] * 4}
        for number, block in enumerate(_places(self.grid)):
            shared = {"in": self.inputs, "from": self.inputs, "n": self.n, "threads": size, "tile": [0] * size}
            running = []
            for t, place in enumerate(_places(self.block)):
                ids = {"BLOCK": block, "BLOCKS": self.grid, "THREAD": place, "THREADS": self.block}
                ids["GLOBAL_ID"] = [b * s + p for b, s, p in zip(block, self.block, place, strict=True)]
                running.append(self._run(Thread(ids, shared | arrays | {"t": t, "g": number * size + t}, counts)))
            while running:
                running = [own for own in running if next(own, "ended") is None]
        owners = {line: owner for line, (_, owner) in enumerate(self._lines(), start=1) if owner}
        return Expected(
            {name: np.array(values, np.uint32) for name, values in arrays.items()},
            {line: counts[owner] for line, owner in owners.items()},
            {(own.fault, line) for line, own in owners.items() if getattr(own, "fault", None) and counts[own]},
        )

    def _run(self, thread):
        t, g, out, tile = (thread.values[name] for name in ("t", "g", "out", "tile"))
        tile[t] = self.inputs[g % self.n]
        result = yield from thread.with_locals(tile[t], g).run(self._body)
        out[4 * g] ^= result or 0


def _places(sizes):
    return [(x, y) for y, x in itertools.product(range(sizes[1]), range(sizes[0]))]
