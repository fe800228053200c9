"""Builds the microbenchmarks' kernels, and times their loops by the cycle counter or by device events."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from warplab.backends.base import Buffer, Kernel, Launch, Symbol, in_order
from warplab.errors import Refusal, Unsupported
from warplab.experiments.micro.audit import Claim, audit
from warplab.experiments.micro.report import Reading, Report
from warplab.experiments.task import Outcome, Task
from warplab.measure.conditions import Watch
from warplab.measure.memory import FLAG, DeviceArrays
from warplab.measure.statistics import Estimate
from warplab.measure.timing import Timer
from warplab.measure.utilities import Utilities, padded
from warplab.workload.model import Argument, Geometry, Pointer, Scalar, Source

# The fewest that give a 95% interval of the median, and one more so that the median is a sample.
ROUNDS = 7
# A shorter chain is swamped by its launch; on a CPU the host's thread is still at work as it starts.
_MIN_CHAIN_NS = {"GPU": 1_000_000, "CPU": 4_000_000, "other": 4_000_000}
_MIN_CHAIN_OVER_LAUNCH = 4
_MAX_STEPS = 1 << 26
_OVERHEAD_ROUNDS = 3
_LOOK_INTERVAL_S = 0.05
_REGISTER_OPTION = {"cuda": "--maxrregcount", "opencl": "-cl-nv-maxrregcount"}

# A number is a 32-bit scalar, a name is that buffer, and None is a null pointer.
Given = int | str | Argument | None


@dataclass(frozen=True)
class Loop:
    """A launch of a kernel of timing.h. `args` follow TIMING, and one turn does `per_turn` of what is measured."""

    kernel: Kernel
    args: tuple[Given, ...]
    per_turn: float
    steps: int
    warm: int = 1
    blocks: int = 1
    threads: int = 1
    symbols: tuple[Symbol, ...] = ()
    # Is given the number of each sample before it is taken.
    before_sample: Callable[[int], None] = lambda _: None


def entry(kernel: Kernel, name: str) -> Kernel:
    """Another kernel of the same program."""
    return replace(kernel, name=name)


class Rig:
    """The device is opened, and its lock taken, only once something needs it."""

    def __init__(self, task: Task) -> None:
        self.task, self.info, self.report = task, task.device, Report()
        self.folder = task.subjects[0].path.parent
        self.sizes = {name: int(value) for name, value in task.subjects[0].params.items()}
        self.has_ptx = self.info.runs_ptx and not (self.sizes.get("portable") and self.info.api == "opencl")
        self.unit = "cycles" if self.has_ptx else "ns"
        self.capability = self.info.capability if self.has_ptx else 0
        self.is_quick = task.preset == "quick"
        self.rng = np.random.default_rng(task.settings.seed)
        self.device = task.open_device()
        self._watch: Watch | None = None
        self._looked = 0.0

    def need_ptx(self, what: str) -> None:
        if not self.has_ptx:
            raise Unsupported(f"needs {what}, which only NVIDIA's PTX gives a kernel")

    def need_gpu(self, because: str) -> None:
        if self.info.kind == "CPU":
            raise Unsupported(f"a CPU {because}")

    def block_threads(self, on_a_gpu: int) -> int:
        """A CPU runs a block's threads one after the other, so there one will do."""
        return 1 if self.info.kind == "CPU" else min(on_a_gpu, self.info.max_block_threads)

    def build(
        self,
        file: str,
        name: str,
        defines: Mapping[str, object] = {},
        claims: Sequence[Claim] = (),
        registers: int | None = None,
    ) -> Kernel:
        """`registers` caps them on NVIDIA. Several threads may build at once."""
        api = self.info.api
        options = [f"{_REGISTER_OPTION[api]}={registers}"] if registers and self.info.runs_ptx else []
        texts = tuple((key, str(value)) for key, value in {**defines, "HAS_PTX": int(self.has_ptx)}.items())
        source = Source(self.folder / file, api, name, texts, options=(*self.task.compiler_options, *options))
        return self.audited(self.device.compile(source), claims)

    def audited(self, kernel: Kernel, claims: Sequence[Claim]) -> Kernel:
        """Builds it, and raises Refusal if the compiled code does not bear out a claim."""
        self.device.build(kernel)
        rows = audit(self.device, kernel, claims, self.has_ptx)
        for row in rows:
            self.report.add("micro_code", row)
        if reasons := [row["reason"] for row in rows if row["status"] == Refusal.status]:
            raise Refusal(reasons[0])
        return kernel

    def open_for_building(self) -> None:
        """Before several threads build: only one of them may open the device."""
        if not self.device.builds_on_host:
            self.device.finish()

    @cached_property
    def _harness(self) -> tuple[Utilities, DeviceArrays, Timer]:
        utilities = Utilities(self.device)
        memory = DeviceArrays(self.device, utilities, [])
        memory.add_zeroed("clocks", np.dtype(np.uint64), (ROUNDS + 1,))
        self._watch = Watch(self.info)
        return utilities, memory, Timer(self.device, utilities, memory, replace(self.task.settings, flush_bytes=0))

    @property
    def buffers(self) -> dict[str, Buffer]:
        return self._harness[1].buffers

    def allocate(self, name: str, nbytes: int) -> None:
        self.buffers[name] = self.device.allocate(padded(nbytes))

    def put(self, name: str, values: np.ndarray) -> None:
        """The first array that a name gets decides the size of its buffer."""
        if name not in self.buffers:
            self.allocate(name, values.nbytes)
        self.device.upload(self.buffers[name], np.ascontiguousarray(values))

    def get(self, name: str, dtype: type | np.dtype, count: int) -> np.ndarray:
        values = np.empty(count, dtype)
        self.device.download(self.buffers[name], values)
        return values

    def empty_caches(self) -> None:
        nbytes = self.task.settings.flush_bytes
        if not nbytes:
            raise Unsupported("needs emptied caches, but measure.flush_bytes is 0")
        if "flush" not in self.buffers:
            self._harness[1].add_zeroed("flush", np.dtype(np.uint8), (nbytes,))
        self.device.enqueue(self._harness[0].evict("flush", nbytes, FLAG), self.buffers)

    def launch(
        self, kernel: Kernel, *args: Given, blocks: int = 1, threads: int = 1, symbols: tuple[Symbol, ...] = ()
    ) -> Launch:
        return Launch(kernel, Geometry.of([blocks], [threads]), tuple(map(_argument, args)), symbols)

    def enqueue(self, launch: Launch) -> None:
        self.device.enqueue(launch, self.buffers)

    def launch_of(self, loop: Loop, steps: int, slot: int = 1) -> Launch:
        args = ("clocks", slot, loop.warm, steps, *loop.args)
        return self.launch(loop.kernel, *args, blocks=loop.blocks, threads=loop.threads, symbols=loop.symbols)

    def elapsed_ns(self, launch: Launch) -> int:
        return self._harness[2].once(in_order(launch))

    def time(self, loop: Loop) -> Reading:
        return self.cycles(loop) if self.has_ptx else self.nanoseconds(loop)

    def cycles(self, loop: Loop) -> Reading:
        """As the first block counts them."""
        for slot in range(1, ROUNDS + 1):
            loop.before_sample(slot - 1)
            self.enqueue(self.launch_of(loop, loop.steps, slot))
        samples = self.get("clocks", np.uint64, ROUNDS + 1)[1:].tolist()
        self._look()
        return Reading("cycles", samples, loop.steps * loop.per_turn)

    def nanoseconds(self, loop: Loop) -> Reading:
        """Event times of a chain that is long beside a launch with no timed turns, whose time is taken off."""
        self.enqueue(self.launch_of(loop, 0))
        overhead = float(np.median([self.elapsed_ns(self.launch_of(loop, 0)) for _ in range(_OVERHEAD_ROUNDS)]))
        wanted_ns = max(_MIN_CHAIN_NS[self.info.kind], _MIN_CHAIN_OVER_LAUNCH * overhead)
        steps = loop.steps
        samples: list[int] = []
        while len(samples) < ROUNDS:
            loop.before_sample(len(samples))
            samples.append(self.elapsed_ns(self.launch_of(loop, steps)))
            # Also after the first sample, which an interruption may have stretched.
            if samples[-1] < wanted_ns:
                if steps == _MAX_STEPS:
                    raise Refusal(
                        f"{_MAX_STEPS} turns took only {samples[-1]} ns, so the compiler has removed the loop"
                    )
                growth = 1.3 * wanted_ns / max(samples[-1] - overhead, wanted_ns / 32)
                steps, samples = min(int(steps * growth) + 1, _MAX_STEPS), []
        self._look()
        return Reading("ns", samples, steps * loop.per_turn, overhead)

    def clock_mhz(self, reading: Reading) -> Estimate:
        """The cycles that one block counted in the launches that `nanoseconds` has just timed, over their time."""
        cycles = int(self.get("clocks", np.uint64, 2)[1])
        return replace(reading, count=1e3 * cycles).rate

    def _look(self) -> None:
        if self._watch and time.monotonic() > self._looked + _LOOK_INTERVAL_S:
            self._watch.look()
            self._looked = time.monotonic()

    def outcome(self) -> Outcome:
        outcome = self.report.outcome(asdict(self._watch.finish()) if self._watch else {})
        outcome.params["micro"] = {**self.sizes}
        return outcome


def _argument(given: Given) -> Argument:
    if isinstance(given, int):
        return Scalar.of("scalar", np.uint32(given))
    return Pointer(given or "null", given) if given is None or isinstance(given, str) else given
