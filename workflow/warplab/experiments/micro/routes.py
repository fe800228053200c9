"""One buffer, and the path through which kernels read it: global, read-only, texture or constant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from warplab.backends.base import Kernel, Symbol, in_order
from warplab.errors import Unsupported
from warplab.experiments.micro.audit import Claim
from warplab.experiments.micro.rig import Given, Rig
from warplab.workload.model import Image, Sampling

# Of the 64 KiB that CUDA has and OpenCL promises, NVIDIA's OpenCL compiler takes a little for itself.
CONSTANT_BYTES = 63 << 10
# So that a block of 1024 threads fits.
_REGISTERS = 64
_WRITER_THREADS = 64
# How each path's loads start, in PTX and in SASS. `bypass` is global loads that no L1 keeps.
_OPCODES = {
    "global": (r"ld\.global", "LDG"),
    "bypass": (r"ld\.global\.cg", r"LDG.*(STRONG|CG)"),
    "readonly": (r"ld\.global\.nc", r"LDG.*(CONSTANT|CI)"),
    "texture": (r"tex\.", "TLD|TEX"),
    "constant": (r"ld\.const", "LDC"),
}


@dataclass(frozen=True)
class Route:
    """The buffer is named `nodes`."""

    rig: Rig
    path: str
    nbytes: int
    alignment: int = 2 << 20
    large_pages: bool = True

    @property
    def is_compiled_in(self) -> bool:
        """Whether the contents must be a table in the kernel's text, which is then built for each of them."""
        return self.path == "constant" and self.rig.info.api == "opencl" and self.rig.info.runs_ptx

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        is_symbol = self.path == "constant" and self.rig.info.api == "cuda"
        return (Symbol("table", "nodes", CONSTANT_BYTES, is_constant=True),) if is_symbol else ()

    @property
    def source(self) -> Given:
        return texture("nodes", self.nbytes, channels=1) if self.path == "texture" else "nodes"

    def claim(self, kernel: str, count: int) -> Claim:
        return Claim(f"{self.path} {kernel}", kernel, *_OPCODES[self.path], count)

    def build(
        self,
        file: str,
        name: str,
        claims: Sequence[Claim],
        defines: Mapping[str, object] = {},
        words: np.ndarray | None = None,
    ) -> Kernel:
        """`words` are the contents, for a route that `is_compiled_in`."""
        own: dict[str, object] = {f"PATH_{self.path}": 1, "ALIGNMENT": self.alignment, "CONSTANT_BYTES": CONSTANT_BYTES}
        if self.is_compiled_in and words is not None:
            own["TABLE"] = ",".join(map(str, words.tolist()))
        return self.rig.build(file, name, own | dict(defines), claims, _REGISTERS)

    def allocate(self) -> None:
        rig = self.rig
        nbytes = self.nbytes + (0 if self.path in ("texture", "constant") else self.alignment)
        if nbytes > rig.info.max_buffer_bytes:
            raise Unsupported(f"needs a buffer of {nbytes} bytes, but one may have {rig.info.max_buffer_bytes}")
        rig.buffers["nodes"] = (rig.device.allocate_in_large_pages if self.large_pages else rig.device.allocate)(nbytes)

    def write(self, writer: Kernel, *buffers: str, count: int) -> None:
        """Runs a kernel that writes with `count` threads."""
        threads = min(_WRITER_THREADS, self.rig.info.max_block_threads)
        self.rig.enqueue(self.rig.launch(writer, *buffers, count, blocks=-(-count // threads), threads=threads))

    def hand_to(self, reader: Kernel) -> None:
        """A CUDA module has constant memory of its own, which needs a copy of what has been written."""
        self.rig.device.copy_in(in_order(self.rig.launch(reader, symbols=self.symbols)), self.rig.buffers)


def texture(buffer: str, nbytes: int, channels: int) -> Image:
    flags = {"normalized_values": False, "is_written": False, "over_buffer": True}
    return Image(buffer, buffer, np.dtype(np.uint32), channels, (nbytes // (4 * channels),), Sampling(), **flags)
