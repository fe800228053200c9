"""`warplab run`, `specialize`, `fuse` and `trace`: one experiment on the user's workloads."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from warplab.backends.discovery import SELECTOR, list_devices
from warplab.cli import output
from warplab.cli.options import AsJson, DeviceName, Preset, SavePath, Seed, TimeLimit, WorkloadPath
from warplab.errors import BadInput
from warplab.experiments.runner import run_task
from warplab.results.provenance import file_hashes
from warplab.results.records import FAILED_STATUSES
from warplab.study.config import StudyConfig, read_device_files
from warplab.study.devices import ConfiguredDevice, configure_devices
from warplab.workload.load import files_used
from warplab.workload.spec import WorkloadFile
from warplab.workload.validation import validate


def single_workload_command(experiment: str) -> Callable[..., None]:
    def command(
        workload: WorkloadPath,
        device: DeviceName = None,
        save: SavePath = None,
        as_json: AsJson = False,
        preset: Preset = "auto",
        seed: Seed = 0,
        time_limit: TimeLimit = None,
    ) -> None:
        _run(experiment, [workload], device, save, as_json, _config(preset, seed, time_limit))

    return command


def fuse(
    workloads: Annotated[list[Path], typer.Argument(metavar="A.yaml B.yaml [C.yaml ...]")],
    device: DeviceName = None,
    save: SavePath = None,
    as_json: AsJson = False,
    preset: Preset = "auto",
    seed: Seed = 0,
    time_limit: TimeLimit = None,
) -> None:
    """Run independent kernels as one launch, against serial launches and streams."""
    if len(workloads) < 2:
        raise BadInput("fuse needs at least two workloads; name one twice to fuse it with itself")
    _run("fuse", workloads, device, save, as_json, _config(preset, seed, time_limit))


def _config(preset: str, seed: int, time_limit: float | None) -> StudyConfig:
    return validate(StudyConfig, {"preset": preset, "seed": seed, "measure": {"time_limit_s": time_limit}}, "options")


def _run(
    experiment: str,
    paths: Sequence[Path],
    device_name: str | None,
    save: Path | None,
    as_json: bool,
    config: StudyConfig,
) -> None:
    files = [WorkloadFile(path) for path in paths]
    device = _choose_device(device_name, files)
    inputs = [path for file in files for path in files_used(file, device.info.api)]
    if save:
        _check_save_path(save, inputs)
    task = device.task([device.subject(file) for file in files], config.preset, config.seed, config.measure)
    limit = config.measure.time_limit_s or task.settings.time_limit_s
    task = replace(task, save=save, settings=replace(task.settings, time_limit_s=limit))
    name = " + ".join(file.name for file in files)
    print(f"{experiment} of {name} on {device.info.selector}, {device.info.name} ({device.info.kind})", file=sys.stderr)
    record, failure = run_task(experiment, name, task)
    if failure:
        raise failure
    record.provenance["sources"] = file_hashes(inputs)
    (output.print_json if as_json else output.print_text)(record)
    output.print_warnings(record)
    if any(row["status"] in FAILED_STATUSES for row in record.unmeasured):
        raise typer.Exit(1)


def _choose_device(name: str | None, files: Sequence[WorkloadFile]) -> ConfiguredDevice:
    """A device file applies only where it is named: its sizes are for a study's workloads, not for any of that name."""
    device_files = read_device_files() if name and not SELECTOR.fullmatch(name) else {}
    try:
        candidates = configure_devices([name or "auto"], list_devices(), device_files)
    except BadInput as error:
        raise BadInput(f"--device: {error}") from None
    for device in candidates:
        if all(device.info.api in file.sources for file in files):
            return device
    info = candidates[0].info
    lacking = next(file for file in files if info.api not in file.sources)
    raise BadInput(f"{lacking.path}: source: there is no {info.api} source to run on {info.selector} ({info.name})")


def _check_save_path(save: Path, inputs: Sequence[Path]) -> None:
    """Before measuring, so that a mistake costs no time."""
    folder = next(parent for parent in save.absolute().parents if parent.exists())
    if save.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise BadInput(f"--save: cannot write the file {save}")
    if save.resolve() in map(Path.resolve, inputs):
        raise BadInput(f"--save: {save} is one of the workload's own files")
