"""Bounds the addresses that a kernel's accesses can have in given launches, for all of its threads at once.

It runs the kernel on intervals, and takes both ways at each branch that they do not decide. Loops are followed turn by
turn until a budget is spent; from then on, a register that a turn changes may hold anything.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import reduce

from warplab.backends.base import Launch
from warplab.rewrite.ptx.dataflow import Dataflow, inputs_of, names_in
from warplab.rewrite.ptx.evaluate import common_scalars, has_plain_ids, launch_sizes
from warplab.rewrite.ptx.intervals import (
    EITHER,
    Base,
    Interval,
    Value,
    as_number,
    as_truth,
    exactly,
    hull,
    narrowed,
    parts_of,
    result,
)
from warplab.rewrite.ptx.opcodes import written_by
from warplab.rewrite.ptx.origins import integer_in, split_address
from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Label, Tokens

_State = dict[str, Interval]

# Instructions; about half a second.
_MAX_WORK = 60_000
# A loop that may end in so many turns running is taken to depend on data.
_MAX_OPEN_TURNS = 16
_UNSIGNED = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "le": "gt", "gt": "le"}
_JUMPS = ("bra", "ret", "exit")


def extents(
    entry: Function, flow: Dataflow, launches: Sequence[Launch], symbols: Collection[str], wanted: Mapping[int, str]
) -> dict[int, Value]:
    """What each `wanted` register holds before the instruction at its place, unless no thread gets there.

    `symbols` are the variables and the pointer parameters.
    """
    # The names in such a range are not told apart from those of an outer scope.
    declared = (own for own in flow.body if isinstance(own, Directive) and own.has(".reg") and "<" in own.tokens)
    ranges = [name.partition("#")[0] for own in declared for name in own.declared_names]
    is_plain = len(set(ranges)) == len(ranges) and not any(own.operation == "brx" for own in flow.code.values())
    if not is_plain or not all(map(has_plain_ids, launches)):
        return dict.fromkeys(wanted)
    return _Walk(entry, flow, launches, symbols, wanted).run()


def _special_registers(launch: Launch) -> _State:
    known = {
        name: exactly(size) for name, size in launch_sizes(launch.geometry, launch.kernel.language == "opencl").items()
    }
    ids = {f"%{name[2:]}": Interval(0, own.high - 1) for name, own in known.items() if name.startswith("%n")}
    return known | ids | {"%laneid": Interval(0, 31)}


def _joined(first: _State, second: _State) -> _State:
    pairs = ((name, own if own is second.get(name) else hull(own, second.get(name))) for name, own in first.items())
    return {name: value for name, value in pairs if value}


def _comparison(instruction: Instruction) -> str | None:
    operation, types = parts_of(instruction.opcode)
    word = operation.removeprefix("setp.")
    if instruction.operation != "setp" or not types or len(instruction.operands[0]) > 1:
        return None
    return word if word in _OPPOSITE else None if types[0].is_signed else _UNSIGNED.get(word)


class _Walk:
    def __init__(
        self,
        entry: Function,
        flow: Dataflow,
        launches: Sequence[Launch],
        symbols: Collection[str],
        wanted: Mapping[int, str],
    ) -> None:
        self._flow, self._wanted = flow, wanted
        parameters = [param.declared_names[0] for param in entry.params]
        self._scalars = {parameters[index]: data for index, data in common_scalars(launches).items()}
        self._pointers = set(symbols) & set(parameters)
        self._start = reduce(_joined, map(_special_registers, launches))
        self._start |= {name: Interval(0, 0, Base(name)) for name in symbols if name not in parameters}
        self._labels = {own.name: place for place, own in enumerate(flow.body) if isinstance(own, Label)}
        self._written = {place: written_by(own) for place, own in flow.code.items()}
        needed = {*wanted.values(), *(name for own in flow.code.values() for name in names_in(own.guard))}
        size = 0
        while size != (size := len(needed)):
            for place, own in reversed(flow.code.items()):
                needed.update(inputs_of(own) if needed.intersection(self._written[place]) else ())
        self._matters = {place for place, names in self._written.items() if needed.intersection(names)}
        self._found: dict[int, Value] = {}
        # By the place at which they have their turn, and that at which they start.
        self._pending: dict[tuple[int, int], _State] = {}
        self._last_turns: dict[int, _State] = {}
        self._open_turns: Counter[int] = Counter()
        self._work = 0

    def run(self) -> dict[int, Value]:
        self._pending[0, 0] = dict(self._start)
        while self._pending:
            turn, start = key = min(self._pending)
            state = self._pending.pop(key)
            if turn == start:
                self._open_turns[start] = 0
            if turn == start or self._is_new_turn(start, state):
                self._run_block(start, state)
        return self._found

    def _is_new_turn(self, header: int, state: _State) -> bool:
        last = self._last_turns.get(header)
        if last is not None and (both := _joined(last, state)) == last:
            return False
        if last is not None and (self._work > _MAX_WORK or self._open_turns[header] > _MAX_OPEN_TURNS):
            state.clear()
            state.update({name: own for name, own in both.items() if own == last[name]})
        self._last_turns[header] = dict(state)
        return True

    def _go(self, source: int, target: int, state: _State | None) -> None:
        """A loop's next turn waits until all ways through this one have been taken."""
        if state is not None:
            key = (max(self._flow.loops[target]) if target < source else target, target)
            self._pending[key] = _joined(self._pending[key], state) if key in self._pending else state

    def _run_block(self, start: int, state: _State) -> None:
        self._work += 1 + len(state) // 8
        for place in range(start, len(self._flow.body)):
            own = self._flow.body[place]
            if isinstance(own, Label) and place > start:
                return self._go(place, place, state)
            if not isinstance(own, Instruction):
                continue
            if place in self._wanted:
                value = state.get(self._wanted[place])
                self._found[place] = hull(self._found.get(place, value), value)
            if own.operation in _JUMPS:
                if own.operation == "bra":
                    target = self._labels[own.operands[0][0]]
                    self._open_turns[target] += target < place and _truth(own.guard, state) == EITHER
                    self._go(place, target, self._given(own.guard, True, start, place, state))
                return self._go(place, place + 1, self._given(own.guard, False, start, place, state))
            if place in self._matters:
                self._execute(own, self._written[place], state)
        return None

    def _execute(self, instruction: Instruction, names: list[str], state: _State) -> None:
        self._work += 1
        guard = _truth(instruction.guard, state)
        # Not several results, nor a vector's lane.
        is_plain = list(instruction.operands[0]) == names
        value = self._result(instruction, state) if is_plain else None
        for name in names if guard.high else ():
            if new := value if guard.low else hull(value, state.get(name)):
                state[name] = new
            else:
                state.pop(name, None)

    def _result(self, instruction: Instruction, state: _State) -> Value:
        operation, types = parts_of(instruction.opcode)
        if operation == "ld.param" and types:
            name, offset = split_address(instruction.operands[1])
            data = self._scalars.get(name, b"")[offset:][: types[0].bits // 8] if offset is not None else b""
            if 8 * len(data) == types[0].bits and (offset or 0) >= 0:
                return exactly(int.from_bytes(data, "little", signed=types[0].is_signed))
            return Interval(0, 0, Base(name)) if name in self._pointers and (offset, types[0].bits) == (0, 64) else None
        operands = [_read(operand, state) for operand in instruction.operands[1:]]
        if comparison := _comparison(instruction):
            numbers = [as_number(own, types[0]) for own in operands]
            return Interval(
                int(not narrowed(_OPPOSITE[comparison], *numbers)), int(bool(narrowed(comparison, *numbers)))
            )
        if instruction.opcode in ("and.pred", "or.pred"):
            choose, (first, second) = min if operation == "and.pred" else max, map(as_truth, operands)
            return Interval(choose(first.low, second.low), choose(first.high, second.high))
        return result(instruction.opcode, operands)

    def _given(self, guard: Tokens, truth: bool, start: int, place: int, state: _State) -> _State | None:
        """The state of the threads for which the guard of the jump at `place` is `truth`; None if there are none."""
        known = _truth(guard, state)
        if not known.low <= truth <= known.high:
            return None
        own = dict(state)
        return own if known != EITHER or self._assume(guard, truth, range(start, place), place, own) else None

    def _assume(self, predicate: Tokens, truth: bool, before: range, end: int, state: _State) -> bool:
        """Narrows the registers that the predicate, as last set in `before`, compares. False if it cannot be so."""
        truth ^= predicate[0] == "!"
        place = next((own for own in reversed(before) if predicate[-1] in self._written.get(own, ())), None)
        if place is None or (setter := self._flow.code[place]).guard:
            return True
        if setter.opcode == ("and.pred" if truth else "or.pred"):
            return all(self._assume(own, truth, range(before.start, place), end, state) for own in setter.operands[1:])
        comparison = _comparison(setter)
        changed = {name for own in range(place, end) for name in self._written.get(own, ())}
        if comparison is None or changed.intersection(inputs_of(setter)):
            return True
        operands, kind = setter.operands[1:], parts_of(setter.opcode)[1][0]
        values = [_read(operand, state) for operand in operands]
        numbers = narrowed(comparison if truth else _OPPOSITE[comparison], *(as_number(own, kind) for own in values))
        for operand, old, new in zip(operands, values, numbers or (), strict=False):
            if names_in(operand) == list(operand) and "." not in operand[0] and not (old and old.base):
                state[operand[0]] = new
        return numbers is not None


def _truth(guard: Tokens, state: _State) -> Interval:
    return as_truth(_read(guard, state)) if guard else exactly(1)


def _read(operand: Tokens, state: _State) -> Value:
    if operand[0] == "!":
        value = as_truth(state.get(operand[-1]))
        return Interval(1 - value.high, 1 - value.low)
    if len(operand) == 1 and operand[0] in state:
        return state[operand[0]]
    return None if (number := integer_in(operand)) is None else exactly(number)
