"""Fuses launches by giving each its own blocks of one grid."""

from warplab.backends.base import Launch, in_order
from warplab.errors import Refusal
from warplab.experiments.fuse.mix import Candidate, Mix
from warplab.rewrite.editors import open_editor
from warplab.rewrite.layout import MAX_ROUNDS, BlockLayout
from warplab.workload.model import LocalMemory


def concatenated(mix: Mix) -> list[Candidate]:
    """All blocks of the first kernel, then those of the next: only the gap and the tail between them are saved."""
    return [Candidate(in_order(fuse_in_rounds(mix, rounds=1)))]


def interleaved(mix: Mix) -> list[Candidate]:
    """Rounds of about one block per compute unit, shared out so that all kernels end together."""
    counts = [launch.geometry.blocks for launch in mix.launches]
    rounds = min(sum(counts) // mix.device.info.compute_units, min(counts), MAX_ROUNDS)
    return [Candidate(in_order(fuse_in_rounds(mix, max(rounds, 1))))]


def fuse_in_rounds(mix: Mix, rounds: int) -> Launch:
    launches, info = mix.launches, mix.device.info
    layout = BlockLayout.of([launch.geometry for launch in launches], rounds)
    editors = [open_editor(launch.kernel, mix.device) for launch in launches]
    for editor, launch in zip(editors, launches, strict=True):
        editor.bind_dynamic_bytes(launch.local_bytes)
    kernel = type(editors[0]).merge(editors, layout)
    args = [arg for launch in launches for arg in launch.parameters]
    if kernel.language == "cuda" and (largest := max(launch.local_bytes for launch in launches)):
        # A block runs one kernel, so they can all use the same dynamic shared memory.
        args.append(LocalMemory("dynamic shared memory", largest))
    fused = Launch(kernel, layout.geometry, tuple(args), mix.symbols(range(len(launches))))
    if fused.local_bytes > info.local_bytes:
        raise Refusal(
            f"together the kernels need {fused.local_bytes} bytes of local memory, "
            f"but {info.name} allows {info.local_bytes}"
        )
    return fused
