"""Merges several kernels' PTX into one kernel whose blocks each run one of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from warplab.backends.base import Kernel
from warplab.backends.templates import load_template
from warplab.errors import Refusal
from warplab.rewrite.base import merged_name
from warplab.rewrite.layout import THREADS_THAT_ALWAYS_FIT, BlockLayout, Share
from warplab.rewrite.ptx.function_pointers import refuse_shared_function_pointers
from warplab.rewrite.ptx.parser import parse_statements
from warplab.rewrite.ptx.program import Program, header, target_number
from warplab.rewrite.ptx.syntax import Brace, Directive, Function, Instruction, Label, Module, rename, rename_in
from warplab.workload.model import Geometry, Source

MERGED_NAME = "warplab_fused"
# NVIDIA's OpenCL keeps the number of work-groups in these, and in those before them offsets, which are zero.
_OPENCL_GRID = {f"%envreg{6 + index}": f"%warplab_nctaid_{axis}" for index, axis in enumerate("xyz")}
_OPENCL_DIMENSIONS = "%envreg9"
_FIRST_TARGET_WITH_MASKS = 70
_UNMERGEABLE_REGISTERS = {
    "%envreg": "belongs to a grid-wide sync, which cannot span two kernels",
    "%cluster": "uses thread block clusters",
    "%nclusterid": "uses thread block clusters",
    "%is_explicit_cluster": "uses thread block clusters",
    "%dynamic_smem_size": "reads the size of shared memory, which merging changes",
    "%aggr_smem_size": "reads the size of shared memory, which merging changes",
    "%total_smem_size": "reads the size of shared memory, which merging changes",
}


def merge_programs(programs: Sequence[Program], layout: BlockLayout) -> Module:
    template: Any = load_template(Path(__file__).parent / "ids.ptx.jinja").module
    merged = Function((".visible", ".entry"), MERGED_NAME, [], [], [])
    assert merged.body is not None
    items: list[Directive | Function] = []
    modules = []
    for index, (program, share) in enumerate(zip(programs, layout.shares, strict=True)):
        refuse_unmergeable(program)
        if (newest := max(own.target for own in programs)) >= _FIRST_TARGET_WITH_MASKS:
            program.refuse_warp_functions_without_masks(f"sm_{newest}")
        program.replace_special_registers(_ids(program, share, layout.geometry), template.ids(share, layout.geometry))
        modules.append(prefixed(program.without_debug_info(), index))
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
    return Module([*newest_header(list(map(header, modules))), *items, merged])


def merged_source(kernels: Sequence[Kernel]) -> Source:
    """With the options that the assembler acts on."""
    options = dict.fromkeys(option for kernel in kernels for option in kernel.source.options)
    return replace(kernels[0].source, options=tuple(options))


def refuse_unmergeable(program: Program) -> None:
    for attribute in program.entry.attributes:
        if attribute.name in (".reqnctapercluster", ".explicitcluster"):
            raise Refusal(f"{program.kernel.source.path}: `{attribute}` uses thread block clusters")
    refuse_shared_function_pointers(program)
    if unknown := program.first_unknown():
        raise program.refusal(*unknown[:2], f"uses `{unknown[2]}`, which the PTX editor does not know")
    harmless = {f"%envreg{number}" for number in range(10)} if program.kernel.language == "opencl" else ()
    for function in program.module.functions:
        for instruction in function.instructions:
            for register, cause in _UNMERGEABLE_REGISTERS.items():
                if any(token.startswith(register) and token not in harmless for token in instruction.tokens):
                    raise program.refusal(function, instruction, cause)
            # With no attribute each block is a cluster by itself, so this scope and this space are the block's own.
            if instruction.opcode.startswith(("barrier.cluster", "clusterlaunchcontrol")):
                raise program.refusal(function, instruction, "uses thread block clusters")
            if instruction.operation == "setmaxnreg":
                raise program.refusal(function, instruction, "counts on the registers and warps of its own block")


def _ids(program: Program, share: Share, merged: Geometry) -> dict[str, str]:
    names = ["ctaid", "nctaid"] + (["tid", "ntid"] if share.geometry.block != merged.block else [])
    return virtual_registers(program, names, share.geometry)


def virtual_registers(program: Program, names: Sequence[str], own: Geometry) -> dict[str, str]:
    registers = {f"%{name}.{axis}": f"%warplab_{name}_{axis}" for name in names for axis in "xyz"}
    if program.kernel.language == "opencl":
        registers |= _OPENCL_GRID | {_OPENCL_DIMENSIONS: str(own.dimensions)}
    return registers


def prefixed(module: Module, part: int) -> Module:
    """Renames what the module defines. External functions such as vprintf keep their names.

    By the kernel's labels, and one at its start, a trace tells whose code ran.
    """
    own = [function.name for function in module.functions]
    for item in module.items:
        if isinstance(item, Directive):
            own += item.declared_names
        elif item.is_kernel:
            own += [name for param in item.params for name in param.declared_names]
            own += [statement.name for statement in item.body or [] if isinstance(statement, Label)]
    names = {name: merged_name(part, name) for name in own}
    items: list[Directive | Function] = []
    for item in module.items:
        if isinstance(item, Directive):
            items.append(Directive(rename(item.tokens, names)))
        else:
            params = [Directive(rename(param.tokens, names)) for param in item.params]
            body = item.body and [rename_in(statement, names) for statement in item.body]
            if body and item.is_kernel:
                body.insert(0, Label(merged_name(part, "$warplab_start")))
            items.append(replace(item, name=names.get(item.name, item.name), params=params, body=body))
    return Module(items)


def newest_header(headers: Sequence[Sequence[Directive]]) -> list[Directive]:
    def age(directive: Directive) -> tuple[float, str]:
        value = directive.tokens[1]
        return target_number(directive) if directive.name == ".target" else float(value), value

    by_name: dict[str, list[Directive]] = defaultdict(list)
    for directive in chain(*headers):
        by_name[directive.name].append(directive)
    return [max(directives, key=age) for directives in by_name.values()]
