"""Gives a kernel of OpenCL C its checks."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from warplab.backends.base import Device, DeviceInfo, Kernel
from warplab.backends.templates import render
from warplab.errors import BuildError, Refusal
from warplab.instrument.check.layout import Layout
from warplab.instrument.check.model import Request
from warplab.instrument.check.opencl.functions import align_variables, extend_helper, write_body
from warplab.instrument.check.opencl.places import ROW
from warplab.instrument.check.opencl.survey import Survey
from warplab.rewrite.clc.program import Program

_SUPPORT = Path(__file__).parent / "support.cl.jinja"
# Each term of a long sum is one level of its tree, and takes a few frames.
_MAX_FRAMES = 20_000
# Of local memory beside each variable: enough for its alignment and the ballots.
_SPARE_BYTES = 64
_BLOCK_REGISTERS = 65536
# Up to this size, each thread can have as many registers as there are names for.
_ROOMY_BLOCK_THREADS = 256
# NVIDIA's compiler takes over a minute for 200 copies of the shadows' fast path.
_MAX_INLINED_TOUCHES = 64


def instrument(kernel: Kernel, device: Device, request: Request) -> Kernel:
    with refusing_for(kernel, device), _deep_recursion():
        return _rewrite(Program(kernel, device.info.runs_ptx, device.macros), request, device.info)


@contextmanager
def refusing_for(kernel: Kernel, device: Device) -> Iterator[None]:
    """Around making or building its checked form: an error there is the editor's, unless it is the kernel's own."""
    try:
        yield
    except (BuildError, Refusal, RecursionError) as error:
        device.build(kernel)
        if isinstance(error, Refusal):
            raise
        raise _refusal(kernel, error) from None


def _refusal(kernel: Kernel, error: Exception) -> Refusal:
    if isinstance(error, RecursionError):
        return Refusal(f"{kernel.source.path}: an expression is nested too deeply to be checked")
    first = next((line for line in str(error).splitlines() if "error" in line), str(error))
    match = re.fullmatch(r"(?:error: )?(.+?:\d+):\d+(?: <.*?>)?: (?:\w* ?error: )?(.*)", first)
    where, cause = match.groups() if match else (kernel.source.path, first)
    return Refusal(f"{where}: the OpenCL editor cannot add checks to this statement: {cause}")


@contextmanager
def _deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _MAX_FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def _rewrite(program: Program, request: Request, info: DeviceInfo) -> Kernel:
    is_nvidia = info.runs_ptx
    survey = Survey(program, request, is_nvidia)
    for function in program.definitions:
        write_body(survey, function)
    for helper in program.helpers:
        extend_helper(survey, helper)
    align_variables(survey)
    survey.uses.enter(request)
    program.append_parameter(program.entry, "__global ulong *warplab_control, __global ulong *warplab_shadow")
    votes = survey.is_in_lockstep(program.entry.name)
    shared = [region for region in request.catalog.regions if region.space == "shared" and region.scope != ROW]
    local_bytes = sum(region.nbytes + _SPARE_BYTES for region in shared)
    support = render(
        _SUPPORT,
        is_nvidia=is_nvidia,
        inlines_touches=is_nvidia and survey.inlined_touches() <= _MAX_INLINED_TOUCHES,
        max_alignment=survey.max_alignment,
        checks=request.checks,
        untouched=sorted(request.untouched),
        loses_origins=survey.loses_origins,
        votes=votes,
        has_ballots=votes and (local_bytes <= info.local_bytes or not is_nvidia),
    )
    program.preamble += [Layout(request).runtime(), support]
    checked = program.finish()
    options = [option for option in checked.source.options if option != "-Werror"]
    if is_nvidia and request.block_threads > _ROOMY_BLOCK_THREADS:
        # With its checks, the kernel may take more registers than a large block can have.
        threads = -(-request.block_threads // 128) * 128
        options.append(f"-cl-nv-maxrregcount={_BLOCK_REGISTERS // threads // 8 * 8}")
    return replace(checked, source=replace(checked.source, options=(*options, "-w")))
