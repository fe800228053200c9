"""Preprocesses OpenCL C as the device's compiler would, into tokens that know their line in the user's files."""

import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import pcpp

from warplab.backends.base import Kernel
from warplab.errors import Refusal
from warplab.rewrite.base import Location
from warplab.rewrite.clc.lexer import PRAGMA_BEGIN, PRAGMA_END, Lexer
from warplab.workload.includes import with_includes
from warplab.workload.textfile import read_text

# Given names and compiler options, returns those that the device's compiler predefines, with their values.
MacroQuery = Callable[[Sequence[str], tuple[str, ...]], Mapping[str, str]]

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)((?:\\\n|[^\n])*)", re.MULTILINE)
_IDENTIFIER = re.compile(r"\b[A-Za-z_]\w*")
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


class Token(NamedTuple):
    """A whole pragma is one token."""

    text: str
    location: Location

    @property
    def is_pragma(self) -> bool:
        return self.text.startswith("#pragma")


def preprocess(kernel: Kernel, query_macros: MacroQuery) -> list[Token]:
    source = replace(kernel.source, include_dirs=(*kernel.source.include_dirs, *_pyopencl_headers()))
    files = with_includes(source) if source.preludes or "include" in kernel.code else [source.path]
    preprocessor = _Preprocessor({str(path.absolute()): str(path) for path in files})
    for folder in [source.path.parent, *source.include_dirs]:
        preprocessor.add_path(str(folder.absolute()))
    names = _names_in_conditions([kernel.code, *map(read_text, files[1:])], dict(source.defines))
    for name, value in [*(query_macros(names, source.options) if names else {}).items(), *source.defines]:
        preprocessor.define(f"{name} {value}")
    tokens: list[Token] = []
    for path, text in [*((prelude, read_text(prelude)) for prelude in source.preludes), (source.path, kernel.code)]:
        preprocessor.parse(_plain_line_ends(text), str(path.absolute()))
        tokens += preprocessor.tokens()
    return list(_fold_pragma_operators(tokens))


def _pyopencl_headers() -> list[Path]:
    """PyOpenCL adds this folder to every build, for `pyopencl-complex.h` and its like."""
    package = find_spec("pyopencl")
    return [Path(package.origin).parent / "cl"] if package and package.origin else []


def _plain_line_ends(text: str) -> str:
    """pcpp counts a form feed and its like as line ends, and compilers do not."""
    return re.sub("[\f\v\x1c-\x1e\x85\u2028\u2029]", " ", text)


def _names_in_conditions(texts: Sequence[str], defines: Mapping[str, str]) -> list[str]:
    """The macros that can decide an `#if`. Only these need the device's values: its compiler expands the others."""
    names: set[str] = set()
    bodies = {name: set(_IDENTIFIER.findall(value)) for name, value in defines.items()}
    for text in texts:
        for directive, rest in _DIRECTIVE.findall(_COMMENT.sub(" ", text)):
            words = _IDENTIFIER.findall(rest)
            if directive in ("if", "ifdef", "ifndef", "elif"):
                names.update(words)
            elif directive == "define" and words:
                bodies.setdefault(words[0], set()).update(words[1:])
    while indirect := {word for name in names for word in bodies.get(name, ())} - names:
        names |= indirect
    return sorted(names - {"defined", "__VA_ARGS__", "__LINE__", "__FILE__"} - defines.keys())


class _Preprocessor(pcpp.Preprocessor):
    def __init__(self, shown_names: Mapping[str, str]) -> None:
        super().__init__(Lexer())
        self._shown_names = {str(Path(path).resolve()): shown for path, shown in shown_names.items()}
        self._shown_cache: dict[str, str] = {}
        self.rewrite_paths: list[Any] = []
        # pcpp's guess at include guards skips files that are meant to be included twice.
        self.auto_pragma_once_enabled = False
        self.undef("__PCPP__")

    def tokens(self) -> Iterator[Token]:
        pragma: list[str] | None = None
        while token := self.token():
            if token.type in self.t_WS or token.type in self.t_COMMENT:
                continue
            location = self._location(token.source, token.lineno)
            text = "".join(chr(byte) if byte < 128 else f"\\{byte:03o}" for byte in token.value.encode())
            if token.type == PRAGMA_BEGIN:
                pragma = ["#pragma"]
            elif pragma is None:
                yield Token(text, location)
            elif token.type == PRAGMA_END:
                yield Token(" ".join(pragma), location)
                pragma = None
            else:
                pragma.append(text)

    def _location(self, file: str, line: int) -> Location:
        if file not in self._shown_cache:
            self._shown_cache[file] = self._shown_names.get(str(Path(file).resolve()), file)
        return Location(self._shown_cache[file], line)

    def on_file_open(self, is_system_include: bool, includepath: str) -> io.StringIO:
        if not Path(includepath).is_file():
            raise FileNotFoundError(includepath)
        return io.StringIO(_plain_line_ends(read_text(Path(includepath))))

    def on_error(self, file: str, line: int, msg: str) -> None:
        raise Refusal(f"{self._location(file, line)}: the OpenCL editor cannot preprocess this: {msg}")

    def on_unknown_macro_function_in_expr(self, ident: str) -> None:
        self.on_error(self.lastdirective.source, self.lastdirective.lineno, f"'{ident}' in a condition")

    def on_directive_unknown(self, directive: Any, toks: Any, ifpassthru: bool, precedingtoks: Any) -> bool:
        if directive.value not in ("line", "warning") and not directive.value.isdigit():
            text = "".join(token.value for token in toks)
            self.on_error(directive.source, directive.lineno, f"#{directive.value} {text}")
        return True


def _fold_pragma_operators(tokens: list[Token]) -> Iterator[Token]:
    """`_Pragma("unroll")` becomes `#pragma unroll`."""
    index = 0
    while index < len(tokens):
        token = tokens[index]
        if token.text == "_Pragma" and index + 3 < len(tokens):
            token = token._replace(text="#pragma " + re.sub(r'\\(["\\])', r"\1", tokens[index + 2].text[1:-1]))
            index += 3
        yield token
        index += 1
