"""Chooses the editor for a kernel."""

from warplab.backends.base import Device, Kernel
from warplab.rewrite.base import Editor


def open_editor(kernel: Kernel, device: Device) -> Editor:
    # Imported here: libclang is slow to load, and CUDA never needs it.
    if kernel.is_ptx:
        from warplab.rewrite.ptx.editor import PtxEditor

        return PtxEditor(kernel)
    from warplab.rewrite.clc.editor import ClcEditor

    return ClcEditor(kernel, device.info.architecture, device.macros)


def open_for_probes(kernel: Kernel, device: Device) -> Editor:
    """Edits PTX wherever there is some, as probes in the source would change what the compiler makes of it."""
    if kernel.language == "opencl" and not device.info.runs_ptx:
        return open_editor(kernel, device)
    from warplab.rewrite.ptx.editor import PtxEditor

    return PtxEditor(kernel if kernel.language == "cuda" else device.as_ptx(kernel))
