"""One kernel's PTX: the entry, the functions that it may call, and where their code came from."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from warplab.backends.base import Kernel
from warplab.backends.staging import is_users, with_user_paths
from warplab.errors import Refusal
from warplab.rewrite.base import Location
from warplab.rewrite.ptx.debug_info import inlined_calls
from warplab.rewrite.ptx.opcodes import SPECIAL_REGISTER, is_known
from warplab.rewrite.ptx.parser import parse_module, parse_statements
from warplab.rewrite.ptx.scopes import separate_names, undeclared_registers
from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Label, Module, Statement, symbol_of

_HEADER = (".version", ".target", ".address_size")
_DEBUG = (".file", ".loc", ".section")
# With any other, such as `.blocksareclusters`, a launch's grid and block may not be what its threads see.
_ATTRIBUTES = re.compile(
    r"\.((max|req)ntid|maxnreg|(min|max)nctapersm|reqnctapercluster|explicitcluster|maxclusterrank|pragma)"
)
# Where the dynamic shared memory of a kernel with no other begins. Swizzled tiles count on it without saying so.
_SWIZZLE_ALIGNMENT = 1024
_SWIZZLES = re.compile(r"wgmma|tcgen05|tensormap|cp\..*\.tensor")


class Program:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.is_ptx_file = kernel.source.path.suffix.lower() == ".ptx"
        self.module = parse_module(kernel.code, str(kernel.source.path) if self.is_ptx_file else "the compiler's PTX")
        self.entry = next(function for function in self.module.functions if function.name == kernel.name)
        self._files = {
            file.tokens[1]: with_user_paths(file.tokens[2].strip('"')) for file in self.module.directives(".file")
        }
        for attribute in self.entry.attributes:
            if not _ATTRIBUTES.fullmatch(attribute.name):
                raise Refusal(f"{kernel.source.path}: the PTX editor does not know what `{attribute}` does to a launch")
        self.drop_unreachable_functions()
        separate_names(self.module)
        self._state_shared_alignment()

    @property
    def target(self) -> int:
        return target_number(self.module.directives(".target")[0])

    @property
    def instructions(self) -> Iterator[tuple[Function, Instruction]]:
        return ((function, own) for function in self.module.functions for own in function.instructions)

    def first_unknown(self) -> tuple[Function, Instruction, str] | None:
        """With the name of an instruction or a special register that is newer than the editor."""
        variables = {name for item in self.module.items if isinstance(item, Directive) for name in item.declared_names}
        for function in self.module.functions:
            unknown = {n for n in undeclared_registers(function) - variables if not SPECIAL_REGISTER.fullmatch(n)}
            for instruction in function.instructions:
                if not is_known(instruction):
                    return function, instruction, instruction.operation
                if unknown and (names := unknown.intersection(map(symbol_of, instruction.tokens))):
                    return function, instruction, min(names)
        return None

    def _state_shared_alignment(self) -> None:
        """An edit may put shared variables of its own, or of another kernel, before the dynamic memory."""
        if not any(_SWIZZLES.match(instruction.opcode) for _, instruction in self.instructions):
            return
        used = {token for _, instruction in self.instructions for token in instruction.tokens}
        statements = [*self.module.items, *(own for function in self.module.functions for own in function.body or [])]
        shared = [s for s in statements if isinstance(s, Directive) and s.has(".shared") and used & {*s.declared_names}]
        if all(own.has(".extern") for own in shared):
            for own in shared:
                aligned = f".extern .shared .align {_SWIZZLE_ALIGNMENT} .b8 {own.declared_names[0]}[];"
                self.module.items[self.module.items.index(own)] = parse_module(aligned).items[0]

    def drop_unreachable_functions(self) -> None:
        defined = {function.name: function for function in self.module.functions}
        # A function named by a variable's initializer may be called through a pointer.
        variables = [item for item in self.module.items if isinstance(item, Directive) and item.name not in _DEBUG]
        pending = [self.entry.name, *(token for variable in variables for token in variable.tokens)]
        reached = set()
        while pending:
            name = pending.pop()
            if name in defined and name not in reached:
                reached.add(name)
                for statement in defined[name].body or []:
                    pending += statement.tokens if isinstance(statement, Instruction | Directive) else ()
        unreached = defined.keys() - reached

        def is_stale_prototype(function: Function) -> bool:
            return function.name == self.entry.name and function is not self.entry

        self.module.items = [
            item
            for item in self.module.items
            if isinstance(item, Directive) or not (item.name in unreached or is_stale_prototype(item))
        ]

    def located(self, function: Function) -> Iterator[tuple[Statement, Location | None]]:
        """Each statement with the source line that it stands under; for a PTX file, with its own line."""
        location = None
        for statement in function.body or []:
            if self.is_ptx_file and isinstance(statement, Instruction):
                location = Location(str(self.kernel.source.path), statement.line)
            elif not self.is_ptx_file and isinstance(statement, Directive) and statement.name == ".loc":
                file, line, column = statement.tokens[1:4]
                # Line 0 is code of no line; column 0 is a function's prologue, but OpenCL's compiler gives no columns.
                column = "1" if self.kernel.is_binary else column
                location = Location(self._files[file], int(line)) if "0" not in (line, column) else None
            yield statement, location

    def users_lines(self, function: Function) -> list[Location | None]:
        """For each statement, a line in the user's own files: inlined library code takes that of its call."""
        users = {self._files[file.tokens[1]] for file in self.module.directives(".file") if is_users(file.tokens[2])}
        labels = {own.name: place for place, own in enumerate(function.body or []) if isinstance(own, Label)}
        calls: dict[int, Location] = {}
        for start, end, file, line in self._inlined_calls:
            if {start, end} <= labels.keys() and (path := self._files.get(str(file))) in users:
                calls |= dict.fromkeys(range(labels[start], labels[end]), Location(str(path), line))
        lines: list[Location | None] = []
        for place, (_, location) in enumerate(self.located(function)):
            is_own = location is not None and (self.is_ptx_file or location.file in users)
            lines.append(location if is_own else calls.get(place) or (lines[-1] if lines else None))
        return lines

    @cached_property
    def _inlined_calls(self) -> list[tuple[str, str, int, int]]:
        return inlined_calls(self.module)

    def raise_target(self, target: int, version: tuple[int, int]) -> None:
        """Lets inserted code use the instructions of this compute capability (times ten) and version of PTX."""
        items = self.module.items
        if self.target < target:
            self.refuse_warp_functions_without_masks(f"sm_{target}")
            old = self.module.directives(".target")[0]
            items[items.index(old)] = Directive((".target", f"sm_{target}", *old.tokens[2:]))
        own = self.module.directives(".version")[0]
        if tuple(map(int, own.tokens[1].split("."))) < version:
            items[items.index(own)] = Directive((".version", ".".join(map(str, version))))

    def refuse_warp_functions_without_masks(self, demander: str) -> None:
        for function, instruction in self.instructions:
            if instruction.operation in ("shfl", "vote") and ".sync" not in instruction.opcode:
                raise self.refusal(function, instruction, f"has no `.sync`, which {demander} demands")

    def fit_block(self, threads: int) -> None:
        """Keeps the registers of an edited kernel to what such a block may have, unless it has a limit already."""
        if not any(attribute.name in (".maxntid", ".reqntid", ".maxnreg") for attribute in self.entry.attributes):
            self.entry.attributes.append(Directive((".maxntid", str(threads))))

    def add_function(self, function: Function) -> None:
        """At the end, with a prototype before every other function."""
        function.head = tuple(word for word in function.head if word not in (".visible", ".weak"))
        self.module.items.insert(len(header(self.module)), replace(function, params=list(function.params), body=None))
        self.module.items.append(function)

    def refusal(self, function: Function, instruction: Instruction, cause: str) -> Refusal:
        """At the user's line, if the instruction was inlined from a library."""
        place = next(place for place, statement in enumerate(function.body or []) if statement is instruction)
        location = self.users_lines(function)[place] or list(self.located(function))[place][1]
        return Refusal(f"{location or self.kernel.source.path}: `{instruction}` {cause}")

    def replace_special_registers(self, registers: Mapping[str, str], prologue: str) -> None:
        """Makes every function read `registers[name]` for the special register `name`, after running `prologue`."""
        vectors = {symbol_of(name) for name in registers}
        registers = _with_other_spellings(registers)
        for function in self.module.functions:
            readers = [i for i in function.instructions if any(symbol_of(token) in vectors for token in i.tokens)]
            for reader in readers:
                if reader.opcode.endswith("16") and any(f"{token}.x" in registers for token in reader.tokens):
                    raise self.refusal(function, reader, "reads a special register as a whole vector of 16 bits")
            if readers:
                function.body = [_substitute(statement, registers) for statement in function.body or []]
                insert_at_start(function, parse_statements(prologue))

    def bind_dynamic_bytes(self, nbytes: int) -> None:
        register = "%warplab_dynamic_bytes"
        prologue = f".reg .b32 {register}; mov.u32 {register}, {nbytes};"
        self.replace_special_registers({"%dynamic_smem_size": register}, prologue)

    def declare(self, text: str) -> None:
        """Adds module-level declarations before everything that could use them."""
        self.module.items[len(header(self.module)) : len(header(self.module))] = parse_module(text).items

    def without_debug_info(self) -> Module:
        """Debug sections describe the code as it was, and name functions that are gone."""
        items: list[Directive | Function] = []
        for item in self.module.items:
            if isinstance(item, Function):
                items.append(replace(item, body=item.body and [s for s in item.body if not _is_debug(s)]))
            elif item.name == ".target":
                items.append(Directive(tuple(" ".join(item.tokens).replace(" , debug", "").split())))
            elif not _is_debug(item):
                items.append(item)
        return Module(items)


def header(module: Module) -> list[Directive]:
    return [directive for name in _HEADER for directive in module.directives(name)]


def target_number(target: Directive) -> int:
    """The compute capability times ten, of `sm_90a` or `compute_90` too."""
    return int("".join(filter(str.isdigit, target.tokens[1])))


def insert_at_start(function: Function, statements: list[Statement], limit: int | None = None) -> None:
    """After the function's own declarations, which end at `limit` at the latest."""
    body = function.body or []
    start = next((index for index, statement in enumerate(body) if not isinstance(statement, Directive)), len(body))
    start = start if limit is None else min(start, limit)
    function.body = [*body[:start], *statements, *body[start:]]


def _is_debug(statement: Statement) -> bool:
    return isinstance(statement, Directive) and statement.name in _DEBUG


def _with_other_spellings(registers: Mapping[str, str]) -> dict[str, str]:
    """A vector's lanes also go by the names of colours, and it may be read as a whole."""
    spellings = dict(registers)
    for vector in {symbol_of(name) for name in registers if "." in name}:
        lanes = [registers[f"{vector}.{axis}"] for axis in "xyz"]
        spellings |= {f"{vector}.{colour}": lane for colour, lane in zip("rgb", lanes, strict=True)}
        spellings[vector] = f"{{ {' , '.join(lanes)} , 0 }}"
    return spellings


def _substitute(statement: Statement, registers: Mapping[str, str]) -> Statement:
    if not isinstance(statement, Instruction) or not any(token in registers for token in statement.tokens):
        return statement
    # Only a special register may be read by a 16-bit move.
    opcode = "cvt.u16.u32" if statement.opcode in ("mov.u16", "mov.s16", "mov.b16") else statement.opcode
    operands = tuple(tuple(new for old in own for new in registers.get(old, old).split()) for own in statement.operands)
    return replace(statement, opcode=opcode, operands=operands)
