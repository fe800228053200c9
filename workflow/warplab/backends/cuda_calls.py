"""Reads a call of a CuPy RawKernel."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from warplab.backends.calls import Address, Allocation, Call, CallArgument, Place
from warplab.backends.cuda_devices import describe_cuda_devices
from warplab.backends.cuda_live import byte_range, compiler_options
from warplab.backends.cuda_numbers import launched_sizes
from warplab.backends.declarations import split_mangled
from warplab.errors import Refusal
from warplab.workload.model import Geometry, LocalMemory
from warplab.workload.textfile import read_text


def read_call(
    kernel: Any, source: str | None, grid: Sequence[int], block: Sequence[int], args: Sequence[Any], **options: Any
) -> Call:
    code, suffix = source or kernel.code, ".cu"
    if not code and str(kernel.file_path).endswith(".ptx"):
        code, suffix = read_text(Path(kernel.file_path)), ".ptx"
    if not code:
        raise Refusal(f"{kernel.name} was loaded as machine code; pass its text as `source`")
    roots: dict[int, Allocation] = {}
    recorded = [_argument(index, arg, roots) for index, arg in enumerate(args)]
    if options.get("shared_mem"):
        recorded.append(LocalMemory("shared", int(options["shared_mem"])))
    return Call(
        device=describe_cuda_devices()[cupy.cuda.Device().id],
        code=code,
        suffix=suffix,
        kernel=kernel.name if suffix == ".ptx" else split_mangled(kernel.name)[0],
        options=compiler_options(kernel) if suffix == ".cu" else [],
        geometry=Geometry.of(launched_sizes(grid), launched_sizes(block)),
        args=recorded,
        variable=lambda name, nbytes: _memory_at(kernel.kernel.module.get_global_var(name), nbytes),
    )


def _argument(index: int, arg: Any, roots: dict[int, Allocation]) -> CallArgument:
    if arg is None:
        return None
    if isinstance(arg, cupy.ndarray):
        if arg.size == 0:
            return None
        # A kernel gets only an address, and may reach all of the array that this one is a view of.
        root = arg if arg.base is None else arg.base
        if root.data.ptr not in roots:
            roots[root.data.ptr] = _memory_at(root.data.ptr, root.nbytes, root)
            roots[root.data.ptr].dtype = root.dtype
            roots[root.data.ptr].shape = root.shape if root.flags.c_contiguous else None
        return Address(roots[root.data.ptr], arg.data.ptr - root.data.ptr, Place(0, *byte_range(arg)), arg.dtype)
    if isinstance(arg, bool | int | float | complex | np.generic | np.ndarray):
        # As CuPy passes it: a Python number is 64 bits wide, whatever the parameter is.
        return np.asarray(arg).tobytes()
    raise Refusal(f"argument {index} is a {type(arg).__name__}, which cannot be captured; describe it in a workload")


def _memory_at(address: int, nbytes: int, owner: Any = None) -> Allocation:
    def read(_keep_alive: Any = owner) -> np.ndarray:
        data = np.empty(nbytes, np.uint8)
        cupy.cuda.runtime.deviceSynchronize()
        cupy.cuda.runtime.memcpy(data.ctypes.data, address, nbytes, cupy.cuda.runtime.memcpyDeviceToHost)
        return data

    return Allocation(read, Place(0, address, address + nbytes))
