"""Compiles the runtime for one kernel, and adds its functions to the kernel's module."""

from dataclasses import replace
from pathlib import Path

from warplab.backends.base import Device
from warplab.backends.cuda_cooperation import syncs_its_grid
from warplab.instrument.check.layout import Layout
from warplab.instrument.check.model import Request
from warplab.instrument.check.ptx.touches import is_asynchronous_copy
from warplab.instrument.check.ptx.writer import TAG_AT
from warplab.rewrite.ptx.parser import parse_module
from warplab.rewrite.ptx.program import Program, header
from warplab.rewrite.ptx.syntax import Function
from warplab.workload.model import Source

_EXPORTS = Source(Path(__file__).parent / "exports.cu", "cuda", "warplab_nothing", options=("-rdc=true", "-w"))
# exports.cu fails to compile if the thread's state outgrows this.
_THREAD_BYTES, _COPY_BYTES = 336, 24
# Of a thread that has more asynchronous copies under way, the oldest count as done.
_MAX_COPIES = 32
_SPACE_CODES = {"global": "'g'", "shared": "'s'", "constant": "'c'", "private": "'p'"}


def _copies(program: Program, request: Request) -> int:
    code = (instruction for function in program.module.functions for instruction in function.instructions)
    return _MAX_COPIES * (request.checks.races and any(map(is_asynchronous_copy, code)))


def state_bytes(program: Program, request: Request) -> int:
    return _THREAD_BYTES + 8 * (len(request.catalog.regions) + 1) + _COPY_BYTES * _copies(program, request)


def link_runtime(program: Program, device: Device, request: Request, allows_unknown: bool) -> None:
    # Imported here: OpenCL needs no CUDA compiler.
    from warplab.backends.cuda_compiler import compile_source

    regions, architecture = request.catalog.regions, device.info.architecture
    assert architecture is not None
    spaces = ("0" if number in request.untouched else _SPACE_CODES[own.space] for own, number in regions.items())
    defines = {
        "EXTENTS": ",".join(["0", *(f"{region.nbytes}ULL" for region in regions)]),
        "SPACES": ",".join(["0", *spaces]),
        "PADDED": ",".join(["0", *(str(int(region.may_have_padding)) for region in regions)]),
        "STATE_BYTES": state_bytes(program, request),
        "COPIES": _copies(program, request),
        "ALLOWS_UNKNOWN": int(allows_unknown),
        "SYNCS_GRID": int(syncs_its_grid(program.kernel.code, program.kernel.name)),
        "HAS_LARGE_TILES": int("%reserved_smem_offset_1" in program.kernel.code),
        "TAG_AT": TAG_AT,
    }
    preamble = "".join(f"#define WARPLAB_{name} {value}\n" for name, value in defines.items())
    runtime = parse_module(
        compile_source(_EXPORTS, architecture, preamble=f"{preamble}{Layout(request).runtime()}\n").code
    )
    major, minor = map(int, runtime.directives(".version")[0].tokens[1].split("."))
    program.raise_target(int(architecture.removeprefix("sm_")), (major, minor))
    own = [
        replace(item, head=tuple(word for word in item.head if word != ".visible"))
        if isinstance(item, Function)
        else item
        for item in runtime.items
        if (not item.is_kernel if isinstance(item, Function) else item.has(".const"))
    ]
    start = len(header(program.module))
    program.module.items[start:start] = own
    program.drop_unreachable_functions()
