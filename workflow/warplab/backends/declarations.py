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
        # Only a macro can change a keyword, as in `-Dfloat=double`, and the search for one is slow.
        if set(words) <= _KEYWORDS and not _given(c_type, options) and f"define {c_type} " not in code:
            break
        meanings = _definitions(c_type, code, options)
        if len(meanings) > 1 and c_type in _KEYWORDS:
            return ""
        if len(meanings) != 1:
            break
        c_type = meanings.pop()
    return c_type


def _given(name: str, options: list[str]) -> set[str]:
    """By `-D` or `--define-macro`, whose definition may be an option of its own."""
    words = " ".join(options).replace("--define-macro=", "-D").replace("--define-macro", "-D").replace("-D", "-D ")
    return {rest.partition(" -")[0].strip() for rest in " ".join(words.split()).split(f"-D {name}=")[1:]}


def _definitions(name: str, code: str, options: list[str]) -> set[str]:
    meanings = _given(name, options)
    if not name.isidentifier() or not any(word in code for word in ("typedef", "using", "define")):
        return meanings
    code = without_comments(code)
    for found in re.finditer(
        r"\btypedef\s+([\w\s:*]+?)\s*\b(\w+)\s*;|\busing\s+(\w+)\s*=([^;]+);|#\s*define[ \t]+(\w+)[ \t]+([^\n]+)",
        code,
    ):
        if name in found.group(2, 3, 5):
            meanings.add((found[1] or found[4] or found[6]).strip())
            is_conditional = code.count("#if", 0, found.start()) > code.count("#endif", 0, found.start())
            if is_conditional and (name in _KEYWORDS or "#include" in code):
                # It may be left out, and the name then means itself or what a header says.
                meanings.add(name)
    return meanings
