"""Reads a kernel's parameters from its text, for where there is no time to compile it. In doubt it finds nothing."""

import re

_QUALIFIERS = {"const", "volatile", "__restrict__", "__restrict", "__grid_constant__", "register"}
_MAX_ALIASES = 8


def without_comments(code: str) -> str:
    return re.sub(r"//[^\n]*|/\*.*?\*/", " ", code, flags=re.DOTALL)


def declared_parameters(code: str, kernel: str) -> list[tuple[str, str]] | None:
    """The type and the name of each. An array's type ends in a star."""
    name = kernel.partition("<")[0].rpartition("::")[2]
    headers = set(re.findall(rf"\b{re.escape(name)}\s*\(([^()#]*)\)\s*\{{", without_comments(code)))
    if len(headers) != 1:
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
