"""Load latency against working set: one thread follows a random cycle of pointers, one to a cache line."""

from dataclasses import asdict, replace

import numpy as np

from warplab.backends.base import Device, Launch, in_order
from warplab.errors import WrongResult
from warplab.experiments.task import Outcome, Task, ok
from warplab.measure.conditions import Watch
from warplab.measure.memory import DeviceArrays, check_fits
from warplab.measure.statistics import median
from warplab.measure.timing import Timer
from warplab.measure.utilities import Utilities
from warplab.results.records import Row
from warplab.workload.model import Array, Geometry, Pointer, Scalar, Source

_ROUNDS = 7
_ALIGNMENT = 2 << 20
# A shorter chase is swamped by its launch on a CPU, where the host's thread is still at work as it starts.
_MIN_CHASE_NS = 4_000_000
_MIN_STEPS, _MAX_STEPS = 1 << 13, 1 << 23
_LINK_BLOCK_THREADS = 64
# The fields of the kernel's `state`.
_CURSOR_BYTES, _STEPS_TAKEN, _CYCLES = range(3)


def measure(task: Task) -> Outcome:
    sizes = {name: int(value) for name, value in task.subjects[0].params.items()}
    stride = sizes["latency_stride_bytes"]
    octaves = np.log2(sizes["latency_max_bytes"] / sizes["latency_min_bytes"])
    exponents = np.arange(0, octaves + 1e-9, 1 / sizes["latency_points_per_octave"])
    node_counts = np.unique(np.maximum(np.round(sizes["latency_min_bytes"] * 2**exponents / stride), 2).astype(int))
    rng = np.random.default_rng(task.settings.seed)
    orders = [rng.permutation(count).astype(np.uint32) for count in node_counts]
    chase = _Chase(task, task.open_device(), stride, max_nodes=int(node_counts[-1]))
    outcome = Outcome({"micro_latency": []}, params={"latency": {**sizes}})
    for order in orders:
        row, samples = chase.measure(order)
        outcome.tables["micro_latency"].append(row)
        outcome.samples += samples
    return outcome


class _Chase:
    def __init__(self, task: Task, device: Device, stride: int, max_nodes: int) -> None:
        info = self._info = task.device
        shape = (max_nodes * stride + _ALIGNMENT,)
        check_fits({"working set": Array(np.dtype(np.uint8), shape, lambda: iter(()))}, info)
        defines = (("ALIGNMENT", str(_ALIGNMENT)), ("HAS_PTX", str(int(info.runs_ptx))))
        source = Source(task.subjects[0].path, info.api, "chase", defines, options=task.compiler_options)
        self._kernel = device.compile(source)
        device.build(self._kernel)
        utilities = Utilities(device)
        self._device, self._stride = device, stride
        self._memory = DeviceArrays(device, utilities, [])
        self._memory.add_zeroed("nodes", np.dtype(np.uint8), shape)
        self._memory.add_zeroed("order", np.dtype(np.uint32), (max_nodes,))
        self._memory.add_zeroed("state", np.dtype(np.uint64), (3,))
        self._timer = Timer(device, utilities, self._memory, replace(task.settings, flush_bytes=0))
        # Enough to fill the caches that do not outlast a launch.
        self._max_warm_steps = 1 << 13 if info.kind == "GPU" else 1 << 17

    def measure(self, order: np.ndarray) -> tuple[Row, list[Row]]:
        self._link(order)
        # One whole lap leaves the caches as every later lap finds them.
        self._device.enqueue(self._chase(len(order), 0), self._memory.buffers)
        warm_steps, steps = min(len(order), self._max_warm_steps), _MIN_STEPS
        while steps < _MAX_STEPS and self._timer.once(in_order(self._chase(0, steps))) < _MIN_CHASE_NS:
            steps *= 4
        watch = Watch(self._info)
        with_chase, without, cycles = [], [], []
        for _ in range(_ROUNDS):
            without.append(self._timer.once(in_order(self._chase(warm_steps, 0))))
            with_chase.append(self._timer.once(in_order(self._chase(warm_steps, steps))))
            state = self._memory.read("state").tolist()
            cycles.append(state[_CYCLES] / steps)
            watch.look()
        if state[_CURSOR_BYTES] != int(order[state[_STEPS_TAKEN] % len(order)]) * self._stride:
            raise WrongResult(f"the chase through {len(order)} nodes did not end at the node that it should have")
        working_set = len(order) * self._stride
        row = {
            "working_set_bytes": working_set,
            "stride_bytes": self._stride,
            **median(np.subtract(with_chase, without).tolist()).columns("latency_ns", 1 / steps),
            **(median(cycles).columns("latency_cycles") if self._info.runs_ptx else {}),
            "samples": _ROUNDS,
            **asdict(watch.finish()),
            **ok([]),
        }
        chased = {"variant": f"{working_set} bytes, {steps} loads", "phase": "final", "elapsed_ns": with_chase}
        if self._info.runs_ptx:
            chased["cycles_per_load"] = cycles
        return row, [chased, {"variant": f"{working_set} bytes, 0 loads", "phase": "final", "elapsed_ns": without}]

    def _link(self, order: np.ndarray) -> None:
        buffers = self._memory.buffers
        self._device.upload(buffers["order"], order)
        self._device.upload(buffers["state"], np.array([int(order[0]) * self._stride, 0, 0], np.uint64))
        sizes = Scalar.of("count", np.uint32(len(order))), Scalar.of("stride", np.uint32(self._stride))
        geometry = Geometry.of([-(-len(order) // _LINK_BLOCK_THREADS)], [_LINK_BLOCK_THREADS])
        args = (Pointer("nodes", "nodes"), Pointer("order", "order"), *sizes)
        self._device.enqueue(Launch(replace(self._kernel, name="link_nodes"), geometry, args), buffers)

    def _chase(self, warm_steps: int, timed_steps: int) -> Launch:
        steps = Scalar.of("warm_steps", np.uint32(warm_steps)), Scalar.of("timed_steps", np.uint32(timed_steps))
        return Launch(
            self._kernel, Geometry.of([1], [1]), (Pointer("nodes", "nodes"), Pointer("state", "state"), *steps)
        )
