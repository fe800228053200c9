"""Guesses what macros and constants stand for, with no preprocessor. That is enough to choose hints."""

import re
from collections.abc import Iterator
from itertools import takewhile

from warplab.rewrite.cxx.text import Definition, Text, tokenize
from warplab.rewrite.ranges import Range, evaluate
from warplab.workload.model import Source

_MACRO = re.compile(r"#\s*define\s+(\w+)(\([^)]*\))?(.*)", re.DOTALL)
# How many words may stand between `const` and the equals sign.
_DECLARATION_WORDS = 5


def _words(text: str) -> list[str]:
    return [token[0] for token in tokenize(text.replace("\\\n", " "))]


def macro_tokens(text: Text) -> dict[str, int]:
    """How many tokens each macro expands to, not counting its arguments."""
    sizes: dict[str, int] = {}
    for macro in filter(None, map(_MACRO.fullmatch, text.words)):
        sizes[macro[1]] = sum(sizes.get(word, 1) for word in _words(macro[3]))
    return sizes


def named_numbers(text: Text, source: Source, kernel: Definition) -> dict[str, Range]:
    """Macros, `const` integers outside functions, and the kernel's template arguments."""
    spelled = [(name, _words(value)) for name, value in source.defines]
    # The source's own value for such a macro is a default, under `#ifndef`.
    spelled += [(name, value) for name, value in _declared(text) if name not in dict(source.defines)]
    spelled += _template_arguments(text, source.kernel, kernel)
    numbers: dict[str, Range] = {}
    # A macro may use one that is defined after it.
    for name, value in spelled * 2:
        numbers[name] = evaluate(value, numbers)
    return {name: value for name, value in numbers.items() if value.constant is not None}


def _declared(text: Text) -> Iterator[tuple[str, list[str]]]:
    words, depth = text.words, 0
    for index, word in enumerate(words):
        depth += word == "{" and (depth > 0 or words[index - 1] == ")")
        depth -= word == "}" and depth > 0
        if (macro := _MACRO.fullmatch(word)) and not macro[2]:
            yield macro[1], _words(macro[3])
        elif (
            word == "=" and not depth and {"const", "constexpr"} & {*words[max(index - _DECLARATION_WORDS, 0) : index]}
        ):
            rest = (words[later] for later in range(index + 1, len(words)))
            yield words[index - 1], list(takewhile(lambda own: own not in (";", "{"), rest))


def _template_arguments(text: Text, name: str, kernel: Definition) -> Iterator[tuple[str, list[str]]]:
    head = " ".join(text.words[kernel.head.start : kernel.head.stop])
    if template := re.search(r"\btemplate < ([^<>]*) >", head):
        arguments = name.partition("<")[2].rpartition(">")[0].split(",")
        for declared, argument in zip(template[1].split(","), arguments, strict=False):
            yield "".join(declared.partition("=")[0].split()[-1:]), _words(argument)
