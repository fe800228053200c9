"""Finds what an OpenCL kernel may do through its pointer parameters."""

import re
from collections.abc import Collection, Iterator

from clang.cindex import Cursor, CursorKind, Type, TypeKind

from warplab.rewrite.clc.program import Program
from warplab.rewrite.facts import MemoryUse

_COMMUNICATION = {
    "barriers": r"(\w+_)?barrier",
    "fences": r"\w*mem_fence|atomic_work_item_fence",
    "atomics": r"(__|__c11_|__opencl_)?atom(ic)?_\w+",
    "volatile accesses": r"volatile|__volatile__",
    "work-group functions": r"\w*(work|sub)_group_(?!size)\w+|get_num_sub_groups|wait_group_events",
}
_OPAQUE = re.compile(r"asm|__asm|__asm__|enqueue_kernel|\w+_pipe|__builtin_astype")
_CASTS = (CursorKind.CSTYLE_CAST_EXPR, CursorKind.UNEXPOSED_EXPR)
_VARIABLES = (CursorKind.VAR_DECL, CursorKind.PARM_DECL, CursorKind.MEMBER_REF_EXPR)
ARRAYS = (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY)
_LOADED = "the kernel uses a pointer that it loads from memory or computes"


def memory_use(program: Program, pointers: Collection[int]) -> MemoryUse:
    paths = [path for function in program.definitions for path in _paths((function.cursor,))]
    text = program.document.words
    # A variable may be called `barrier` or `atom_type`.
    variables = {path[-1].spelling for path in paths if path[-1].kind in _VARIABLES}
    tokens = (i for function in program.definitions for i in range(function.first, function.last))
    words = {text[i] for i in tokens if text[i] not in variables or text[i + 1] == "("}
    # A typedef may hide these.
    types = {word for path in paths for word in re.findall(r"\w+", path[-1].type.get_canonical().spelling)}
    used = words | types
    communication = next(
        (name for name, own in _COMMUNICATION.items() if any(re.fullmatch(own, w) for w in used)), None
    )
    untracked = next((f"the kernel uses `{word}`" for word in sorted(words) if _OPAQUE.fullmatch(word)), None)
    if any(_makes_pointer(program, path) for path in paths):
        untracked = _LOADED
    keeps_const = not any(_drops_const(path) for path in paths)
    written = set()
    for index, parameter in enumerate(program.entry.cursor.get_arguments()):
        uses = [
            path for path in paths if path[-1].kind == CursorKind.DECL_REF_EXPR and path[-1].referenced == parameter
        ]
        if index in pointers and not (keeps_const and _is_const(parameter.type)) and not all(map(_only_loads, uses)):
            written.add(index)
    placement = "local memory" if "__local" in types else None
    return MemoryUse(frozenset(written), communication, untracked, placement)


def _paths(path: tuple[Cursor, ...]) -> Iterator[tuple[Cursor, ...]]:
    """Each cursor, after its three nearest ancestors."""
    pending = [path]
    while pending:
        path = pending.pop()
        yield path
        pending += [(*path[-3:], child) for child in path[-1].get_children()]


def _target(c_type: Type) -> str | None:
    """What a pointer or array points to, if that may be in a buffer. libclang shows `float a[]` as an array."""
    c_type = c_type.get_canonical()
    if c_type.kind != TypeKind.POINTER and c_type.kind not in ARRAYS:
        return None
    spelling: str = (c_type.get_pointee() if c_type.kind == TypeKind.POINTER else c_type).spelling
    own = spelling.rpartition("*")[2]
    return own if re.search(r"\b__(global|generic|constant)\b", own) else None


def _is_const(c_type: Type) -> bool:
    return bool(re.search(r"\b(const|__constant)\b", _target(c_type) or ""))


def _makes_pointer(program: Program, path: tuple[Cursor, ...]) -> bool:
    cursor = path[-1]
    if not cursor.kind.is_expression() or cursor.type.get_canonical().kind != TypeKind.POINTER:
        return False
    referenced = cursor.referenced
    if cursor.kind == CursorKind.DECL_REF_EXPR and referenced.kind == CursorKind.PARM_DECL:
        return False
    if _target(cursor.type) is None:
        return False
    if cursor.kind == CursorKind.DECL_REF_EXPR:
        return bool(referenced.semantic_parent.kind == CursorKind.TRANSLATION_UNIT)
    if cursor.kind == CursorKind.UNARY_OPERATOR:
        return program.document.words[program.first_token(cursor)] == "*"
    if cursor.kind in _CASTS:
        operand = [*cursor.get_children()][-1:]
        is_null = bool(operand) and operand[0].kind == CursorKind.INTEGER_LITERAL
        return not is_null and not any(o.type.get_canonical().kind in (TypeKind.POINTER, *ARRAYS) for o in operand)
    return cursor.kind in (CursorKind.ARRAY_SUBSCRIPT_EXPR, CursorKind.MEMBER_REF_EXPR)


def _drops_const(path: tuple[Cursor, ...]) -> bool:
    """C converts such a pointer with no cast too. Through its own address it can be read as any type."""
    if len(path) < 2 or not path[-1].kind.is_expression() or not _is_const(path[-1].type):
        return False
    parent = path[-2].type.get_canonical()
    if path[-2].kind == CursorKind.UNARY_OPERATOR and parent.kind == TypeKind.POINTER:
        return bool(parent.get_pointee().kind == TypeKind.POINTER)
    return path[-2].kind in _CASTS and not _is_const(parent)


def _only_loads(path: tuple[Cursor, ...]) -> bool:
    """Whether this use of a pointer is `pointer[i]`, which libclang wraps once more where it takes the value."""
    kinds = [cursor.kind for cursor in path[:-1]]
    wanted = [CursorKind.UNEXPOSED_EXPR, CursorKind.ARRAY_SUBSCRIPT_EXPR, CursorKind.UNEXPOSED_EXPR]
    # A vector's lane, `pointer[i].x`, is wrapped alike but ends later, and may be assigned to.
    is_value = kinds == wanted and path[0].extent == path[1].extent
    return is_value and path[1].type.get_canonical().kind not in ARRAYS
