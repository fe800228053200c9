"""One kernel's OpenCL C: its tokens, its syntax tree, and the functions that it may call."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate

from clang.cindex import Cursor, CursorKind, SourceLocation

from warplab.backends.base import Kernel
from warplab.errors import Refusal
from warplab.rewrite.clc.document import Document
from warplab.rewrite.clc.parser import MAIN, parse
from warplab.rewrite.clc.preprocess import MacroQuery, Token, preprocess

SPACE_CASTS = ("to_global", "to_local", "to_private")
_KERNEL_WORDS = {"kernel", "__kernel", "kernel_exec", "__kernel_exec"}
_REINTERPRETATION = re.compile(r"as_((?:u?(?:char|short|int|long)|half|float|double)(?:2|3|4|8|16)?)")


@dataclass(frozen=True)
class Function:
    """A definition or a prototype. The numbers are indices of tokens."""

    cursor: Cursor
    first: int
    name_index: int
    close_paren: int
    open_brace: int | None
    last: int

    @property
    def name(self) -> str:
        return self.cursor.spelling

    @property
    def body(self) -> range:
        return range(self.open_brace or self.last, self.last)


def _shown(token: Token) -> str:
    """Pragmas are hidden from libclang, so that a loop starts at its keyword, unless they change a struct."""
    if token.text.startswith("#pragma pack"):
        return f'_Pragma("{token.text.removeprefix("#pragma ")}")'
    return "" if token.is_pragma else token.text


class Program:
    def __init__(self, kernel: Kernel, is_nvidia: bool, query_macros: MacroQuery) -> None:
        self.kernel = kernel
        self.document = Document(preprocess(kernel, query_macros))
        # Definitions that go before the user's code.
        self.preamble: list[str] = []
        self._extended: set[int] = set()
        words = [_shown(token) for token in self.document.tokens]
        self._spell_out_reinterpretations(words)
        self._offsets = [0, *accumulate(len(word) + 1 for word in words)]
        # How many round brackets are open before each token.
        self._depths = [0, *accumulate((word == "(") - (word == ")") for word in self.document.words)]
        self._refuse_other_languages()
        self._unit, error = parse(" ".join(words), kernel.source.options, is_nvidia)
        if error:
            raise self.refusal(self.index_at(error.location), f"cannot parse this: {error.spelling}")
        self.declarations = [
            c for c in self._unit.cursor.get_children() if c.location.file and c.location.file.name == MAIN
        ]
        functions = [self._function(cursor) for cursor in self.declarations if cursor.kind == CursorKind.FUNCTION_DECL]
        entries = [function for function in functions if function.name == kernel.name and function.open_brace]
        if not entries:
            raise Refusal(f"{kernel.source.path}: the OpenCL editor finds no kernel '{kernel.name}'")
        self.entry = entries[0]
        self.helpers = self._keep_reachable(functions)

    def _refuse_other_languages(self) -> None:
        """Their calls are not all by name, and edits would miss the code that those reach."""
        source, words = self.kernel.source, self.document.words
        if any(option.upper().startswith("-CL-STD=CLC++") for option in source.options):
            raise Refusal(f"{source.path}: the OpenCL editor cannot edit C++ for OpenCL")
        for index, word in enumerate(words):
            if word == "^" and words[index - 1] in ("(", ",", "="):
                raise self.refusal(index, "cannot edit a block (`^`)")

    def _spell_out_reinterpretations(self, words: list[str]) -> None:
        """Within a macro's argument, as of `as_int(p[i])`, libclang gives everything the macro's own place."""
        for index, word in enumerate(words[:-1]):
            if words[index + 1] == "(" and (match := _REINTERPRETATION.fullmatch(word)):
                with suppress(IndexError):
                    words[self.document.closing(index + 1)] = f", {match[1]})"
                    words[index] = "__builtin_astype"

    def is_in_kernel_body(self, declaration: Cursor | None) -> bool:
        if declaration is None or declaration.location.file is None or declaration.location.file.name != MAIN:
            return False
        return self.index_at(declaration.location) in self.entry.body

    def index_at(self, location: SourceLocation) -> int:
        return min(bisect_right(self._offsets, location.offset) - 1, len(self.document.tokens) - 1)

    def first_token(self, cursor: Cursor) -> int:
        index = self.index_at(cursor.extent.start)
        return self.tokens_of(cursor).start if self.document.words[index - 2] in SPACE_CASTS else index

    def tokens_of(self, cursor: Cursor) -> range:
        """libclang ends `(float4)(x)`, and all that ends with it, before the last bracket.

        It starts `to_global(p)`, and all that starts with it, after the first.
        """
        extent = cursor.extent
        start, stop = self.index_at(extent.start), self.index_at(extent.end) + 1
        while self._depths[stop] < self._depths[start] and self.document.words[start - 2] in SPACE_CASTS:
            start -= 2
        while self._depths[stop] > self._depths[start] and self.document.words[stop : stop + 1] == [")"]:
            stop += 1
        return range(start, stop)

    def cursor_at(self, index: int) -> Cursor:
        location = SourceLocation.from_offset(self._unit, self._unit.get_file(MAIN), self._offsets[index])
        return Cursor.from_location(self._unit, location)

    def refusal(self, index: int, cause: str) -> Refusal:
        return Refusal(f"{self.document.tokens[index].location}: the OpenCL editor {cause}")

    def _function(self, cursor: Cursor) -> Function:
        document = self.document
        name_index = self.index_at(cursor.location)
        if document.words[name_index + 1] != "(":
            raise self.refusal(name_index, f"cannot edit '{cursor.spelling}', whose name is in brackets or a typedef")
        first = min(name_index, self.first_token(cursor))
        while first and document.words[first - 1] not in (";", "}") and not document.tokens[first - 1].is_pragma:
            first -= 1
        close_paren = document.closing(name_index + 1)
        if not cursor.is_definition():
            return Function(cursor, first, name_index, close_paren, None, document.find(";", close_paren + 1))
        open_brace = document.find("{", close_paren + 1)
        return Function(cursor, first, name_index, close_paren, open_brace, document.closing(open_brace))

    def _keep_reachable(self, functions: list[Function]) -> list[Function]:
        """Deletes the functions that the kernel never calls, which edits would leave with stale calls."""
        defined = {function.name for function in functions if function.open_brace}
        reached: set[str] = set()
        pending = [self.entry]
        while pending:
            called = {self.document.words[index] for index in self.calls(pending.pop(), defined)} - reached
            reached |= called
            pending += [function for function in functions if function.name in called]
        helpers = []
        for function in functions:
            if function.name in reached and function is not self.entry:
                helpers.append(function)
            elif function.name in defined and function is not self.entry:
                self.document.delete(range(function.first, function.last + 1))
        return helpers

    @property
    def definitions(self) -> list[Function]:
        return [*(helper for helper in self.helpers if helper.open_brace), self.entry]

    def distinct_name(self, function: Function) -> str:
        """Overloads are told apart by their parameters."""
        is_overload = function is not self.entry and sum(own.name == function.name for own in self.definitions) > 1
        return function.cursor.displayname.replace("__private ", "") if is_overload else function.name

    def calls(self, function: Function, names: Collection[str]) -> Iterator[int]:
        """The tokens in the body that call one of `names`. OpenCL C has no function pointers, so that is all calls."""
        words = self.document.words
        for index in function.body:
            if words[index] in names:
                is_bracketed = words[index - 1] == "(" and words[index + 1 : index + 3] == [")", "("]
                if is_bracketed and self.cursor_at(index).referenced.kind == CursorKind.FUNCTION_DECL:
                    raise self.refusal(index, f"cannot edit a call of '{words[index]}' by a name in brackets")
                if words[index + 1] == "(":
                    yield index

    def all_calls(self, names: Collection[str]) -> list[int]:
        return [index for function in self.definitions for index in self.calls(function, names)]

    def built_in_calls(self, names: Collection[str]) -> list[int]:
        """Code for an older standard may have its own function of such a name, as `get_local_linear_id`."""
        return self.all_calls(set(names) - {helper.name for helper in self.helpers})

    def reaching(self, built_ins: Collection[str]) -> set[str]:
        """These names, and those of the functions that may come to call one of them."""
        names = set(built_ins) - {helper.name for helper in self.helpers}
        while more := {own.name for own in self.definitions if any(self.calls(own, names))} - names:
            names |= more
        return names

    def redirect_calls(self, names: Mapping[str, str]) -> None:
        """Makes calls of built-in functions go to others."""
        for index in self.built_in_calls(names):
            self.document.replace(index, names[self.document.words[index]])

    def parameter_ranges(self, function: Function) -> list[range]:
        words, ranges = self.document.words, []
        start = index = function.name_index + 2
        while index <= function.close_paren:
            if words[index] == "," or index == function.close_paren:
                ranges.append(range(start, index))
                start = index + 1
            index = self.document.closing(index) + 1 if words[index] in ("(", "[") else index + 1
        return ranges[: len(list(function.cursor.get_arguments()))]

    def append_parameter(self, function: Function, declaration: str) -> None:
        has_parameters = bool(self.parameter_ranges(function)) or function.name_index in self._extended
        if not has_parameters:
            self.document.delete(range(function.name_index + 2, function.close_paren))
        self.document.insert_before(function.close_paren, ", " * has_parameters + declaration)
        self._extended.add(function.name_index)

    def hand_to_helpers(self, c_type: str, name: str) -> None:
        """Gives every helper function a last parameter, which each call fills from the caller's own `name`."""
        for helper in self.helpers:
            self.make_ordinary(helper)
            self.append_parameter(helper, f"{c_type} {name}")
        for index in self.all_calls({helper.name for helper in self.helpers}):
            close = self.document.closing(index + 1)
            self.document.insert_before(close, ", " * (close > index + 2) + name)

    def replace_returns(self, label: str) -> None:
        """Makes the kernel go to `label` wherever it would return."""
        document = self.document
        for index in self.entry.body:
            if document.words[index] == "return":
                # `return f();` is allowed where f returns nothing.
                document.replace(index, "{")
                document.replace(document.find(";", index), f"; goto {label}; }}")

    def make_ordinary(self, function: Function) -> None:
        """Turns a kernel into a function that takes any parameter and is inlined where it is called."""
        if _KERNEL_WORDS.intersection(self.document.words[function.first : function.name_index]):
            if function is not self.entry:
                self._refuse_kernel_variables(function)
            self.document.delete(range(function.first, function.name_index))
            self.document.delete(range(function.close_paren + 1, function.open_brace or function.last))
            self.document.replace(function.first, "__attribute__((always_inline)) void")

    def _refuse_kernel_variables(self, function: Function) -> None:
        for cursor in function.cursor.walk_preorder():
            own_type = cursor.type.get_canonical().spelling.rpartition("*")[2]
            if cursor.kind == CursorKind.VAR_DECL and (space := re.search(r"\b__(local|constant)\b", own_type)):
                cause = f"cannot edit a call of the kernel '{function.name}', which declares a {space[0]} variable"
                raise self.refusal(self.index_at(cursor.location), cause)

    def finish(self) -> Kernel:
        """Its defines and headers are in the text now."""
        source = replace(self.kernel.source, defines=(), include_dirs=(), preludes=())
        return Kernel("\n".join([*self.preamble, str(self.document)]), self.kernel.name, source)
