"""Lists the timed jobs of one experiment on one device."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from urllib.parse import quote

from warplab.bundled import own_or_bundled
from warplab.errors import BadInput
from warplab.experiments.fuse.units import MICRO_UNITS as MODEL_UNITS
from warplab.experiments.micro.parts import BANDWIDTH, PARTS
from warplab.experiments.micro.sizes import default_sizes
from warplab.experiments.profile.units import MICRO_UNITS as CEILING_UNITS
from warplab.experiments.runner import measuring_code_hash, swept_values
from warplab.experiments.task import Subject, Task
from warplab.results.layout import raw_path
from warplab.results.provenance import fingerprints
from warplab.study.check_jobs import check_options, fault_jobs
from warplab.study.config import StudyConfig
from warplab.study.devices import CLUSTER_POINT_MARK, ConfiguredDevice
from warplab.study.identity import was_measured_elsewhere
from warplab.study.job import Job
from warplab.study.selection import choose_pairs, choose_ratio_pairs
from warplab.workload.file import WorkloadFile
from warplab.workload.model import Language

MICRO_FOLDER = Path("kernels/micro")
# Stands before each swept value in the name of a raw file.
POINT_MARK = ","
# Timed as whole programs too: one that gains much, one that gains some, and the one with the largest buffers to copy.
_PROGRAM_WORKLOADS = {"paper": ("kmeans", "conv2d", "saxpy"), "quick": ("conv2d",)}
_QUICKLY_TRACED = "bfs"
# A CPU's driver takes seconds to compile each counting kernel, so a quick run leaves out these built-in workloads.
_NOT_QUICKLY_PROFILED = {"conv2d", "histogram", "maxpool", "reduction", "sha256"}


def list_jobs(
    experiment: str, device: ConfiguredDevice, workloads: Mapping[str, WorkloadFile], config: StudyConfig
) -> dict[str, Job]:
    """By the stem of the file that each one writes."""
    task = device.task(config.preset, config.seed, config.measure)
    if experiment == "micro":
        return {job.workload: job for job in _micro_jobs(device, task)}
    groups = choose_pairs(list(workloads), config) if experiment == "fuse" else [(name,) for name in workloads]
    jobs = {}
    for group in groups:
        files, stem = [workloads[name] for name in group], _stem(*group)
        if experiment == "trace":
            task = replace(task, trace=config.trace.options(_trace_modes(task.preset, group[0])))
        if experiment == "check":
            task = replace(task, check=check_options(config.check, task.preset, group[0]))
        for at_point in device.at_each_point(task, files):
            job = _job(experiment, files, at_point)
            values = swept_values(job.workload, at_point).items()
            jobs[stem + "".join(f"{POINT_MARK}{_stem(name)}={value}" for name, value in values)] = job
            if experiment == "specialize" and group[0] in _PROGRAM_WORKLOADS[task.preset] and not values:
                jobs[f"{stem}+program"] = _job("specialize_program", files, at_point)
    if experiment == "profile":
        return _with_ceilings(jobs, device, task, config)
    jobs |= fault_jobs(task, config.check) if experiment == "check" else {}
    return _with_fusion_inputs(jobs, groups, device, workloads, config) if experiment == "fuse" else jobs


def is_sweep_point(raw_file: Path) -> bool:
    return POINT_MARK in raw_file.name or CLUSTER_POINT_MARK in raw_file.name


def _stem(*names: str) -> str:
    return "+".join(quote(name, safe="") for name in names)


def _micro_records(
    units: Sequence[str], device: ConfiguredDevice, task: Task, config: StudyConfig
) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """The raw files of these jobs of `micro` that another can read, and those of them that this run writes."""
    planned = {job.workload for job in _micro_jobs(device, task)} if "micro" in config.experiments else set()
    paths = {unit: raw_path(device.label, "micro", unit) for unit in units}
    awaited = tuple(path for unit, path in paths.items() if unit in planned)
    readable = tuple(
        path
        for path in paths.values()
        if path in awaited or (path.exists() and not was_measured_elsewhere(path, device.info))
    )
    return readable, awaited


def _with_ceilings(
    jobs: Mapping[str, Job], device: ConfiguredDevice, task: Task, config: StudyConfig
) -> dict[str, Job]:
    records, awaited = _micro_records(CEILING_UNITS, device, task, config)
    if task.preset == "quick" and config.workloads == ["auto"] and jobs.keys() - _NOT_QUICKLY_PROFILED:
        jobs = {unit: job for unit, job in jobs.items() if unit not in _NOT_QUICKLY_PROFILED}
    return {unit: replace(job, task=replace(job.task, records=records), awaited=awaited) for unit, job in jobs.items()}


def _with_fusion_inputs(
    fusions: Mapping[str, Job],
    groups: Sequence[tuple[str, ...]],
    device: ConfiguredDevice,
    workloads: Mapping[str, WorkloadFile],
    config: StudyConfig,
) -> dict[str, Job]:
    """Each fusion reads the device's model and its workloads' runs alone; some are also run at other time ratios."""
    task = device.task(config.preset, config.seed, config.measure)
    if task.preset == "quick" and config.fuse.sizes != "equal":
        return dict(fusions)
    model, awaited_model = _micro_records(MODEL_UNITS, device, task, config)
    is_equal = config.fuse.sizes != "given"
    ratio_pairs = choose_ratio_pairs(groups, config) if is_equal else []
    jobs, alone = {}, {}
    for name in dict.fromkeys(name for group in (*groups, *ratio_pairs) for name in group):
        first, *other_points = device.at_each_point(replace(task, records=model), [workloads[name]])
        if not other_points and not first.subjects[0].point:
            jobs[_stem(name)] = _job("fuse_alone", [workloads[name]], first)
            alone[first.subjects[0].path] = raw_path(device.label, "fuse", device.file_stem(_stem(name)))

    def reading(own: Task, time_ratio: float | None) -> Task:
        records = dict.fromkeys([*model, *(alone[subject.path] for subject in own.subjects if subject.path in alone)])
        return replace(own, records=tuple(records), time_ratio=time_ratio)

    jobs |= {unit: replace(job, task=reading(job.task, 1 if is_equal else None)) for unit, job in fusions.items()}
    for pair, ratio in product(ratio_pairs, (ratio for ratio in config.fuse.ratios if ratio != 1)):
        files = [workloads[name] for name in pair]
        if all(file.path in alone for file in files):
            job = _job("fuse_ratios", files, reading(device.at_each_point(task, files)[0], ratio))
            jobs[f"{_stem(*pair)}+ratio={ratio:g}"] = replace(job, workload=f"{job.workload} at {ratio:g}:1")
    written = {*alone.values(), *awaited_model}
    return {
        unit: replace(job, awaited=tuple(path for path in job.task.records if path in written))
        for unit, job in jobs.items()
    }


def _trace_modes(preset: str, workload: str) -> tuple[str, ...]:
    """A quick run has time for more than counts on one workload only."""
    return ("all",) if preset == "paper" else ("timeline", "sequence", "memory") * (workload == _QUICKLY_TRACED)


def _job(table: str, files: Sequence[WorkloadFile], task: Task) -> Job:
    api = task.device.api
    checks_reference = table in ("run", "micro_bandwidth")
    inputs = {path: mark for file in files for path, mark in _inputs(file, api, checks_reference).items()}
    lacking = [file.name for file in files if api not in file.languages]
    return Job(
        table,
        " + ".join(file.name for file in files),
        task,
        inputs,
        measuring_code_hash(table),
        f"{lacking[0]} has no {api} source" if lacking else None,
    )


@cache
def _inputs(file: WorkloadFile, api: Language, with_reference: bool) -> dict[str, str]:
    """A workload is in several jobs of each device. Each plan makes its own WorkloadFile, and so reads anew."""
    paths = file.files_used(api, with_reference=with_reference)
    for path in paths:
        if re.search("[{}]", str(path)):
            raise BadInput(f"{path}: Snakemake would read the braces in this path as a wildcard; rename it")
    return fingerprints(paths)


def _micro_jobs(device: ConfiguredDevice, task: Task) -> Iterator[Job]:
    section = device.file.micro
    sizes = default_sizes(device.info, task.preset) | section.model_dump(exclude_none=True, exclude={"parts"})
    folder = own_or_bundled(MICRO_FOLDER)
    headers = sorted(folder.glob("*.h"))
    for name, part in PARTS.items():
        if name in section.parts:
            subject = Subject(folder / name, {key: int(value) for key, value in sizes.items()})
            inputs = fingerprints([*(folder / file for file in part.files), *headers])
            yield Job(part.table, name, replace(task, subjects=(subject,)), inputs, measuring_code_hash(part.table))
    for path in sorted((folder / BANDWIDTH).glob("*.yaml")) if BANDWIDTH in section.parts else ():
        subject = Subject(path, {"bandwidth_bytes": sizes["bandwidth_bytes"]})
        bandwidth_task = replace(task, subjects=(subject,), datasheet_gb_s=device.file.datasheet.bandwidth_gb_s)
        yield _job("micro_bandwidth", [WorkloadFile(path)], bandwidth_task)
