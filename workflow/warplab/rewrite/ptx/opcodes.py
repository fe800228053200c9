"""The instructions and special registers of PTX 9.0, and the registers that an instruction writes and reads.

Of anything else the editor assumes the worst: that it writes every register that it names, reaches any memory, and
ties a thread to the others.
"""

import re

from warplab.rewrite.ptx.syntax import Instruction, Tokens, symbol_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Their results follow from their operands alone, and may decide a branch.
ARITHMETIC = _words(
    """abs add and bfe bfi bfind brev clz cnot cvt cvta div fma lop3 mad mad24 max min mov mul mul24 neg not or popc
    prmt rcp rem selp set setp shf shl shr slct sqrt sub xor"""
)
JUMPS = _words("bra brx ret exit trap")
BARRIERS = _words("bar barrier")
# The last operand names the lanes that take part.
MASKED = _words("shfl vote match redux elect")
WHOLE_WARP = _words("mma wmma ldmatrix stmatrix movmatrix")
# Their brackets hold a handle, not an address.
IMAGES = _words("tex tld4 txq suld sust sured suq")
# They go on using their registers, or memory, until a later instruction waits for them.
ASYNCHRONOUS = _words("cp mbarrier wgmma tcgen05 clusterlaunchcontrol")
_WITHOUT_RESULT = JUMPS | BARRIERS | _words("nanosleep pmevent setmaxnreg stackrestore")
_OTHERS = _words(
    """activemask addc alloca applypriority atom bmsk brkpt call copysign cos createpolicy discard dp2a dp4a ex2 fence
    fns getctarank griddepcontrol isspacep istypep ld ldu lg2 madc mapa membar multimem prefetch prefetchu red rsqrt sad
    sin st stacksave subc szext tanh tensormap testp vmad vshl vshr"""
)
_VIDEO = {f"v{name}{lanes}" for name in _words("add sub absdiff avrg min max set") for lanes in ("", "2", "4")}
_KNOWN = ARITHMETIC | MASKED | WHOLE_WARP | IMAGES | ASYNCHRONOUS | _WITHOUT_RESULT | _OTHERS | _VIDEO

SPECIAL_REGISTER = re.compile(
    r"%(n?(tid|ctaid|warpid|smid|clusterid)|laneid|lanemask_(eq|[lg][et])|gridid|is_explicit_cluster"
    r"|cluster_n?cta(id|rank)|clock(64|_hi)?|globaltimer(_lo|_hi)?|pm[0-7](_64)?|envreg\d+|current_graph_exec"
    r"|(total|aggr|dynamic)_smem_size|reserved_smem_offset_(begin|end|cap|[01]))"
)
_NAME = re.compile(r"[A-Za-z_$%]")


def is_known(instruction: Instruction) -> bool:
    return instruction.operation in _KNOWN


def words_of(instruction: Instruction) -> list[str]:
    """Those of its opcode, with `shared::cta` as `shared`."""
    return [word.partition("::")[0] for word in instruction.opcode.split(".")]


def symbols_in(operand: Tokens) -> list[str]:
    """A lane such as `%v.x` counts as its whole register."""
    return [symbol_of(token) for token in operand if _NAME.match(token) and token != "_"]


def has_result(instruction: Instruction) -> bool:
    """Whether its first operand is written."""
    if not instruction.operands or "[" in instruction.operands[0]:
        return False
    if instruction.operation == "call":
        return instruction.operands[0][0] == "("
    return instruction.operation not in _WITHOUT_RESULT or ".red" in instruction.opcode


def written_by(instruction: Instruction) -> list[str]:
    operands = instruction.operands[: has_result(instruction) if is_known(instruction) else None]
    return [name for operand in operands for name in symbols_in(operand)]


def read_by(instruction: Instruction) -> list[str]:
    operands = instruction.operands[is_known(instruction) and has_result(instruction) :]
    return [name for operand in (*operands, instruction.guard) for name in symbols_in(operand)]


def call_parts(call: Instruction) -> tuple[list[str], str, list[str]]:
    """Its results, the function or the register that holds its address, and its arguments."""
    place = next(place for place, operand in enumerate(call.operands) if operand[0] != "(")
    results, arguments = (
        [token for operand in operands if operand[0] == "(" for token in operand if token not in "(,)"]
        for operands in (call.operands[:place], call.operands[place + 1 :])
    )
    return results, call.operands[place][0], arguments


def is_barrier(instruction: Instruction) -> bool:
    return instruction.operation in BARRIERS and not is_warp_function(instruction)


def is_warp_function(instruction: Instruction) -> bool:
    return instruction.operation in MASKED | WHOLE_WARP or instruction.opcode == "bar.warp.sync"


def is_copy_to_shared(instruction: Instruction) -> bool:
    """A thread's own `cp.async`, not a bulk copy."""
    return instruction.opcode.startswith(("cp.async.ca.", "cp.async.cg."))
