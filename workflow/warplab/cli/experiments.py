"""`warplab run`, `specialize`, `fuse` and `trace`: one experiment on the user's workloads."""

import os
import stat
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from warplab.backends.discovery import SELECTOR, list_devices
from warplab.cli import output
from warplab.cli import trace_options as flags
from warplab.cli.options import AsJson, DeviceName, FixedParams, Preset, SavePath, Seed, TimeLimit, WorkloadPath
from warplab.errors import BadInput, Refusal
from warplab.experiments.fuse.export import EXPORTED_NAMES
from warplab.experiments.runner import run_task
from warplab.measure.progress import showing_progress
from warplab.results.provenance import file_hashes
from warplab.results.records import FAILED_STATUSES, Record
from warplab.study.config import StudyConfig, TraceSection, read_device_files
from warplab.study.devices import ConfiguredDevice, configure_devices
from warplab.workload.file import WorkloadFile
from warplab.workload.validation import suggestion, validate


def single_workload_command(experiment: str) -> Callable[..., None]:
    def command(
        workload: WorkloadPath,
        device: DeviceName = None,
        save: SavePath = None,
        as_json: AsJson = False,
        preset: Preset = "auto",
        seed: Seed = 0,
        time_limit: TimeLimit = None,
        params: FixedParams = None,
    ) -> None:
        run_command(
            experiment, [workload], device, save, as_json, command_config(preset, seed, time_limit), params or []
        )

    return command


def fuse(
    workloads: Annotated[list[Path], typer.Argument(metavar="A.yaml B.yaml [C.yaml ...]")],
    device: DeviceName = None,
    save: SavePath = None,
    export: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the best fused kernel and how to launch it.")
    ] = None,
    as_json: AsJson = False,
    preset: Preset = "auto",
    seed: Seed = 0,
    time_limit: TimeLimit = None,
    params: FixedParams = None,
) -> None:
    """Run independent kernels as one launch, against serial launches and streams."""
    if len(workloads) < 2:
        raise BadInput("fuse needs at least two workloads; name one twice to fuse it with itself")
    run_command(
        "fuse", workloads, device, save, as_json, command_config(preset, seed, time_limit), params or [], export
    )


def trace(
    workload: WorkloadPath,
    modes: flags.Modes = None,
    blocks: flags.Blocks = None,
    lines: flags.Lines = None,
    sample: flags.Sample = 1,
    max_bytes: flags.MaxBytes = None,
    probe: flags.ProbePath = None,
    parquet: flags.ParquetPath = None,
    perfetto: flags.PerfettoPath = None,
    device: DeviceName = None,
    save: SavePath = None,
    as_json: AsJson = False,
    preset: Preset = "auto",
    seed: Seed = 0,
    time_limit: TimeLimit = None,
    params: FixedParams = None,
) -> None:
    """Count blocks and lines, record warps, control flow or accesses, and time the tracing."""
    keys = {"modes": modes, "blocks": blocks, "lines": lines, "sample": sample, "max_bytes": max_bytes}
    options = replace(
        validate(TraceSection, keys, "options").options(), probe=probe, parquet=parquet, perfetto=perfetto
    )
    run_command(
        "trace",
        [workload],
        device,
        save,
        as_json,
        command_config(preset, seed, time_limit),
        params or [],
        trace=options,
    )


def command_config(preset: str, seed: int, time_limit: float | None) -> StudyConfig:
    return validate(StudyConfig, {"preset": preset, "seed": seed, "measure": {"time_limit_s": time_limit}}, "options")


def run_command(
    experiment: str,
    paths: Sequence[Path],
    device_name: str | None,
    save: Path | None,
    as_json: bool,
    config: StudyConfig,
    assignments: Sequence[str],
    export: Path | None = None,
    html: Path | None = None,
    **options: Any,
) -> list[Record]:
    """`options` replace fields of the task."""
    files = [WorkloadFile(path) for path in paths]
    device = _choose_device(device_name, files)
    inputs = [path for file in files for path in file.files_used(device.info.api, with_reference=experiment == "run")]
    task = device.task(config.preset, config.seed, config.measure)
    limit = config.measure.time_limit_s or task.settings.time_limit_s
    task = replace(task, save=save, export=export, settings=replace(task.settings, time_limit_s=limit))
    task = replace(task, **options)
    tasks = device.at_each_point(task, files, _fixed_params(assignments, files))
    inputs += [task.trace.probe] if task.trace.probe else []
    _check_outputs(
        {"--save": save, "--parquet": task.trace.parquet, "--perfetto": task.trace.perfetto}, inputs, len(tasks)
    )
    _check_outputs({"--html": html}, inputs, len(tasks))
    if export:
        _check_export_folder(export, save, len(tasks))
    name, info, records, failures = " + ".join(file.name for file in files), device.info, [], []
    print(f"{experiment} of {name} on {info.selector}, {info.name} ({info.kind})", file=sys.stderr)
    sources = file_hashes(inputs)
    for number, task in enumerate(tasks, start=1):
        if len(tasks) > 1:
            print(f"point {number} of {len(tasks)}", file=sys.stderr)
        with showing_progress():
            record, failure = run_task(experiment, name, task)
        record.provenance["sources"] = sources
        records.append(record)
        failures += [failure] if failure else []
    if len(failures) == len(records):
        raise failures[0]
    (output.print_json if as_json else output.print_text)(records)
    for record in records:
        output.print_warnings(record)
    has_failed_row = any(row["status"] in FAILED_STATUSES for record in records for row in record.unmeasured)
    if failures or has_failed_row:
        raise typer.Exit(min((failure.exit_status for failure in failures), default=1))
    if any(row["status"] == Refusal.status for record in records for row in record.tables.get("trace_modes", [])):
        raise typer.Exit(Refusal.exit_status)
    return records


def _fixed_params(assignments: Sequence[str], files: Sequence[WorkloadFile]) -> dict[str, str]:
    known = [name for file in files for name in file.param_names]
    fixed = {}
    for name, _, value in (assignment.partition("=") for assignment in assignments):
        if not value:
            raise BadInput(f"--param: expected NAME=VALUE, not '{name}'")
        if name.strip() not in known:
            raise BadInput(f"--param: there is no param '{name}'{suggestion(name, known)}")
        fixed[name.strip()] = value
    return fixed


def _choose_device(name: str | None, files: Sequence[WorkloadFile]) -> ConfiguredDevice:
    """A device file applies only where it is named: its sizes are for a study's workloads, not for any of that name."""
    device_files = read_device_files() if name and not SELECTOR.fullmatch(name) else {}
    try:
        candidates = configure_devices([name or "auto"], list_devices(), device_files)
    except BadInput as error:
        raise BadInput(f"--device: {error}") from None
    for device in candidates:
        if all(device.info.api in file.languages for file in files):
            return device
    info = candidates[0].info
    lacking = next(file for file in files if info.api not in file.languages)
    raise BadInput(f"{lacking.path}: source: there is no {info.api} source to run on {info.selector} ({info.name})")


def _check_outputs(paths: Mapping[str, Path | None], inputs: Sequence[Path], points: int) -> None:
    """Before measuring, so that a mistake costs no time."""
    taken = dict.fromkeys(map(Path.resolve, inputs), "one of the workload's own files")
    for flag, path in paths.items():
        if path is None:
            continue
        if points > 1:
            raise BadInput(f"{flag}: the sweep has {points} points; choose one with --param NAME=VALUE")
        if not _can_write_file(path):
            raise BadInput(f"{flag}: cannot write the file {path}")
        own = path.resolve()
        if own in taken:
            raise BadInput(f"{flag}: {path} is {taken[own]}")
        if other := next((other for other in taken if other in own.parents or own in other.parents), None):
            raise BadInput(f"{flag}: {path} and {other} would make one name both a file and a folder")
        taken[own] = f"also the file of {flag}"


def _can_write_file(path: Path) -> bool:
    """A new file takes the old one's place, which must not happen to a pipe or a device."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return False
    except FileNotFoundError:
        pass
    except OSError:
        return False
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    return folder.is_dir() and os.access(folder, os.W_OK)


def _check_export_folder(export: Path, save: Path | None, points: int) -> None:
    if points > 1:
        raise BadInput(f"--export: the sweep has {points} points; choose one with --param NAME=VALUE")
    folder = next(path for path in (export.absolute(), *export.absolute().parents) if os.path.lexists(path))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise BadInput(f"--export: cannot write into the folder {export}")
    if save and export.resolve().is_relative_to(save.resolve()):
        raise BadInput(f"--export: {export} needs a folder where --save writes a file")
    for path in (export / name for name in EXPORTED_NAMES):
        if os.path.lexists(path):
            raise BadInput(f"--export: {path} exists, and an export overwrites nothing")
        if save and save.resolve().is_relative_to(path.resolve()):
            raise BadInput(f"--save: --export writes {path}")
