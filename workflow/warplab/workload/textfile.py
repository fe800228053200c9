"""Reads text and YAML however an editor saved it."""

import codecs
import re
from pathlib import Path
from typing import Any

import yaml

from warplab.errors import BadInput

MAX_YAML_BYTES = 1 << 20
MAX_SOURCE_BYTES = 16 << 20
MAX_YAML_DEPTH = 32
# Aliases can make a small file unfold into billions of values.
MAX_YAML_VALUES = 200_000

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CODE_SUFFIXES = (".cu", ".cuh", ".cl", ".ptx", ".h", ".hpp")
# By a part of PyYAML's message.
_REMEDIES = {
    "'\\t'": "YAML takes spaces, not tabs",
    "'`'": "take out the ``` lines",
    "another document": "take out this `---`",
    "expected ':'": "a line before this one may lack a colon, or the space after it",
    "unknown escape character": "write a path with `/`, or in single quotes",
}


def read_text(path: Path, max_bytes: int = MAX_SOURCE_BYTES) -> str:
    """The file's text, with `\\n` line ends and no byte order mark."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise BadInput(f"{path}: larger than the limit of {max_bytes >> 20} MiB")
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
    if "\0" in text:
        raise BadInput(f"{path}: not a text file (it holds NUL bytes); save it as UTF-8")
    if path.suffix.lower() in _CODE_SUFFIXES and "\xa0" in text:
        # Code pasted from a web page or a PDF is indented with no-break spaces. Those in strings stay.
        text = re.sub(r'("(?:\\.|[^"\\\r\n])*")|\xa0', lambda match: match[1] or " ", text)
    # A trailing Ctrl-Z is the end-of-file mark of some Windows tools.
    return re.sub(r"\r\n?", "\n", text).removesuffix("\x1a")


class _Loader(yaml.SafeLoader):
    """Leaves every plain word but null, true and false as text, and reads only unambiguous numbers.

    YAML 1.1 would read a param `on` as true, `010` as 8 and `1:30` as 90. `0x10` and `1e6` stay text too: they
    are integers in an expression, and must reach a compiler as they were written.
    """


_Loader.yaml_implicit_resolvers = {}
for _tag, _pattern in (
    ("null", r"~|null|Null|NULL|"),
    ("bool", r"true|True|TRUE|false|False|FALSE"),
    ("int", r"[-+]?(0|[1-9][0-9_]*)"),
    ("float", r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE]-\d+|\.(inf|Inf|INF))|\.(nan|NaN|NAN)"),
    ("merge", r"<<"),
):
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)
# PyYAML computes its NaN, and gets one with the sign bit set.
_Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: float(re.sub(r"\.(?=[iInN])", "", node.value)))


def read_yaml(path: Path) -> dict[str, Any]:
    """The file's top-level mapping; empty for an empty file."""
    # Text pasted from a web page or a PDF brings no-break spaces.
    text = re.sub("[\xa0\u202f]", " ", read_text(path, MAX_YAML_BYTES))
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return {}
        _check_tree(path, root)
        document = loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        remedy = next((f"; {text}" for sign, text in _REMEDIES.items() if sign in str(error.problem)), "")
        raise BadInput(f"{path}{line}: not valid YAML: {error.problem}{remedy}") from None
    except (yaml.YAMLError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise BadInput(f"{path}: not valid YAML: {error}") from None
    except RecursionError:
        raise BadInput(f"{path}: nested deeper than the limit of {MAX_YAML_DEPTH} levels") from None
    if not isinstance(document, dict):
        raise BadInput(f"{path}: expected `key: value` lines at the top level")
    return document


def _why_split(key: str) -> str | None:
    """YAML reads any word between commas in braces as a key with no value, which `defines` would take silently."""
    if key.count("(") < key.count(")"):
        return "put an expression with a comma in quotes"
    if re.fullmatch(r"\d+", key):
        return "a comma ends a number, so write `0.5` and `1000`"
    return "write `key: value`, with a colon and a space" if re.match(r"\w+\s*(=|:[^:])", key) else None


def _check_tree(path: Path, root: yaml.Node) -> None:
    pending = [(root, 1)]
    for _ in range(MAX_YAML_VALUES):
        if not pending:
            return
        node, depth = pending.pop()
        if depth > MAX_YAML_DEPTH:
            raise BadInput(f"{path}: nested deeper than the limit of {MAX_YAML_DEPTH} levels")
        if isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if node.flow_style and value.value == "" and (cause := _why_split(str(key.value))):
                    raise BadInput(f"{path}:{key.start_mark.line + 1}: '{key.value}' stands alone in braces; {cause}")
                if isinstance(key, yaml.ScalarNode) and key.value in seen:
                    raise BadInput(f"{path}:{key.start_mark.line + 1}: the key '{key.value}' is given twice")
                seen.add(str(key.value))
                pending.append((value, depth + 1))
    raise BadInput(f"{path}: more than the limit of {MAX_YAML_VALUES} values")
