"""What the commands that measure share: from workloads and options to records, their output and an exit status."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import typer

from warplab.backends.discovery import SELECTOR, list_devices
from warplab.cli import output
from warplab.cli.destinations import check_export_folder, check_files
from warplab.errors import BadInput, Refusal
from warplab.experiments.runner import run_task
from warplab.measure.progress import showing_progress
from warplab.results.provenance import file_hashes
from warplab.results.records import FAILED_STATUSES, Record
from warplab.study.config import StudyConfig, read_device_files
from warplab.study.devices import ConfiguredDevice, configure_devices
from warplab.workload.file import WorkloadFile
from warplab.workload.validation import suggestion, validate


def command_config(preset: str, seed: int, time_limit: float | None) -> StudyConfig:
    return validate(StudyConfig, {"preset": preset, "seed": seed, "measure": {"time_limit_s": time_limit}}, "options")


def run_command(
    experiment: str,
    paths: Sequence[Path],
    device_name: str | None,
    as_json: bool,
    config: StudyConfig,
    assignments: Sequence[str] | None,
    *,
    html: Path | None = None,
    **options: Any,
) -> list[Record]:
    """`options` replace fields of the task."""
    files = [WorkloadFile(path) for path in paths]
    device = _choose_device(device_name, files)
    inputs = [path for file in files for path in file.files_used(device.info.api, with_reference=experiment == "run")]
    task = device.task(config.preset, config.seed, config.measure)
    limit = config.measure.time_limit_s or task.settings.time_limit_s
    task = replace(task, settings=replace(task.settings, time_limit_s=limit), **options)
    tasks = device.at_each_point(task, files, _fixed_params(assignments or (), files))
    inputs += [task.trace.probe] if task.trace.probe else []
    written = {"--save": task.save, "--parquet": task.trace.parquet, "--perfetto": task.trace.perfetto, "--html": html}
    check_files(written, inputs, len(tasks))
    if task.export:
        check_export_folder(task.export, task.save, len(tasks))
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
