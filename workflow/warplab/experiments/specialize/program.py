"""Times whole programs that launch one kernel many times: as it is, always specialized, and through the launcher."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from warplab.backends import standalone
from warplab.backends.offline import identity_of
from warplab.errors import DeviceFault, Refusal, WrongResult
from warplab.experiments.task import Outcome, Task, ok
from warplab.measure import compare
from warplab.measure.child import claim_device, note_stage
from warplab.measure.conditions import Watch
from warplab.measure.statistics import median
from warplab.results.records import Row
from warplab.workload.file import WorkloadFile
from warplab.workload.load import load_workload
from warplab.workload.model import Argument, Array, LocalMemory, Pointer, Scalar, Workload
from warplab.workload.textfile import read_text

MODES = ("generic", "always", "adaptive")
_MAX_LAUNCHES = 10_000
# On a slower device the programs end at the first count that the generic one reaches after this long.
_BUDGET_S = {"paper": 10.0, "quick": 1.5}
_WAIT_EVERY = 100
# Each of these names a cache of compiled code, or of PyOpenCL's.
_CACHE_VARIABLES = ("WARPLAB_CACHE_DIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "POCL_CACHE_DIR", "XDG_CACHE_HOME")
# On a GPU the adaptive program may be this far behind, and must be ahead where this many compile times could be saved.
_SLACK_SHARE, _SLACK_MS, _COMPILE_TIMES = 0.03, 5.0, 3
_MIN_KERNEL_MS = 0.1


def measure(task: Task, max_launches: int = _MAX_LAUNCHES, wait_every: int = _WAIT_EVERY) -> Outcome:
    subject = task.subjects[0]
    workload = load_workload(WorkloadFile(subject.path), task.target({**subject.params, **subject.point}))
    counts = checkpoints(max_launches)
    # As installing a package does. Python would otherwise compile warplab's modules inside the timed region.
    compileall.compile_dir(Path(standalone.__file__).parents[1], quiet=2)
    with tempfile.TemporaryDirectory(prefix="warplab-") as scratch:
        folder = Path(scratch)
        spec = _describe(workload, task) | {"budget_s": _BUDGET_S[task.preset], "wait_every": wait_every}
        for index, array in enumerate(workload.arrays.values()):
            np.save(folder / f"{index}.npy", array.make())
        claim_device(task.device.lock_key)
        results, watch = {}, Watch(task.device, own_processes=0)
        for mode in MODES:
            note_stage(f"the {mode} program")
            results[mode] = _run(folder, mode, spec | {"checkpoints": counts})
            counts = counts[: len(results[mode]["times_ns"])]
        warnings = ["other processes used the device"] if watch.finish().shared_device else []
        _check_outputs(workload.arrays, folder)
    samples = [
        {"variant": mode, "phase": "program", "elapsed_ns": result["times_ns"]} for mode, result in results.items()
    ]
    rows = [row | ok(warnings) for row in rows_of(counts, results, has_target=task.device.kind == "GPU")]
    return Outcome({"specialize_program": rows}, samples, {workload.name: dict(workload.params)})


def checkpoints(max_launches: int) -> list[int]:
    steps = (round(step * 10**power) for power in range(9) for step in (1, 1.5, 2, 3, 4, 5, 7))
    return sorted({min(count, max_launches) for count in steps})


def _describe(workload: Workload, task: Task) -> dict[str, Any]:
    step, *others = workload.steps
    source, geometry = step.source, step.geometry
    if others or workload.symbols or source.preludes:
        raise Refusal("a whole program is timed for one launch of one file, with no symbols")
    folders = [source.path.parent, *source.include_dirs]
    return {
        "api": task.device.api,
        "device": identity_of(task.device),
        "code": "".join(f"#define {name} {value}\n" for name, value in source.defines) + read_text(source.path),
        "kernel": source.kernel,
        "options": [*source.options, *(f"-I{path.resolve()}" for path in folders if " " not in str(path.resolve()))],
        "grid": geometry.grid[: geometry.dimensions],
        "block": geometry.block[: geometry.dimensions],
        "args": [_describe_argument(arg) for arg in step.args],
        "arrays": list(workload.arrays),
    }


def _describe_argument(arg: Argument) -> dict[str, Any]:
    if isinstance(arg, LocalMemory):
        return {"local": arg.nbytes}
    if isinstance(arg, Pointer) and arg.buffer and not arg.offset_bytes:
        return {"buffer": arg.buffer}
    if isinstance(arg, Scalar) and arg.lanes == 1 and arg.dtype.kind in "iuf":
        return {"dtype": arg.dtype.name, "data": arg.data.hex()}
    raise Refusal(f"a whole program is timed with whole arrays and plain numbers, and '{arg.name}' is neither")


def _run(folder: Path, mode: str, spec: dict[str, Any]) -> dict[str, Any]:
    """In a new process, with every cache empty."""
    (folder / "program.json").write_text(json.dumps(spec), encoding="utf-8")
    caches = {name: folder / mode / name for name in _CACHE_VARIABLES}
    for cache in caches.values():
        cache.mkdir(parents=True)
    command = [sys.executable, "-P", standalone.__file__, str(folder), mode]
    environment = os.environ | {name: str(cache) for name, cache in caches.items()}
    # The program ends once this pipe is closed, also by a job that is killed.
    lifeline, held = os.pipe()
    try:
        process = subprocess.run(command, env=environment, stdin=lifeline, capture_output=True, text=True, check=False)
    finally:
        os.close(lifeline)
        os.close(held)
    if process.returncode != 0:
        raise DeviceFault(f"ended with status {process.returncode}:\n{process.stderr[-600:]}")
    result = json.loads(process.stdout.splitlines()[-1])
    if mode == "always" and result["explanation"]["state"] != "specialized":
        raise Refusal(result["explanation"]["reason"])
    return result


def _check_outputs(arrays: Mapping[str, Array], folder: Path) -> None:
    """Every array, as the last launch of each program left it."""
    for index, (name, array) in enumerate(arrays.items()):
        initial, generic, *others = (
            Array.of(np.load(folder / f"{index}{suffix}.npy", mmap_mode="r"))
            for suffix in ("", *(f".{mode}" for mode in MODES))
        )
        for mode, other in zip(MODES[1:], others, strict=True):
            if not array.is_compared or not compare.difference(other, generic, compare.EXACT):
                continue
            stated = array.tolerance and compare.stated_tolerances(array.dtype, array.tolerance)
            if found := compare.difference(other, generic, stated or compare.default_tolerances(generic, initial)):
                raise WrongResult(f"'{name}' differs after the {mode} program: {found.description}")


def rows_of(counts: Sequence[int], results: Mapping[str, Mapping[str, Any]], has_target: bool) -> list[Row]:
    times_ms = {mode: np.array(result["times_ns"]) / 1e6 for mode, result in results.items()}
    generic, always = times_ms["generic"], times_ms["always"]
    # The first launch of `always` holds the compiler's time, and each later one saves what can be saved.
    saving_ms = ((generic[-1] - generic[0]) - (always[-1] - always[0])) / max(counts[-1] - counts[0], 1)
    compile_ms = 1e3 * results["always"]["explanation"]["compile_s"]
    added = median([wrapped - raw for raw, wrapped in results["always"]["host_ns"]])
    rows = []
    for mode, result in results.items():
        explanation = result.get("explanation", {"specialized_launches": 0, "compile_s": None})
        generic_launches = counts[-1] - explanation["specialized_launches"]
        for count, own_ms, generic_ms in zip(counts, times_ms[mode].tolist(), generic.tolist(), strict=True):
            row: Row = {"mode": mode, "launches": count, "time_ms": own_ms, "speedup": generic_ms / own_ms}
            row["specialized_launches"] = max(count - generic_launches, 0)
            row["compile_ms"] = explanation["compile_s"] and 1e3 * explanation["compile_s"]
            row["possible_saving_ms"] = possible_ms = count * float(saving_ms)
            if has_target and mode == "adaptive" and generic[-1] / counts[-1] >= _MIN_KERNEL_MS:
                must_be_ahead = possible_ms > _COMPILE_TIMES * compile_ms
                slack_ms = 0 if must_be_ahead else max(_SLACK_SHARE * generic_ms, _SLACK_MS)
                row["meets_target"] = own_ms < generic_ms + slack_ms
            rows.append(row | (added.columns("added_host_us", 1e-3) if mode == "always" else {}))
    return rows
