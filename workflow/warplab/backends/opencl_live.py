"""Drives a PyOpenCL kernel inside the user's program."""

import operator
from functools import cached_property
from typing import Any

import numpy as np
import pyopencl as cl

from warplab.backends.live import Copies, Layout, LiveKernel, Loader, RawCall, Stopwatch
from warplab.errors import Refusal

# OpenCL does not tell how much is free.
_MAX_SHARE_OF_MEMORY = 0.25


def device_identity(device: Any) -> tuple[str, str, str, int]:
    """The same in every process, unlike the order of platforms."""
    siblings = device.platform.get_devices()
    return device.platform.name, device.platform.version, device.name, siblings.index(device)


def _root(buffer: Any) -> Any:
    return buffer.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT) or buffer


def _is_own_memory(root: Any) -> bool:
    return not root.get_info(cl.mem_info.FLAGS) & cl.mem_flags.USE_HOST_PTR


def _place(buffer: Any) -> tuple[int, bool]:
    """Asking the driver takes too long for every launch, so a Buffer keeps the answer. A pool's are all whole."""
    if not isinstance(buffer, cl.Buffer):
        return buffer.int_ptr, True
    root = _root(buffer)
    buffer._warplab_place = (root.int_ptr, _is_own_memory(root))
    return buffer._warplab_place


class OpenCLKernel(LiveKernel):
    api = "opencl"
    # A sub-buffer starts on a boundary of at least 128 bytes.
    pointer_source = "owner{i}, traits{i} = getattr(a{i}, '_warplab_place', None) or place(a{i})"
    context_source = (
        "queue.device if has_devices else None, block, "
        "options.get('g_times_l') if options else None, not options or options.get('global_offset') is None"
    )
    grid_source = "grid"
    any_grid_source = "len(grid), not block or options.get('g_times_l') or not any(map(mod, grid, block))"
    pointer_types = (cl.Buffer, cl._cl.PooledBuffer)
    local_types = (cl.LocalMemory,)
    launch_errors = (cl.Error, RuntimeError)

    def __init__(self, kernel: Any, source: str | None) -> None:
        super().__init__(kernel, source)
        self.key_names = {"place": _place, "mod": operator.mod, "has_devices": kernel.context.num_devices > 1}
        self._timing_queues: dict[Any, Any] = {}

    @property
    def name(self) -> str:
        return str(self.kernel.function_name)

    @cached_property
    def code(self) -> str:
        return self._source or self.kernel.get_info(cl.kernel_info.PROGRAM).get_info(cl.program_info.SOURCE) or ""

    def build_options(self, call: RawCall) -> list[str]:
        import shlex

        program = self.kernel.get_info(cl.kernel_info.PROGRAM)
        return shlex.split(program.get_build_info(call.queue.device, cl.program_build_info.OPTIONS))

    def device(self, call: RawCall) -> tuple[str, str, str, int]:
        if call.queue.device not in call.queue.device.platform.get_devices():
            raise Refusal("another process cannot compile for a sub-device")
        return device_identity(call.queue.device)

    def cpu_cores(self, call: RawCall) -> int | None:
        device = call.queue.device
        return device.max_compute_units if device.type & cl.device_type.CPU else None

    def layout(self, call: RawCall) -> Layout:
        roots: dict[int, Any] = {}
        pointers = {}
        for index, arg in enumerate(call.args):
            if isinstance(arg, self.pointer_types):
                root = _root(arg)
                roots.setdefault(root.int_ptr, root)
                pointers[index] = (list(roots).index(root.int_ptr), arg.get_info(cl.mem_info.OFFSET))
        return Layout(
            [(root, root.get_info(cl.mem_info.SIZE)) for root in roots.values()],
            pointers,
            all(map(_is_own_memory, roots.values())),
            _geometry(call),
            {index: arg.size for index, arg in enumerate(call.args) if isinstance(arg, cl.LocalMemory)},
        )

    def is_off_limits(self, call: RawCall) -> bool:
        """An empty launch proves nothing, and one that waits for the program would never end while that waits."""
        events = call.options.get("wait_for")
        is_held = isinstance(events, list | tuple) and any(
            isinstance(event, cl.UserEvent) and not _has_ended(event) for event in events
        )
        has_options_by_position = len(call.args) > self.kernel.num_args
        return is_held or has_options_by_position or 0 in call.grid

    def launch(self, kernel: Any, call: RawCall) -> Any:
        return kernel(call.queue, call.grid, call.block, *call.args, **call.options)

    def launch_timed(self, call: RawCall) -> tuple[Any, Stopwatch]:
        """If the user's queue keeps no times, the launch goes through one that does, in the same place in the order."""
        if call.queue.properties & cl.command_queue_properties.PROFILING_ENABLE:
            event = self.launch(self.kernel, call)
        else:
            if call.queue not in self._timing_queues:
                self._timing_queues[call.queue] = _profiling_queue(call.queue)
            queue = self._timing_queues[call.queue]
            options = {**call.options, "wait_for": [_marker_before(call)]}
            event = self.launch(self.kernel, call._replace(queue=queue, options=options))
            queue.flush()
            is_unordered = call.queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
            (cl.enqueue_marker if is_unordered else cl.enqueue_barrier)(call.queue, wait_for=[event])
        return event, _stopwatch(event)

    def loader(self, call: RawCall) -> Loader:
        context, device = call.queue.context, call.queue.device

        def load(binary: bytes, entry: str, options: list[str], types: list[str | None]) -> Any:
            kernel = cl.Kernel(cl.Program(context, [device], [binary]).build(options, [device]), entry)
            kernel.set_scalar_arg_dtypes([name and np.dtype(name) for name in types])
            return kernel

        return load

    def with_fixed_values(self, variant: Any, call: RawCall) -> Any:
        """A kernel keeps its arguments, and not setting them again wins back some of the launcher's own time."""
        pointers = [index for index, arg in enumerate(call.args) if isinstance(arg, self.pointer_types)]
        set_arg, enqueue = variant.set_arg, cl.enqueue_nd_range_kernel

        def launch(queue: Any, grid: Any, block: Any, *args: Any, **options: Any) -> Any:
            if options:
                return variant(queue, grid, block, *args, **options)
            for index in pointers:
                set_arg(index, args[index])
            return enqueue(queue, variant, grid, block)

        return launch

    def copies(self, call: RawCall, layout: Layout) -> Copies:
        if 2 * sum(nbytes for _, nbytes in layout.regions) > _MAX_SHARE_OF_MEMORY * call.queue.device.global_mem_size:
            raise Refusal("two copies of the launch's buffers would take more than a quarter of the device's memory")
        return _OpenCLCopies(call, layout)


def _geometry(call: RawCall) -> tuple[list[int], list[int]] | None:
    if not call.block or len(call.block) != len(call.grid) or call.options.get("global_offset") is not None:
        return None
    sizes, block = [*map(int, call.grid)], [*map(int, call.block)]
    if call.options.get("g_times_l"):
        return sizes, block
    return None if any(map(operator.mod, sizes, block)) else ([*map(operator.floordiv, sizes, block)], block)


def _profiling_queue(beside: Any) -> Any:
    return cl.CommandQueue(beside.context, beside.device, cl.command_queue_properties.PROFILING_ENABLE)


def _marker_before(call: RawCall) -> Any:
    """Ends when the call's launch could start."""
    marker = cl.enqueue_marker(call.queue, wait_for=call.options.get("wait_for"))
    call.queue.flush()
    return marker


def _has_ended(event: Any) -> bool:
    """An error ends a launch too, and reading its times then raises."""
    return bool(event.command_execution_status <= cl.command_execution_status.COMPLETE)


def _stopwatch(event: Any) -> Stopwatch:
    def elapsed_s() -> float | None:
        return (event.profile.end - event.profile.start) / 1e9 if _has_ended(event) else None

    return elapsed_s


class _OpenCLCopies(Copies):
    def __init__(self, call: RawCall, layout: Layout) -> None:
        self._call: RawCall | None = call
        self._layout: Layout | None = layout
        self._queue = _profiling_queue(call.queue)
        self._buffers = [
            [cl.Buffer(call.queue.context, cl.mem_flags.READ_WRITE, nbytes) for _, nbytes in layout.regions]
            for _ in range(2)
        ]
        self._views: list[Any] = []
        self._last = cl.enqueue_barrier(self._queue, wait_for=[_marker_before(call)])

    def run(self, kernel: Any, copy: int) -> Stopwatch:
        assert self._call is not None and self._layout is not None
        call, buffers = self._call, self._buffers[copy]
        for target, (root, nbytes) in zip(buffers, self._layout.regions, strict=True):
            self._last = cl.enqueue_copy(self._queue, target, root, byte_count=nbytes)
        args = list(call.args)
        for index, (region, offset_bytes) in self._layout.pointers.items():
            whole = buffers[region]
            args[index] = whole.get_sub_region(offset_bytes, whole.size - offset_bytes) if offset_bytes else whole
            self._views.append(args[index])
        self._last = kernel(self._queue, call.grid, call.block, *args, **{**call.options, "wait_for": None})
        # A kernel keeps its arguments, and the program may launch it with them after the copies are gone.
        kernel.set_args(*call.args)
        return _stopwatch(self._last)

    def close_queue(self) -> None:
        assert self._call is not None
        self._queue.flush()
        cl.enqueue_barrier(self._call.queue, wait_for=[self._last])
        self._call = self._layout = None

    def read(self, copy: int, region: int, offset_bytes: int, target: np.ndarray) -> None:
        cl.enqueue_copy(self._queue, target, self._buffers[copy][region], src_offset=offset_bytes, is_blocking=True)

    def release(self) -> None:
        self._buffers, self._views, self._queue = [], [], None
