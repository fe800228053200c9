"""What the runtime is told of a launch, and the checks that a driver makes before it."""

import ctypes
import math

import numpy as np
from warplab.errors import BadKey, DeviceFault
from warplab.workload.model import Image, Scalar

from ptx_machine.building import runtime
from ptx_machine.declarations import UnknownPtx, integer, split
from ptx_machine.memory import aligned_bytes

_WORDS = """pool granule_bytes pool_bytes constants constant_bytes parameters parameter_bytes variables
    shared_bytes dynamic_bytes sms resident_blocks number is_random seed limit_ns
    block_cycles clock_starts timer_start timer_tick_ns cycles_per_ns fault_line"""


class Request(ctypes.Structure):
    """`Launch` in runtime/machine.h."""

    _fields_ = (
        ("entry", ctypes.c_uint64),
        ("grid", ctypes.c_uint64 * 3),
        ("block", ctypes.c_uint64 * 3),
        *((name, ctypes.c_uint64) for name in _WORDS.split()),
        ("fault", ctypes.c_char * 256),
    )


def check_fit(program, launch, info):
    for attribute in (".maxntid", ".reqntid"):
        bounds = split(program.attributes.get(attribute, ()))
        if bounds and launch.geometry.block_threads > (most := math.prod(map(integer, bounds))):
            raise BadKey(f"block: {launch.geometry.block_threads} threads, but the launch bounds allow {most}")
    if program.shared_bytes(launch.local_bytes) > info.local_bytes:
        available = info.local_bytes - program.shared_bytes(0)
        raise BadKey(f"local_bytes: {launch.local_bytes}, but static shared memory leaves {available}")


def packed_arguments(program, launch, buffers):
    values = []
    for arg in launch.parameters:
        if isinstance(arg, Image):
            raise UnknownPtx("the machine has no textures")
        if isinstance(arg, Scalar):
            values.append(arg.data)
        else:
            values.append((buffers[arg.buffer].ptr + arg.offset_bytes if arg.buffer else 0).to_bytes(8, "little"))
    given, taken = [len(value) for value in values], [nbytes for _, nbytes in program.parameters]
    if given != taken:
        raise DeviceFault(f"{launch.kernel.name} takes arguments of {taken} bytes, but gets {given}")
    packed = aligned_bytes(program.parameter_layout.end)
    for (offset, nbytes), value in zip(program.parameters, values, strict=True):
        packed[offset : offset + nbytes] = np.frombuffer(value, np.uint8)
    return packed


def run(kernel, **fields):
    """An array among the fields goes by its address."""
    request = Request(**{name: own.ctypes.data if isinstance(own, np.ndarray) else own for name, own in fields.items()})
    if not runtime().run(ctypes.byref(request)):
        text = " ".join(kernel.code.split("\n")[request.fault_line - 1].split())
        raise DeviceFault(f"{kernel.name}, PTX line {request.fault_line}, `{text}`: {request.fault.decode()}")
