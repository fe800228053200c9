"""Microbenchmark, specialize, fuse, trace, profile and check CUDA and OpenCL kernels.

The names in `__all__` are the Python API; every other module of this package is internal.
"""

from collections.abc import Iterable
from os import PathLike
from typing import Any

import warplab.results as results

__all__ = ["capture", "clear_cache", "fuse", "results", "snakefile", "specialize"]


def capture(kernel: Any, folder: str | PathLike[str], *, launch: int = 0, source: str | None = None) -> Any:
    """Wraps a `cupy.RawKernel` or a `pyopencl.Kernel`, and records one of its launches as a workload in `folder`.

    The result is called exactly like `kernel`. Its call number `launch`, counted from 0, is recorded with the inputs
    that it had and the outputs that it gave. `source` is the kernel's text, for where the kernel does not keep it.
    """
    # Imported here, as every job of the workflow imports this package.
    from warplab.recording.wrapper import CapturingKernel

    return CapturingKernel(kernel, folder, launch, source)


def specialize(
    kernel: Any,
    *,
    bind: Iterable[str | int] = (),
    unbound: Iterable[str | int] = (),
    always: bool = False,
    source: str | None = None,
) -> Any:
    """Wraps a `cupy.RawKernel` or a `pyopencl.Kernel`, and switches to variants compiled for its launches as they pay.

    The result is called exactly like `kernel`, and its `explain()` tells what was specialized and why. `bind` and
    `unbound` list scalar arguments, by name or position, that are always and never made constants. With `always`, the
    first launch of each kind waits for its variant, which is used even if it is no faster. `source` is the kernel's
    text, for where the kernel does not keep it.
    """
    from warplab.launcher.dormant import wrap

    return wrap(kernel, source, bind, unbound, always)


def fuse(*launches: tuple[Any, ...], specialize: bool = False, always: bool = False) -> Any:
    """Finds the fastest way to run independent launches together, and returns a callable that does so on their arrays.

    A launch is a tuple of a `cupy.RawKernel` or a `pyopencl.Kernel` and what it would be called with, and may end with
    a dictionary of keywords. The search runs on copies, and the result's `explain()` tells what it chose. With
    `specialize` it also tries the kernels compiled for these launches. With `always`, the best fused kernel is used
    even if it is no faster.
    """
    from warplab.fusion.fused import Fused

    return Fused(launches, specialize, always)


def clear_cache() -> int:
    """Deletes the variants that `specialize` has stored on disk, and returns how many there were."""
    from warplab.launcher.cache import clear

    return clear()


def snakefile() -> str:
    """The path of warplab's workflow, for Snakemake's `include:` or `module`."""
    from warplab.bundled import ROOT

    return str(ROOT / "workflow" / "Snakefile")
