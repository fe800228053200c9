"""What `capture` and `specialize` need in order to stand in for a kernel of either API."""

from typing import Any

from warplab.errors import BadInput


def api_of(kernel: Any, function: str) -> str:
    """Without importing either library."""
    apis = {("cupy", "RawKernel"): "cuda", ("pyopencl", "Kernel"): "opencl"}
    for kind in type(kernel).__mro__:
        if api := apis.get((kind.__module__.partition(".")[0], kind.__name__)):
            return api
    raise BadInput(f"{function} takes a cupy.RawKernel or a pyopencl.Kernel, not a {type(kernel).__name__}")


class StandIn:
    """Hands every public attribute on to the kernel that it wraps."""

    _kernel: Any

    def __getattr__(self, name: str) -> Any:
        if name == "_kernel":
            raise AttributeError(name)
        return getattr(self._kernel, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:
            setattr(self._kernel, name, value)
