"""One kernel's PTX: the entry, the functions that it may call, and where their code came from."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from warplab.backends.base import Kernel
from warplab.backends.staging import is_users, with_user_paths
from warplab.errors import Refusal
from warplab.rewrite.base import Location
from warplab.rewrite.ptx.debug_info import inlined_calls
from warplab.rewrite.ptx.parser import parse_module, parse_statements
from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Label, Module, Statement, symbol_of

_HEADER = (".version", ".target", ".address_size")
_DEBUG = (".file", ".loc", ".section")


class Program:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.is_ptx_file = kernel.source.path.suffix.lower() == ".ptx"
        self.module = parse_module(kernel.code, str(kernel.source.path) if self.is_ptx_file else "the compiler's PTX")
        self.entry = next(function for function in self.module.functions if function.name == kernel.name)
        self._files = {
            file.tokens[1]: with_user_paths(file.tokens[2].strip('"')) for file in self.module.directives(".file")
        }
        self.drop_unreachable_functions()

    @property
    def target(self) -> int:
        return int("".join(filter(str.isdigit, self.module.directives(".target")[0].tokens[1])))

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
            for function in self.module.functions:
                for old in (i for i in function.instructions if i.operation in ("shfl", "vote")):
                    if ".sync" not in old.opcode:
                        raise self.refusal(function, old, f"has no `.sync`, which sm_{target} demands")
            items[items.index(self.module.directives(".target")[0])] = Directive((".target", f"sm_{target}"))
        own = self.module.directives(".version")[0]
        if tuple(map(int, own.tokens[1].split("."))) < version:
            items[items.index(own)] = Directive((".version", ".".join(map(str, version))))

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
        location = next(where for statement, where in self.located(function) if statement is instruction)
        return Refusal(f"{location or self.kernel.source.path}: `{instruction}` {cause}")

    def replace_special_registers(self, registers: Mapping[str, str], prologue: str) -> None:
        """Makes every function read `registers[name]` for the special register `name`, after running `prologue`."""
        vectors = {symbol_of(name) for name in registers}
        for function in self.module.functions:
            readers = [i for i in function.instructions if any(symbol_of(token) in vectors for token in i.tokens)]
            for reader in readers:
                if vectors.intersection(reader.tokens) - registers.keys():
                    raise self.refusal(function, reader, "reads a special register as a whole vector")
            if readers:
                function.body = [_substitute(statement, registers) for statement in function.body or []]
                insert_at_start(function, parse_statements(prologue))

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


def insert_at_start(function: Function, statements: list[Statement], limit: int | None = None) -> None:
    """After the function's own declarations, which end at `limit` at the latest."""
    body = function.body or []
    start = next((index for index, statement in enumerate(body) if not isinstance(statement, Directive)), len(body))
    start = start if limit is None else min(start, limit)
    function.body = [*body[:start], *statements, *body[start:]]


def _is_debug(statement: Statement) -> bool:
    return isinstance(statement, Directive) and statement.name in _DEBUG


def _substitute(statement: Statement, registers: Mapping[str, str]) -> Statement:
    if not isinstance(statement, Instruction) or not any(token in registers for token in statement.tokens):
        return statement
    # Only a special register may be read by a 16-bit move.
    opcode = "cvt.u16.u32" if statement.opcode in ("mov.u16", "mov.s16", "mov.b16") else statement.opcode
    operands = tuple(tuple(registers.get(token, token) for token in operand) for operand in statement.operands)
    return replace(statement, opcode=opcode, operands=operands)
