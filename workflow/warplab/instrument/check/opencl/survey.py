"""What holds for a whole program: its functions' trees, and which of them wait at barriers or run loops."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import count

from clang.cindex import CursorKind

from warplab.instrument.check.model import Request
from warplab.instrument.check.opencl.roles import may_not_end
from warplab.instrument.check.opencl.uses import Uses
from warplab.rewrite.clc.nodes import Node, Variable
from warplab.rewrite.clc.program import Program
from warplab.rewrite.clc.tree import TreeBuilder

# The built-in functions that all of a work-group must call together.
_COLLECTIVE = re.compile(r"barrier|work_group_\w+|async_work_group\w*_copy|wait_group_events")


class Survey:
    def __init__(self, program: Program, request: Request, is_nvidia: bool) -> None:
        self.program, self.request, self.is_nvidia = program, request, is_nvidia
        self.trees = TreeBuilder(program)
        self.bodies = {function.first: self.trees.body(function) for function in program.definitions}
        nodes = [node for body in self.bodies.values() for node in body.walk()]
        self.calls = [node for node in nodes if node.kind == "call"]
        self._casts_pointers = any(node.kind == "cast" and node.type.kind == "pointer" for node in nodes)
        self.uses = Uses()
        # For names, which are unique in the whole program.
        self.numbers = count()
        self._synchronizing = self._reaching(self.is_collective)
        self._looping = self._reaching(may_not_end) if request.checks.loops else set()
        # Whether the origin of some pointer has to be looked up by its address.
        self.loses_origins = False
        # By function: the accesses that go to the shadows.
        self.touches: Counter[str] = Counter()

    def inlined_touches(self) -> int:
        """How many the kernel has once its helpers are inlined."""
        totals, calls = self.touches, [(name, node.word) for name, node in self._nodes() if node.calls_helper]
        # No chain of calls is longer.
        for _ in self.program.helpers:
            totals, known = self.touches.copy(), totals
            for caller, called in calls:
                totals[caller] += known[called]
        return totals[self.program.entry.name]

    def _nodes(self) -> list[tuple[str, Node]]:
        """Each with the name of its function."""
        return [(f.name, node) for f in self.program.definitions for node in self.bodies[f.first].walk()]

    def _reaching(self, is_wanted: Callable[[Node], bool]) -> set[str]:
        """The functions that hold such a node, or call one that does."""
        nodes = self._nodes()
        names = {name for name, node in nodes if is_wanted(node)}
        calls = {(name, node.word) for name, node in nodes if node.calls_helper}
        while callers := {caller for caller, called in calls if called in names} - names:
            names |= callers
        return names

    def alignment_for(self, variables: Iterable[Variable | None]) -> str:
        """An attribute, so that a cast of an array's start is not misaligned merely by where the checks have put it."""
        if self._casts_pointers and any(each and each.type.kind in ("array", "record") for each in variables):
            return f"__attribute__((aligned({self.max_alignment})))"
        return ""

    @property
    def max_alignment(self) -> int:
        """The most that the device's instructions need."""
        return 16 if self.is_nvidia else 64

    def is_collective(self, node: Node) -> bool:
        return node.kind == "call" and not node.calls_helper and bool(_COLLECTIVE.fullmatch(node.word))

    def synchronizes(self, node: Node) -> bool:
        return self.is_collective(node) or (node.calls_helper and node.word in self._synchronizing)

    def callers(self, node: Node) -> list[Node]:
        """The calls of the function that it is in."""
        name = next(function.name for function in self.program.definitions if node.tokens.start in function.body)
        own = [function.body for function in self.program.definitions if function.name == name]
        # Not those by its overloads, which would lead back here.
        return [call for call in self.calls if call.word == name and not any(call.tokens.start in body for body in own)]

    def may_stop(self, call: Node) -> bool:
        return call.word in self._looping

    def is_in_lockstep(self, name: str) -> bool:
        """Whether every work-item of a group goes through the function, also those that have nothing to do there."""
        return name in self._synchronizing and (self.request.checks.barriers or self.request.checks.loops)

    def plain(self, tokens: range) -> str:
        """The tokens as they are, but for calls of helpers: those are never run here, and only have to compile."""
        document = self.program.document
        words = document.words[tokens.start : tokens.stop]
        for index in () if self.trees.helper_names.isdisjoint(words) else tokens[:-1]:
            is_call = document.words[index] in self.trees.helper_names and document.words[index + 1] == "("
            if is_call and (close := document.closing(index + 1)) in tokens:
                cursor = self.program.cursor_at(index)
                parameters = map(self.trees.variable, cursor.referenced.get_arguments())
                pointers = sum(parameter.type.kind == "pointer" for parameter in parameters)
                is_prototype = cursor.kind == CursorKind.FUNCTION_DECL
                first, origin = (
                    ("warplab_item *, uint", "warplab_origin") if is_prototype else ("0, 0", "warplab_nowhere()")
                )
                if words[index + 2 - tokens.start : close - tokens.start] == ["void"]:
                    words[index + 2 - tokens.start] = ""
                has_others = any(words[index + 2 - tokens.start : close - tokens.start])
                words[close - tokens.start] = ", " * has_others + ", ".join([first, *[origin] * pointers]) + ")"
        return " ".join(word for word in words if not word.startswith("#"))
