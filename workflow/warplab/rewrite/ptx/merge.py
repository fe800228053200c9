"""Merges several kernels' PTX into one kernel whose blocks each run one of them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from warplab.backends.templates import load_template
from warplab.rewrite.base import merged_name
from warplab.rewrite.layout import THREADS_THAT_ALWAYS_FIT, BlockLayout, Share
from warplab.rewrite.ptx.parser import parse_statements
from warplab.rewrite.ptx.program import Program, header
from warplab.rewrite.ptx.syntax import Brace, Directive, Function, Instruction, Label, Module, rename, rename_in
from warplab.workload.model import Geometry

MERGED_NAME = "warplab_fused"
_UNMERGEABLE_REGISTERS = {
    "%envreg": "belongs to a grid-wide sync, which cannot span two kernels",
    "%cluster": "uses thread block clusters",
    "%nclusterid": "uses thread block clusters",
    "%is_explicit_cluster": "uses thread block clusters",
    "%dynamic_smem_size": "reads the size of shared memory, which merging changes",
    "%total_smem_size": "reads the size of shared memory, which merging changes",
}


def merge_programs(programs: Sequence[Program], layout: BlockLayout) -> Module:
    template: Any = load_template(Path(__file__).parent / "ids.ptx.jinja").module
    merged = Function((".visible", ".entry"), MERGED_NAME, [], [], [])
    assert merged.body is not None
    items: list[Directive | Function] = []
    modules = []
    for index, (program, share) in enumerate(zip(programs, layout.shares, strict=True)):
        _refuse_unmergeable(program)
        program.replace_special_registers(
            _virtual_registers(share, layout.geometry), template.ids(share, layout.geometry)
        )
        modules.append(_prefixed(program.without_debug_info(), index))
        for item in modules[-1].items:
            if isinstance(item, Function) and item.name == merged_name(index, program.entry.name):
                next_part = f"$warplab_after_part{index}"
                merged.params += item.params
                merged.body += parse_statements(template.dispatch(share, layout.geometry, next_part))
                merged.body += [Brace("{"), *(item.body or []), Brace("}"), Instruction("ret"), Label(next_part)]
            elif item not in header(modules[-1]) and item not in items:
                items.append(item)
    merged.body.append(Instruction("ret"))
    if layout.geometry.block_threads > THREADS_THAT_ALWAYS_FIT:
        merged.attributes.append(Directive((".maxntid", str(layout.geometry.block_threads))))
    return Module([*_newest_header(modules), *items, merged])


def _refuse_unmergeable(program: Program) -> None:
    for function in program.module.functions:
        for instruction in function.instructions:
            for register, cause in _UNMERGEABLE_REGISTERS.items():
                if any(token.startswith(register) for token in instruction.tokens):
                    raise program.refusal(function, instruction, cause)
            if "cluster" in instruction.opcode:
                raise program.refusal(function, instruction, "uses thread block clusters")


def _virtual_registers(share: Share, merged: Geometry) -> dict[str, str]:
    names = ["ctaid", "nctaid"] + (["tid", "ntid"] if share.geometry.block != merged.block else [])
    return {f"%{name}.{axis}": f"%warplab_{name}_{axis}" for name in names for axis in "xyz"}


def _prefixed(module: Module, part: int) -> Module:
    """Renames what the module defines. External functions such as vprintf keep their names."""
    own = [function.name for function in module.functions]
    for item in module.items:
        if isinstance(item, Directive):
            own += item.declared_names
        elif item.is_kernel:
            own += [name for param in item.params for name in param.declared_names]
    names = {name: merged_name(part, name) for name in own}
    items: list[Directive | Function] = []
    for item in module.items:
        if isinstance(item, Directive):
            items.append(Directive(rename(item.tokens, names)))
        else:
            params = [Directive(rename(param.tokens, names)) for param in item.params]
            body = item.body and [rename_in(statement, names) for statement in item.body]
            items.append(replace(item, name=names.get(item.name, item.name), params=params, body=body))
    return Module(items)


def _newest_header(modules: Sequence[Module]) -> list[Directive]:
    def number(directive: Directive) -> tuple[float, str]:
        return float(directive.tokens[1].removeprefix("sm_").rstrip("af")), directive.tokens[1]

    return [max(directives, key=number) for directives in zip(*map(header, modules), strict=True)]
