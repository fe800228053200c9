"""A program such as a user writes, which launches one kernel many times. Run as a script, it starts without warplab.

It reads a description and arrays from the folder that it is given, and prints its times as JSON.
"""

import importlib
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

# For the host time of a call: launches in a batch, few enough that the driver's queue never fills, and batches.
_BATCH = 10
_BATCHES = 40


class Program(NamedTuple):
    kernel: Any
    args: tuple[Any, ...]
    options: dict[str, Any]
    wait: Callable[[], Any]
    read: Callable[[str], np.ndarray]


def _number(arg: dict[str, Any]) -> Any:
    return np.frombuffer(bytes.fromhex(arg["data"]), arg["dtype"])[0]


def _cuda_program(spec: dict[str, Any], arrays: dict[str, np.ndarray]) -> Program:
    import cupy

    cupy.cuda.Device(spec["device"]).use()
    buffers = {name: cupy.asarray(values) for name, values in arrays.items()}
    args = [buffers[arg["buffer"]] if "buffer" in arg else _number(arg) for arg in spec["args"] if "local" not in arg]
    module = cupy.RawModule(code=spec["code"], options=tuple(spec["options"]), name_expressions=[spec["kernel"]])
    shared = sum(arg.get("local", 0) for arg in spec["args"])
    return Program(
        module.get_function(spec["kernel"]),
        (tuple(spec["grid"]), tuple(spec["block"]), tuple(args)),
        {"shared_mem": shared} if shared else {},
        cupy.cuda.get_current_stream().synchronize,
        lambda name: buffers[name].get(),
    )


def _opencl_program(spec: dict[str, Any], arrays: dict[str, np.ndarray]) -> Program:
    import pyopencl as cl

    *names, position = spec["device"]
    platforms = (platform for platform in cl.get_platforms() if [platform.name, platform.version] == names[:2])
    queue = cl.CommandQueue(cl.Context([next(platforms).get_devices()[position]]))
    buffers = {name: cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=own) for name, own in arrays.items()}
    args = [
        buffers[arg["buffer"]] if "buffer" in arg else cl.LocalMemory(arg["local"]) if "local" in arg else _number(arg)
        for arg in spec["args"]
    ]
    kernel = cl.Kernel(cl.Program(queue.context, spec["code"]).build(spec["options"]), spec["kernel"])
    # PyOpenCL's quickest way to launch.
    kernel.set_scalar_arg_dtypes([arg.get("dtype") for arg in spec["args"]])
    threads = tuple(blocks * size for blocks, size in zip(spec["grid"], spec["block"], strict=True))

    def read(name: str) -> np.ndarray:
        values = np.empty_like(arrays[name])
        cl.enqueue_copy(queue, values, buffers[name])
        return values

    return Program(kernel, (queue, threads, tuple(spec["block"]), *args), {}, queue.finish, read)


def _host_ns(program: Program, kernel: Any) -> float:
    args, options = program.args, program.options
    program.wait()
    # The first launch after a wait is slower.
    kernel(*args, **options)
    started = time.perf_counter_ns()
    for _ in range(_BATCH):
        kernel(*args, **options)
    return (time.perf_counter_ns() - started) / _BATCH


def main(folder: Path, mode: str) -> None:
    spec = json.loads((folder / "program.json").read_text(encoding="utf-8"))
    arrays = {name: np.load(folder / f"{index}.npy") for index, name in enumerate(spec["arrays"])}
    program = (_cuda_program if spec["api"] == "cuda" else _opencl_program)(spec, arrays)
    kernel, args, options, wait, read = program
    # Drivers finish building a kernel, and move buffers to the device, at the first launch.
    kernel(*args, **options)
    wait()

    times_ns, done = [], 0
    started = time.perf_counter_ns()
    if mode != "generic":
        kernel = importlib.import_module("warplab").specialize(kernel, always=mode == "always")
    for checkpoint in spec["checkpoints"]:
        for launch in range(done + 1, checkpoint + 1):
            kernel(*args, **options)
            if launch % spec["wait_every"] == 0:
                wait()
        wait()
        times_ns.append(time.perf_counter_ns() - started)
        done = checkpoint
        if mode == "generic" and times_ns[-1] > 1e9 * spec["budget_s"]:
            break
    result: dict[str, Any] = {"times_ns": times_ns}

    if mode != "generic":
        result["explanation"] = kernel.explain()[-1]
    for index, name in enumerate(spec["arrays"]):
        np.save(folder / f"{index}.{mode}.npy", read(name))
    if mode == "always":
        result["host_ns"] = [(_host_ns(program, program.kernel), _host_ns(program, kernel)) for _ in range(_BATCHES)]
        wait()
    print(json.dumps(result))


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    main(Path(sys.argv[1]), sys.argv[2])
