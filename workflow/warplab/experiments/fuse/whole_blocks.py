"""Fuses launches by giving each its own blocks of one grid."""

from collections.abc import Sequence
from dataclasses import replace

from warplab.backends.base import Device, Launch
from warplab.errors import Refusal
from warplab.rewrite.base import merged_name
from warplab.rewrite.editors import open_editor
from warplab.rewrite.layout import MAX_ROUNDS, BlockLayout
from warplab.workload.model import LocalMemory


def concatenated(launches: Sequence[Launch], device: Device) -> Launch:
    """All blocks of the first kernel, then those of the next: only the gap and the tail between them are saved."""
    return fuse_in_rounds(launches, device, rounds=1)


def interleaved(launches: Sequence[Launch], device: Device) -> Launch:
    """Rounds of about one block per compute unit, shared out so that all kernels end together."""
    counts = [launch.geometry.blocks for launch in launches]
    rounds = min(sum(counts) // device.info.compute_units, min(counts), MAX_ROUNDS)
    return fuse_in_rounds(launches, device, max(rounds, 1))


def fuse_in_rounds(launches: Sequence[Launch], device: Device, rounds: int) -> Launch:
    """The launches must share no buffer that one of them writes."""
    layout = BlockLayout.of([launch.geometry for launch in launches], rounds)
    editors = [open_editor(launch.kernel, device) for launch in launches]
    kernel = type(editors[0]).merge(editors, layout)
    args = [arg for launch in launches for arg in launch.parameters]
    if kernel.language == "cuda" and (largest := max(launch.local_bytes for launch in launches)):
        # A block runs one kernel, so they can all use the same dynamic shared memory.
        args.append(LocalMemory("dynamic shared memory", largest))
    symbols = [
        replace(s, name=merged_name(part, s.name)) for part, launch in enumerate(launches) for s in launch.symbols
    ]
    fused = Launch(kernel, layout.geometry, tuple(args), tuple(symbols))
    if fused.local_bytes > device.info.local_bytes:
        raise Refusal(
            f"together the kernels need {fused.local_bytes} bytes of local memory, "
            f"but {device.info.name} allows {device.info.local_bytes}"
        )
    return fused
