"""Reads a kernel's parameters from its text, for where there is no time to compile it. In doubt it finds nothing."""

import re
from itertools import pairwise

_QUALIFIERS = {"const", "volatile", "__restrict__", "__restrict", "__grid_constant__", "register"}
_KEYWORDS = {"bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"}
_MAX_ALIASES = 8


def split_mangled(name: str) -> tuple[str, str | None]:
    """`scan<float, 256>` and `float*, int` for the mangled name of that kernel. A plain name has no parameter list."""
    if not name.startswith("_Z"):
        return name, None
    from warplab.backends.mangling import demangle

    text = demangle(name).removeprefix("void ").replace("(anonymous namespace)::", "")
    depth = 0
    for index in reversed(range(len(text))):
        depth += {")": 1, "(": -1}.get(text[index], 0)
        if depth == 0 and text[index] == "(":
            return text[:index], text[index + 1 : -1]
    return text, None


def without_comments(code: str) -> str:
    return re.sub(r"//[^\n]*|/\*.*?\*/", " ", code, flags=re.DOTALL)


def declared_parameters(code: str, kernel: str) -> list[tuple[str, str]] | None:
    """The type and the name of each. An array's type ends in a star."""
    name = kernel.partition("<")[0].rpartition("::")[2]
    # Compiling a regular expression for this would take a tenth of what a first launch may cost.
    headers = set()
    for before, after in pairwise(without_comments(code).split("(")):
        parameter_list, _, rest = after.partition(")")
        start = before.rstrip().removesuffix(name)
        if start != before.rstrip() and not f"_{start[-1:] or ' '}".isidentifier() and rest.lstrip().startswith("{"):
            headers.add(parameter_list)
    if len(headers) != 1 or "#" in min(headers):
        return None
    parameters = []
    for declaration in split_outside_brackets(headers.pop()):
        declarator, bracket, _ = declaration.partition("[")
        *c_type, parameter = declarator.replace("*", " * ").split()
        if not c_type or not parameter.isidentifier():
            return None
        parameters.append((" ".join(c_type + ["*"] * len(bracket)), parameter))
    return parameters


def split_outside_brackets(text: str) -> list[str]:
    parts: list[str] = []
    for piece in text.split(","):
        if parts and parts[-1].count("<") + parts[-1].count("(") > parts[-1].count(">") + parts[-1].count(")"):
            parts[-1] += "," + piece
        else:
            parts.append(piece)
    return [part.strip() for part in parts if part.strip() not in ("", "void")]


def plain_type(c_type: str, code: str, options: list[str]) -> str:
    """Without qualifiers and needless words, and with a name that has just one definition replaced by that."""
    for _ in range(_MAX_ALIASES):
        words = c_type.replace("cuda::std::", "").replace("std::", "").split()
        words = [word for word in words if word not in _QUALIFIERS]
        if "long" in words or "short" in words:
            words = sorted((word for word in words if word not in ("int", "signed")), key=lambda w: w != "unsigned")
        c_type = " ".join(words)
        if set(words) <= _KEYWORDS:
            break
        meanings = _definitions(c_type, code, options)
        if len(meanings) != 1:
            break
        c_type = meanings.pop()
    return c_type


def _definitions(name: str, code: str, options: list[str]) -> set[str]:
    given = {option.partition("=")[2] for option in options if option.replace(" ", "").startswith(f"-D{name}=")}
    if not name.isidentifier() or not any(word in code for word in ("typedef", "using", "define")):
        return given
    found = re.findall(
        r"\btypedef\s+([\w\s:*]+?)\s*\b(\w+)\s*;|\busing\s+(\w+)\s*=([^;]+);|#\s*define[ \t]+(\w+)[ \t]+([^\n]+)",
        without_comments(code),
    )
    pairs = (pair for a, b, c, d, e, f in found for pair in ((b, a), (c, d), (e, f)))
    return given | {meaning.strip() for alias, meaning in pairs if alias == name}
