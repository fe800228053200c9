"""Merges several OpenCL kernels into one whose work-groups each run one of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from clang.cindex import Cursor, CursorKind, TypeKind

from warplab.backends.base import Kernel
from warplab.errors import Refusal
from warplab.rewrite.base import merged_name
from warplab.rewrite.clc import ids, kernel_types, whole_group
from warplab.rewrite.clc.program import Program
from warplab.rewrite.clc.spare import admit_spare_items
from warplab.rewrite.layout import THREADS_THAT_ALWAYS_FIT, BlockLayout, Share

MERGED_NAME = "warplab_fused"
_PRAGMA_RESETS = {"FP_CONTRACT": "#pragma OPENCL FP_CONTRACT DEFAULT", "#pragma pack": "#pragma pack()"}
_NAMED_TYPES = (CursorKind.STRUCT_DECL, CursorKind.UNION_DECL, CursorKind.ENUM_DECL, CursorKind.ENUM_CONSTANT_DECL)


@dataclass
class Call:
    """What the merged kernel needs in order to call one part."""

    prefix: str
    function: str = ""
    parameters: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    local_declarations: list[str] = field(default_factory=list)
    # Whether the work-items that it does not need must call it too.
    takes_spare_items: bool = False


def merge_programs(programs: Sequence[Program], layout: BlockLayout, exit_releases_barriers: bool) -> Kernel:
    calls, kernels = [], []
    for index, (program, share) in enumerate(zip(programs, layout.shares, strict=True)):
        _refuse_whole_group_calls(program, share, layout)
        calls.append(call := as_function(program, index))
        ids.redirect(program, call.prefix, ids.templates().virtual(call.prefix, share, layout.geometry))
        is_smaller = share.geometry.block_threads < layout.geometry.block_threads
        if is_smaller and whole_group.barrier_calls(program) and not exit_releases_barriers:
            admit_spare_items(program)
            program.preamble.append(ids.templates().votes())
            call.takes_spare_items = True
        kernels.append(replace(program.finish(), code=part_text(program)))
    requires_block = layout.geometry.block_threads > THREADS_THAT_ALWAYS_FIT
    # PoCL 3.0 miscompiles barriers in both arms of an if-else, and may then hang.
    has_barriers = any(map(whole_group.barrier_calls, programs))
    separated = has_barriers and not exit_releases_barriers
    return merged_kernel(kernels, ids.templates().merged_kernel(MERGED_NAME, calls, layout, requires_block, separated))


def part_text(program: Program) -> str:
    """What its pragmas have set must not reach the next part."""
    pragmas = [token.text for token in program.document.tokens if token.is_pragma]
    resets = [reset for mark, reset in _PRAGMA_RESETS.items() if any(mark in pragma for pragma in pragmas)]
    return "\n".join([program.finish().code, *resets, ""])


def merged_kernel(parts: Sequence[Kernel], entry: str) -> Kernel:
    if len({part.source.options for part in parts}) > 1:
        raise Refusal("options: the kernels have different compiler options, and one program can have only one set")
    code = "\n".join([*(part.code for part in parts), '#line 1 "fused"', entry])
    return replace(parts[0], code=code, name=MERGED_NAME)


def _refuse_whole_group_calls(program: Program, share: Share, layout: BlockLayout) -> None:
    words, own, merged = program.document.words, share.geometry, layout.geometry
    calls = whole_group.sub_group_calls(program) if own.block != merged.block else []
    if own.block_threads < merged.block_threads:
        calls += whole_group.collective_calls(program)
    for index in calls:
        shapes = ["x".join(map(str, geometry.block)) for geometry in (own, merged)]
        raise program.refusal(
            index,
            f"cannot keep `{words[index]}` to {shapes[0]} of the merged work-group's {shapes[1]} work-items; "
            "the kernels need work-groups of one shape",
        )


def as_function(program: Program, index: int) -> Call:
    """Turns the kernel into a function, with names that no other part has."""
    whole_group.refuse_fixed_places(program)
    part, prefix = Call(f"warplab{index}_"), merged_name(index, "")
    document, entry = program.document, program.entry
    variables = _kernel_scope_variables(program)
    constants = [variable for _, variable in variables if _address_space(variable) == "__constant"]
    types = kernel_types.statements_needed(program, [own for _, own in variables if own not in constants], constants)
    names = _prefix_names(program, prefix, {own.spelling for own in constants} | kernel_types.names_in(program, types))
    part.function = names[entry.name]
    for number, (tokens, cursor) in enumerate(
        zip(program.parameter_ranges(entry), entry.cursor.get_arguments(), strict=True)
    ):
        name_index = program.index_at(cursor.location) if cursor.spelling else tokens.stop
        name = f"{part.prefix}arg{number}"
        before, after = (
            document.text(range(tokens.start, name_index)),
            document.text(range(name_index + 1, tokens.stop)),
        )
        part.parameters.append(f"{before} {name} {after}".strip())
        part.arguments.append(name)
    moved = list(types)
    for statement, variable in variables:
        tokens = range(program.first_token(statement), document.find(";", program.first_token(statement)) + 1)
        if _address_space(variable) == "__local":
            _move_local_to_caller(program, part, variable, tokens, names)
        if variable == list(statement.get_children())[-1]:
            moved.append(tokens) if variable in constants else document.delete(tokens)
    for tokens in sorted(moved, key=lambda tokens: tokens.start):
        document.insert_before(entry.first, document.text(tokens))
        document.delete(tokens)
    program.make_ordinary(entry)
    return part


def _address_space(variable: Cursor) -> str | None:
    """Where the variable itself lives: for a pointer, that is what follows the last star."""
    spelling = variable.type.get_canonical().spelling.rpartition("*")[2]
    if "sampler_t" in spelling:
        return None
    return next((space for space in ("__local", "__constant") if re.search(rf"\b{space}\b", spelling)), None)


def _kernel_scope_variables(program: Program) -> list[tuple[Cursor, Cursor]]:
    """The variables that only a kernel may declare, each with its statement."""
    body = next(child for child in program.entry.cursor.get_children() if child.kind == CursorKind.COMPOUND_STMT)
    found = []
    for statement in body.get_children():
        declared = list(statement.get_children()) if statement.kind == CursorKind.DECL_STMT else []
        spaces = {_address_space(child) if child.kind == CursorKind.VAR_DECL else None for child in declared}
        if len(spaces) > 1:
            cause = "cannot move a __local or __constant variable that shares its statement with another declaration"
            raise program.refusal(program.first_token(statement), cause)
        found += [(statement, variable) for variable in declared if spaces != {None}]
    return found


def _prefix_names(program: Program, prefix: str, extra: set[str]) -> dict[str, str]:
    """Renames everything at file scope, as the other kernels may use the same names."""
    words = program.document.words
    own = set(extra)
    for declaration in program.declarations:
        if declaration.kind != CursorKind.FUNCTION_DECL:
            own |= {inner.spelling for inner in declaration.walk_preorder() if inner.kind in _NAMED_TYPES}
        # A prototype with no definition declares something of the device's.
        if declaration.kind != CursorKind.FUNCTION_DECL or declaration.is_definition():
            own.add(declaration.spelling)
    names = {name: prefix + name for name in own if name.isidentifier()}
    for index, word in enumerate(words):
        if word in names and program.document.text([index]) == word and _names_own_declaration(program, index):
            program.document.replace(index, names[word])
    for function in program.definitions:
        for index in function.body:
            if words[index] in ("__func__", "__FUNCTION__"):
                program.document.replace(index, f'"{function.name}"')
    return names


def _names_own_declaration(program: Program, index: int) -> bool:
    """False for a member or an attribute."""
    words = program.document.words
    if words[index - 1] in (".", "->") or words[max(index - 3, 0) : index] == ["__attribute__", "(", "("]:
        return False
    cursor = program.cursor_at(index)
    return cursor.kind != CursorKind.FIELD_DECL or program.index_at(cursor.location) != index


def _move_local_to_caller(program: Program, part: Call, variable: Cursor, tokens: range, names: dict[str, str]) -> None:
    """The merged kernel declares the variable, and the part reaches it through a pointer of the same shape."""
    document = program.document
    element, sizes = variable.type, ""
    while element.kind == TypeKind.CONSTANTARRAY:
        element, sizes = element.element_type, f"{sizes}[{element.element_count}]"
    # The qualifiers of an array are printed with the array, not with its elements.
    element_text = variable.type.spelling.removesuffix(sizes)
    element_text = re.sub(r"\w+", lambda word: names.get(word[0], word[0]), element_text)
    attributes = [
        document.text(range(i, document.closing(i + 1) + 1)) for i in tokens if document.words[i] == "__attribute__"
    ]
    name = f"{part.prefix}local_{variable.spelling}"
    part.local_declarations.append(" ".join([element_text, name + sizes, *attributes]))
    part.arguments.append(f"&{name}")
    program.append_parameter(program.entry, f"{element_text} (*{name}){sizes}")
    for index in range(tokens.stop, program.entry.last):
        if document.words[index] == variable.spelling:
            target = program.cursor_at(index).referenced
            if target is not None and target == variable:
                document.replace(index, f"(*{name})")
