"""Microbenchmark, specialize, fuse and trace CUDA and OpenCL kernels.

The names in `__all__` are the Python API; every module of this package is internal.
"""

from os import PathLike
from typing import Any

__all__ = ["capture"]


def capture(kernel: Any, folder: str | PathLike[str], *, launch: int = 0, source: str | None = None) -> Any:
    """Wraps a `cupy.RawKernel` or a `pyopencl.Kernel`, and records one of its launches as a workload in `folder`.

    The result is called exactly like `kernel`. Its call number `launch`, counted from 0, is recorded with the inputs
    that it had and the outputs that it gave. `source` is the kernel's text, for where the kernel does not keep it.
    """
    # Imported here, as every job of the workflow imports this package.
    from warplab.recording.wrapper import CapturingKernel

    return CapturingKernel(kernel, folder, launch, source)
