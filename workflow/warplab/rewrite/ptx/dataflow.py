"""What one function's registers hold and what becomes of them, whatever the order of its instructions."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple, TypeVar

from warplab.rewrite.ptx.opcodes import has_result, is_known, written_by
from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Label, Tokens, with_unique_names

Fact = TypeVar("Fact")

_NAME = re.compile(r"[A-Za-z_$%]")
_MOVES = {"mov", "cvt", "not"}


class ResultUse(NamedTuple):
    is_used: bool = True
    # It is only ever compared.
    only_decides: bool = False
    # It decides whether a loop around it goes on.
    is_polled: bool = False


def names_in(operand: Tokens) -> list[str]:
    return [token for token in operand if _NAME.match(token) and token != "_"]


def results_of(instruction: Instruction) -> list[str]:
    """What a call returns is not among them."""
    return names_in(instruction.operands[0]) if has_result(instruction) and instruction.operation != "call" else []


def inputs_of(instruction: Instruction) -> list[str]:
    operands = instruction.operands[bool(results_of(instruction)) :]
    return [name for operand in (*operands, instruction.guard) for name in names_in(operand)]


def _outputs_of(instruction: Instruction) -> list[str]:
    """Also the registers that a call returns, and all that an unknown instruction names."""
    return (
        results_of(instruction)
        if is_known(instruction) and instruction.operation != "call"
        else written_by(instruction)
    )


class Dataflow:
    """Instructions are given by their place in the function's body."""

    def __init__(self, function: Function) -> None:
        self.body = with_unique_names(function).body or []
        self.code = {place: own for place, own in enumerate(self.body) if isinstance(own, Instruction)}
        self._returned = names_in(function.head)
        self._readers: dict[str, list[int]] = defaultdict(list)
        for place, instruction in self.code.items():
            for name in inputs_of(instruction):
                self._readers[name].append(place)
        self._labels = {own.name: place for place, own in enumerate(self.body) if isinstance(own, Label)}
        # The backward branches to each label. Every cycle has one.
        self.loops: dict[int, list[int]] = defaultdict(list)
        for place in self.code:
            if (target := self._target(place)) is not None and target < place:
                self.loops[target].append(place)
        self._bits = {
            name.partition("#")[0] + "<" * ("<" in own.tokens): own.scalar_type[1]
            for own in self.body
            if isinstance(own, Directive) and own.has(".reg") and own.scalar_type
            for name in own.declared_names
        } | {
            name: own.scalar_type[1]
            for own in (*function.params, *self.body)
            if isinstance(own, Directive) and own.has(".reg") and own.scalar_type and "<" not in own.tokens
            for name in own.declared_names
        }

    def register_bits(self, name: str) -> int | None:
        """None for a number, a variable or a predicate."""
        return self._bits.get(name) or self._bits.get(name.rstrip("0123456789") + "<")

    def _target(self, place: int) -> int | None:
        own = self.code.get(place)
        return self._labels.get(own.operands[0][0]) if own and own.operation == "bra" else None

    def solve(
        self, transfer: Callable[[Instruction, dict[str, Fact]], Fact | None], join: Callable[[Fact, Fact], Fact]
    ) -> dict[str, Fact]:
        """A fact for each register that is written. `transfer` gets the facts so far, and returns None to wait."""
        facts: dict[str, Fact] = {}
        written = {name for instruction in self.code.values() for name in _outputs_of(instruction)}
        pending = list(reversed(self.code))
        while pending:
            instruction = self.code[pending.pop()]
            names = _outputs_of(instruction)
            inputs = [name for operand in instruction.operands[1:] for name in names_in(operand) if operand[0] != "["]
            if not names or (is_known(instruction) and any(name in written and name not in facts for name in inputs)):
                continue
            fact = transfer(instruction, facts)
            for name in names if fact is not None else ():
                assert fact is not None
                if (new := join(facts[name], fact) if name in facts else fact) != facts.get(name):
                    facts[name] = new
                    pending += self._readers[name]
        return facts

    def use_of(self, place: int, names: Sequence[str], by_caller: ResultUse) -> ResultUse:
        """Of the values that the instruction at `place` leaves in `names`."""
        ends = list(self._reached(names, _MOVES))
        returns = [end for end in ends if set(names_in(self.code[end].operands[0])) & set(self._returned)]
        own = [self.code[end] for end in ends if end not in returns]
        spans = [range(header, max(edges) + 1) for header, edges in self.loops.items() if header < place < max(edges)]
        branches = self._reached(names, None) if spans else ()
        return ResultUse(
            bool(own) or (bool(returns) and by_caller.is_used),
            all(end.operation == "setp" for end in own) and (not returns or by_caller.only_decides),
            any(self._decides(end, span) for end in branches for span in spans)
            or (bool(returns) and by_caller.is_polled),
        )

    def is_only_copied(self, names: Sequence[str]) -> bool:
        return all(self.code[end].operation == "st" for end in self._reached(names, _MOVES))

    def _reached(self, names: Sequence[str], through: Collection[str] | None) -> Iterator[int]:
        """Where the values end up, past the operations in `through`, or else past all that stay in registers."""
        pending = list(names)
        seen: set[int] = set()
        while pending:
            for place in set(self._readers[pending.pop()]) - seen:
                seen.add(place)
                own = self.code[place]
                is_passed = own.operation in through if through else all(operand[0] != "[" for operand in own.operands)
                is_mask = own.operation == "and" and own.operands[2][0][0] in "-0123456789"
                if (is_passed or is_mask) and results_of(own):
                    pending += results_of(own)
                elif own.operands:
                    yield place

    def _decides(self, branch: int, span: range) -> bool:
        if branch not in span or self._target(branch) is None:
            return False
        following = next((place for place in range(branch + 1, span.stop) if place in self.code), branch)
        targets = [self._target(place) for place in (branch, following)]
        return any(target is not None and (target not in span or target == span.start) for target in targets)
