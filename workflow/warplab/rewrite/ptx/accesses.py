"""Follows a kernel's pointer parameters to the instructions that use them as addresses."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from warplab.rewrite.facts import MemoryUse
from warplab.rewrite.ptx.opcodes import BARRIERS, IMAGES, MASKED, WHOLE_WARP, call_parts, is_copy_to_shared, words_of
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Tokens, symbol_of, type_bits

# Where a value may come from: the index of a pointer parameter, or one of the three below.
_Origins = frozenset[int | str]
_NUMBER, _LOADED, _VARIABLE = "number", "loaded", "variable"
# A register or parameter, with the name of its function.
_Place = tuple[str, str]

_COPIES = {"mov", "cvta", "selp"}
_OFFSETS = {"add", "sub", "and", "or", "xor"}
_READS = {"ld", "ldu", "prefetch", "prefetchu", "ldmatrix"}
_OWN_SPACES = {"shared", "local", "const", "param"}
_HARMLESS_CALLS = {"vprintf", "__assertfail"}
_COMMUNICATION = {
    "barriers": BARRIERS | {"mbarrier", "griddepcontrol"},
    "fences": {"membar", "fence"},
    "atomics": {"atom", "red", "sured", "multimem", "relaxed", "acquire", "release"},
    "volatile accesses": {"volatile", "mmio", "cv"},
    "warp functions": MASKED | WHOLE_WARP | {"activemask", "wgmma", "tcgen05", "setmaxnreg"},
}
_PLAIN_LOAD = re.compile(r"ld\.global(?:\.nc)?((?:\.v\d)?\.[busf]\d+)")
# They reach memory through a descriptor, or through an address that stands for several.
_INDIRECT = re.compile(r"cp\..*\.tensor|multimem")
# Unlike a return, `exit` would end the work of every thread that one thread stands for, and all would share its stack.
_FOR_ONE_THREAD = ("exit", "alloca")
_PLACES = re.compile(r"%(n?warpid|lane\w+|n?smid|\w*cluster\w*|gridid|envreg\d+)")


class PointerFlow:
    """It takes no notice of the order of instructions, so a register has every origin that it ever gets.

    `numbers` are the parameters that the source declares as numbers. Any other may hold a pointer.
    """

    def __init__(self, program: Program, pointers: Collection[int], numbers: Collection[int]) -> None:
        self._program = program
        self._functions = {function.name: function for function in program.module.functions}
        declarations = [
            *program.module.items,
            *(s for function in self._functions.values() for s in function.body or []),
        ]
        variables = [d for d in declarations if isinstance(d, Directive) and not d.has(".reg", ".param")]
        self._has_clusters = any("cluster" in attribute.name for attribute in program.entry.attributes)
        self._variables = {name for variable in variables for name in variable.declared_names}
        self._origins: dict[_Place, _Origins] = defaultdict(frozenset)
        for index, param in enumerate(program.entry.params):
            self._origins[program.entry.name, param.declared_names[0]] = frozenset(
                [index if index in pointers else _NUMBER if index in numbers else _LOADED]
            )
        self._opaque_call: str | None = None
        self._code = [(name, i) for name, function in self._functions.items() for i in self._with_calls_as_moves(name)]
        while sum(self._propagate(name, instruction) for name, instruction in self._code):
            pass

    def memory_use(self) -> MemoryUse:
        if unknown := self._program.first_unknown():
            name = f"`{unknown[2]}`, which the PTX editor does not know"
            return MemoryUse(
                frozenset(range(len(self._program.entry.params))), name, f"the kernel uses {name}", name, True
            )
        written: set[int | str] = set()
        untracked = self._opaque_call
        words: set[str] = set()
        for function, instruction in self._code:
            words.update(words_of(instruction))
            if _INDIRECT.match(instruction.opcode):
                untracked = untracked or f"`{instruction.opcode}` reaches memory that no pointer names"
            for origins in self._addresses(function, instruction):
                if not origins or origins & {_NUMBER, _LOADED}:
                    untracked = untracked or "the kernel uses a pointer that it loads from memory or computes"
                if instruction.operation not in _READS and not is_copy_to_shared(instruction):
                    written |= origins
        communication = next((name for name, own in _COMMUNICATION.items() if own & words), None)
        tokens = (symbol_of(token) for _, instruction in self._code for token in instruction.tokens)
        placement = "shared memory" if "shared" in words else next(filter(_PLACES.fullmatch, tokens), None)
        placement = placement or next((f"`{word}`" for word in _FOR_ONE_THREAD if word in words), None)
        placement = placement or ("clusters" if self._has_clusters else None)
        parameters = frozenset(i for i in written if isinstance(i, int))
        return MemoryUse(parameters, communication, untracked, placement, _VARIABLE in written)

    def parameters_read(self) -> set[int]:
        loads = ((name, i) for name, i in self._code if i.operation in (*_READS, "atom", "red", "cp"))
        origins = (origin for name, load in loads for own in self._addresses(name, load) for origin in own)
        return {origin for origin in origins if isinstance(origin, int)}

    def mark_read_only(self, parameters: Collection[int]) -> set[Instruction]:
        """Sends the loads through these by the non-coherent cache, which frees the assembler to move them."""
        marked = set()
        for name, function in self._functions.items():
            body = function.body or []
            for index, load in enumerate(body):
                if isinstance(load, Instruction) and (plain := _PLAIN_LOAD.fullmatch(load.opcode)):
                    origins = frozenset().union(*self._addresses(name, load))
                    if origins and origins.issubset(parameters):
                        body[index] = load = replace(load, opcode=f"ld.global.nc{plain[1]}")
                        marked.add(load)
        return marked

    def _with_calls_as_moves(self, name: str) -> Iterator[Instruction]:
        """Every call has parameters of the same names, so each gets the number of its call."""
        function = self._functions[name]
        numbered: dict[str, str] = {}
        for number, statement in enumerate(function.body or []):
            if isinstance(statement, Directive) and statement.has(".param"):
                numbered |= {own: f"{own}#{number}" for own in statement.declared_names}
            elif isinstance(statement, Instruction):
                operands = tuple(tuple(numbered.get(t, t) for t in operand) for operand in statement.operands)
                instruction = replace(statement, operands=operands)
                yield from self._call(instruction) if instruction.operation == "call" else [instruction]

    def _call(self, call: Instruction) -> Iterator[Instruction]:
        results, name, arguments = call_parts(call)
        callee = self._functions.get(name)
        if callee is None:
            if name not in _HARMLESS_CALLS:
                self._opaque_call = "the kernel calls a function whose code is not known"
            yield Instruction("mov", (tuple(results), ("0",)))
            return
        for param, argument in zip(callee.params, arguments, strict=False):
            yield Instruction("mov", ((f"{name}@{param.declared_names[0]}",), (argument,)))
        yield Instruction("mov", (tuple(results), tuple(f"{name}@{own}" for own in _results(callee))))

    def _place(self, function: str, token: str) -> _Place:
        owner, _, name = symbol_of(token).rpartition("@")
        return owner or function, name

    def _of(self, function: str, operand: Tokens) -> _Origins:
        """In an address such as `[base+4]`, the number is an offset."""
        origins: set[int | str] = set()
        for token in operand[: operand.index("+")] if "+" in operand else operand:
            if token in self._variables:
                origins.add(_VARIABLE)
            elif token[0].isdigit() or re.fullmatch(r"%\w+\.[xyz]", token) or _PLACES.fullmatch(token):
                origins.add(_NUMBER)
            origins |= self._origins.get(self._place(function, token), frozenset())
        return frozenset(origins)

    def _propagate(self, function: str, instruction: Instruction) -> bool:
        """Whether anything was new."""
        words = words_of(instruction)
        if len(instruction.operands) < 2 or (instruction.operands[0][:1] == ("[",) and "param" not in words):
            return False
        target, *operands = instruction.operands
        sources = [self._of(function, operand) for operand in operands]
        every: _Origins = frozenset().union(*sources)
        is_wide = (type_bits(instruction.opcode) or ("b", 64))[1] >= 64 and not instruction.opcode.endswith("f64")
        if instruction.operation in _COPIES and "{" not in (*target, *operands[0]):
            origins = frozenset().union(*sources[:2])
        elif "param" in words:
            origins = every if is_wide else (every - {_LOADED}) | {_NUMBER}
        elif any(operand[0] == "[" for operand in operands):
            origins = frozenset([_LOADED if is_wide else _NUMBER])
        elif instruction.operation == "sub" and _NUMBER not in sources[1] and sources[1] - {_LOADED}:
            # The distance between two pointers.
            origins = every | {_NUMBER}
        elif instruction.operation in _OFFSETS:
            origins = every if all(_NUMBER in source for source in sources) else every - {_NUMBER}
        elif instruction.operation == "mad":
            origins = sources[2] | (every - {_NUMBER, _LOADED})
        else:
            # Scaling makes an index of a loaded number.
            origins = (every - {_LOADED}) | {_NUMBER}
        places = [self._place(function, token) for token in target if re.match(r"[A-Za-z_$%]", token)]
        news = [place for place in places if not origins <= self._origins[place]]
        for place in news:
            self._origins[place] |= origins
        return bool(news)

    def _addresses(self, function: str, instruction: Instruction) -> list[_Origins]:
        """Those that may be in global memory."""
        words = set(words_of(instruction))
        if instruction.operation in IMAGES or ("global" not in words and words & _OWN_SPACES):
            return []
        operands = instruction.operands[1:2] if is_copy_to_shared(instruction) else instruction.operands
        return [
            self._of(function, operand) for operand in operands if "[" in operand and instruction.operation != "mov"
        ]


def _results(function: Function) -> list[str]:
    return [token for token in function.head if re.match(r"[A-Za-z_$%]", token)]
