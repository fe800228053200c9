"""The regions that a PTX module can reach: its pointer parameters, its variables and those in its functions' frames."""

import math
import re
from typing import NamedTuple

from warplab.backends.mangling import demangle
from warplab.instrument.check.model import Region, Request, Space
from warplab.rewrite.ptx.dataflow import Dataflow
from warplab.rewrite.ptx.debug_info import Declared, declared_variables
from warplab.rewrite.ptx.origins import Origin, alignment_of, find_origins
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.syntax import Directive, Function, Statement, symbol_of
from warplab.workload.textfile import read_text

SPACES: dict[str, Space] = {"global": "global", "shared": "shared", "const": "constant", "local": "private"}
_NUMBER_TYPES = {"float": "f4", "double": "f8", "int": "i4", "unsigned": "u4", "uint32_t": "u4", "short": "i2"}


class Place(NamedTuple):
    """A region starts `offset_bytes` past a variable's address, or past the pointer in a parameter."""

    number: int
    region: Region
    symbol: str
    offset_bytes: int
    # As PTX calls it; None for a parameter.
    space: str | None
    alignment: int


class Regions:
    def __init__(self, program: Program, request: Request) -> None:
        self._request, self._entry = request, program.entry
        self._source = read_text(program.kernel.source.path)
        self._declared = declared_variables(program.module)
        self.parameters: dict[Origin, Place] = {}
        for index, (number, offset_bytes) in request.bindings.items():
            name, region = program.entry.params[index].declared_names[0], request.catalog.region_numbered(number)
            # A `__local` argument is aligned only as its parameter says.
            alignment = alignment_of(offset_bytes) if region.buffer else _alignment(program.entry.params[index], 1)
            self.parameters[Origin(name)] = Place(number, region, name, -offset_bytes, None, alignment)
        _hoist_variables(program)
        code = (instruction for function in program.module.functions for instruction in function.instructions)
        used = {symbol_of(token) for instruction in code for token in instruction.tokens}
        declarations = [item for item in program.module.items if isinstance(item, Directive) and _space(item)]
        for item in reversed(declarations):
            if used.intersection(item.declared_names):
                used.update(item.tokens)
        self._dynamic: Region | None = None
        self.variables = {
            Origin(name): self._place(item, name, "")
            for item in declarations
            for name in item.declared_names
            if name in used
        }

    def of(
        self, function: Function, flow: Dataflow, names_variables: bool
    ) -> tuple[dict[Origin, Place], dict[str, Place]]:
        """The places in its frame, and the place of each register that has only one."""
        frames: dict[Origin, Place] = {}
        for item in function.body or []:
            for name in item.declared_names if isinstance(item, Directive) and _space(item) == "local" else ():
                assert isinstance(item, Directive)
                whole = frames[Origin(name)] = self._place(item, name, function.name)
                for (symbol, offset), own in self._declared.items() if names_variables else ():
                    if symbol == name and own.nbytes:
                        region = _region(own, "private", own.nbytes, f"{name}+{offset}")
                        number = self._request.catalog.region(region)
                        frames[Origin(name, offset)] = whole._replace(number=number, region=region, offset_bytes=offset)
        parameters = self.parameters if function is self._entry else {}
        variables = {origin.symbol for origin in (*frames, *self.variables)}
        origins = find_origins(flow, {origin.symbol for origin in parameters}, variables, frames)
        places = parameters | self.variables | frames
        return frames, {name: places[origin] for name, origin in origins.items()}

    def _place(self, item: Directive, name: str, scope: str) -> Place:
        space = _space(item) or ""
        text = " ".join(item.tokens)
        head, _, initializer = text[text.index(f" {name} ") :].partition("=")
        sizes = re.findall(r"\[ (\d*) ?\]", head.partition(",")[0])
        lanes = re.search(r"\.v(\d)\b", text)
        element_bytes = (item.scalar_type or ("b", 8))[1] // 8 * (int(lanes[1]) if lanes else 1)
        nbytes = element_bytes * math.prod(int(size or initializer.count(",") + 1) for size in sizes)
        label = (
            "the thread's private memory" if name.startswith("__local_depot") else demangle(name).rpartition("::")[2]
        )
        guess = Declared(label, nbytes, element_bytes * (element_bytes > 1), "")
        if space == "shared" and (number_type := _shared_type(self._source, label)):
            guess = Declared(label, nbytes, int(number_type[1:]), number_type)
        region = _region(guess if scope else self._declared.get((name, 0), guess), SPACES[space], nbytes, name + scope)
        if item.has(".extern") and space == "shared":
            # Every such name is the same memory.
            region = self._dynamic = self._dynamic or _resized(region, self._request.dynamic_shared_bytes)
        return Place(self._request.catalog.region(region), region, name, 0, space, _alignment(item, element_bytes))


def _shared_type(source: str, name: str) -> str | None:
    """The debug information leaves out the shared variables of functions, so plain types are read from the source."""
    words = re.findall(rf"__shared__[^;]*?(\w+)\s+(?:\w+(?:\[[^;\]]*\])*\s*,\s*)*{re.escape(name)}\s*[\[,;]", source)
    return _NUMBER_TYPES.get(words[0]) if len(set(words)) == 1 else None


def _region(declared: Declared, space: Space, nbytes: int, scope: str) -> Region:
    return Region(declared.name, space, nbytes, declared.element_bytes, None, scope, declared.number_type)


def _resized(region: Region, nbytes: int) -> Region:
    return _region(Declared(region.name, nbytes, region.element_bytes, region.number_type), "shared", nbytes, "extern")


def _space(item: Directive) -> str | None:
    return next((space for space in SPACES if item.has(f".{space}")), None) if item.scalar_type else None


def _alignment(item: Directive, default: int) -> int:
    return int(item.tokens[item.tokens.index(".align") + 1]) if ".align" in item.tokens else default


def _hoist_variables(program: Program) -> None:
    """Copies of a function have to share its variables, and the kernel has to know where all of them are."""
    for function in program.module.functions:
        body = function.body or []
        function.body = [statement for statement in body if not _is_static(statement)]
        program.declare("\n".join(map(str, filter(_is_static, body))))


def _is_static(statement: Statement) -> bool:
    is_variable = isinstance(statement, Directive) and _space(statement) not in (None, "local")
    return is_variable and isinstance(statement, Directive) and not statement.has(".param")
