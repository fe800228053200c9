"""Asynchronous copies to shared memory, and a warp's loads and stores of matrices, in C."""

from ptx_machine.operands import Register, Variable

_ROW_BYTES = 16


def _address(op, index):
    tokens = op.operands[index][1:-1]
    base = op.meaning(tokens[0])
    return op.bits(tokens, f"u{base.bits}" if isinstance(base, Register) else "u64")


def _copy(op):
    if op.has("bulk"):
        # Only the form that fills a cache, and so does nothing here.
        op.allow("async|bulk|prefetch|L2|global")
        return ""
    op.allow(r"async|c[ag]|shared(::cta)?|global|L2::\w+|commit_group|wait_(group|all)")
    if op.has("wait_group"):
        return f"await_copies({op.bits(0, 'u32')});"
    if op.has("commit_group", "wait_all"):
        return "commit_copies();" + "await_copies(0);" * op.has("wait_all")
    size = read = op.bits(2, "u32")
    if options := op.operands[3 : -1 if op.has("L2::cache_hint") else None]:
        is_predicate = isinstance(found := op.meaning(options[0][-1]), Register) and found.bits == 8
        read = f"({op.bits(3, 'pred')} ? 0 : {size})" if is_predicate else op.bits(3, "u32")
    source = f"{read} ? reach(GLOBAL, {_address(op, 1)}, {size}, READS, {op.line}) : 0"
    target = f"reach(SHARED, {_address(op, 0)}, {size}, WRITES, {op.line})"
    return f"void *source = {source}; start_copy({target}, source, {size}, {read}, {op.line});"


def _move_matrices(op):
    """Of each matrix a lane has two neighbours in a row, or with `.trans` in a column."""
    op.allow("sync|aligned|m8n8|x[124]|trans|shared(::cta)?")
    loads = op.name == "ldmatrix"
    is_shared = op.has("shared", "shared::cta") or isinstance(op.meaning(op.operands[loads][1]), Variable)
    code = f"u64 own = {_address(op, int(loads))};"
    for matrix, register in enumerate(op.elements(int(not loads))):
        cells = []
        for half in range(2):
            row, column = "ids->laneid / 4", f"ids->laneid % 4 * 2 + {half}"
            row, column = (column, row) if op.has("trans") else (row, column)
            start = f"address_in_lane(own, {8 * matrix} + {row}, {op.line})"
            place = f"{'SHARED' if is_shared else 'GENERIC'}, {start}, {_ROW_BYTES}, {'READS' if loads else 'WRITES'}"
            cells.append(f"*cell{half} = (u16 *)reach({place}, {op.line}) + {column}")
        move = "" if loads else f"*cell0 = {op.bits(register, 'u32')}; *cell1 = {op.bits(register, 'u32')} >> 16;"
        code += f"{{ u16 {', '.join(cells)}; {move or op.set_bits(register, 'u32', '*cell0 | (u32)*cell1 << 16')} }}"
    return code + f"collective(WARP_SYNC, ~0u, 0, 0, 0, {op.line});"


def _order_products(op):
    """The machine has no products for these to order."""
    op.allow("fence|commit_group|wait_group|sync|aligned")
    return ""


INSTRUCTIONS = {"cp": _copy, "ldmatrix": _move_matrices, "stmatrix": _move_matrices, "wgmma": _order_products}
