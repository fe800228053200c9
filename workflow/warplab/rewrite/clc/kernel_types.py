"""Finds the types that a kernel declares, and that must leave it along with its variables."""

from collections.abc import Iterator, Sequence

from clang.cindex import Cursor, CursorKind

from warplab.rewrite.clc.program import Program

_TYPES = (CursorKind.STRUCT_DECL, CursorKind.UNION_DECL, CursorKind.ENUM_DECL, CursorKind.TYPEDEF_DECL)


def statements_needed(program: Program, local_variables: Sequence[Cursor], constants: Sequence[Cursor]) -> list[range]:
    """In their order. Refuses a variable that needs more of the kernel than types and other constants."""
    statements = list(_type_statements(program))
    needed: set[range] = set()
    # The sizes of a __local array are written as numbers.
    pending = [(own, part) for own in local_variables for part in own.get_children() if part.kind.is_reference()]
    pending += [(own, own) for own in constants]
    while pending:
        variable, cursor = pending.pop()
        for used in (inner.referenced for inner in cursor.walk_preorder()):
            if not program.is_in_kernel_body(used) or used in constants:
                continue
            place = program.index_at(used.location)
            statement, tokens = next(((own, tokens) for own, tokens in statements if place in tokens), (None, None))
            if tokens is None or _hides_another(program, used):
                cause = (
                    f"cannot move '{variable.spelling}' out of the kernel, as it uses the kernel's '{used.spelling}'"
                )
                raise program.refusal(program.index_at(variable.location), cause)
            if tokens not in needed:
                needed.add(tokens)
                pending.append((variable, statement))
    return sorted(needed, key=lambda tokens: tokens.start)


def names_in(program: Program, statements: Sequence[range]) -> set[str]:
    moved = (own for own, tokens in _type_statements(program) if tokens in statements)
    kinds = (*_TYPES, CursorKind.ENUM_CONSTANT_DECL)
    return {inner.spelling for own in moved for inner in own.walk_preorder() if inner.kind in kinds}


def _type_statements(program: Program) -> Iterator[tuple[Cursor, range]]:
    body = next(child for child in program.entry.cursor.get_children() if child.kind == CursorKind.COMPOUND_STMT)
    for statement in body.get_children():
        if statement.kind == CursorKind.DECL_STMT and all(own.kind in _TYPES for own in statement.get_children()):
            first = program.first_token(statement)
            yield statement, range(first, program.document.find(";", first) + 1)


def _hides_another(program: Program, declaration: Cursor) -> bool:
    is_named = declaration.kind != CursorKind.FIELD_DECL
    return is_named and any(own.spelling == declaration.spelling for own in program.declarations)
