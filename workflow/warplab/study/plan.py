"""Everything that the Snakefile's rules look up, so that they hold no logic."""

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from warplab.backends.discovery import list_devices, unreachable_gpus_note
from warplab.backends.nvml import installed_gpus
from warplab.errors import BadInput
from warplab.figures.formats import Style
from warplab.measure.child import Child
from warplab.results.layout import PUBLISHED, RECORDED, RESULTS, raw_path
from warplab.study.cluster import cluster_devices
from warplab.study.config import CONFIG_FILE, DEVICE_FOLDER, DeviceFile, StudyConfig, read_config, read_device_files
from warplab.study.devices import ConfiguredDevice, configure_devices
from warplab.study.identity import was_measured_elsewhere
from warplab.study.job import DISCOVERY_TIME_LIMIT_S, Job
from warplab.study.measurements import list_jobs
from warplab.study.presented import Presented
from warplab.study.scheduling import Scheduling
from warplab.study.selection import check_names, for_preset, known_workloads, read_workloads


@dataclass(frozen=True)
class Study:
    devices: dict[str, ConfiguredDevice]
    # By device, experiment and unit.
    jobs: dict[tuple[str, str, str], Job]
    # By folder under results/, and experiment.
    raw: dict[tuple[str, str], list[Path]]
    style: Style

    @property
    def presented(self) -> Presented:
        return Presented(self.raw, self.style)

    def job(self, device: str, experiment: str, unit: str) -> Job:
        if (device, experiment, unit) not in self.jobs:
            raise BadInput(f"{CONFIG_FILE} asks for no {experiment} of '{unit}' on '{device}'")
        return self.jobs[device, experiment, unit]

    @cached_property
    def scheduling(self) -> Scheduling:
        return Scheduling(self.devices.values())

    def threads(self, cores: int, device: str, experiment: str, unit: str) -> int:
        return self.scheduling.threads(cores, device, self.job(device, experiment, unit))

    def is_foreign(self, device: str, experiment: str, unit: str) -> bool:
        """Whether the job's stored result is of another device or driver."""
        return was_measured_elsewhere(raw_path(device, experiment, unit), self.devices[device].info)

    def raw_files(self, folder: str, experiment: str) -> list[Path]:
        return self.raw[folder, experiment]

    def summary(self) -> str:
        """Empty if the run stopped before the summary was brought up to date."""
        path = RESULTS / "summary.txt"
        tables = [Path(table) for table in self.presented.all_tables()]
        raw = [file for files in self.raw.values() for file in files]
        if all(file.exists() and file.stat().st_mtime <= path.stat().st_mtime for file in [path, *tables, *raw]):
            return "\n" + path.read_text(encoding="utf-8")
        return ""


def plan_study(overrides: dict[str, Any], *, is_dry_run: bool = False, is_inside_job: bool = False) -> Study:
    """Snakemake plans again inside each job that it sends to a cluster."""
    config, device_files = read_config(overrides), read_device_files()
    workloads = read_workloads(config)
    for name, file in device_files.items():
        for key, section in (("params", file.params), ("sweep", file.sweep)):
            where = f"{DEVICE_FOLDER / name}.yaml: {key}"
            check_names(where, section, [*workloads, *known_workloads()])
            for workload in section.keys() & workloads.keys():
                workloads[workload].check_params(f"{where}.{workload}", section[workload])
    if config.cluster == "none":
        devices = _local_devices(config, device_files)
    else:
        look = config.cluster == "slurm" and not is_dry_run and not is_inside_job
        devices = cluster_devices(config.devices, device_files, look=look, is_dry_run=is_dry_run)

    study = Study({device.label: device for device in devices}, {}, {}, Style(**dict(config.figures)))
    for device in devices:
        chosen = for_preset(workloads, config, device.preset(config.preset))
        for experiment in config.experiments:
            for name, job in list_jobs(experiment, device, chosen, config).items():
                unit = device.file_stem(name)
                study.jobs[device.label, experiment, unit] = replace(job, on_cluster=device.on_cluster)
                path = raw_path(device.label, experiment, unit)
                study.raw.setdefault((device.label, experiment), []).append(path)
    for experiment in config.experiments if config.recorded else ():
        for path in sorted(RESULTS.glob(f"{PUBLISHED}/*/raw/{experiment}/*.json")):
            study.raw.setdefault((f"{RECORDED}/{path.parents[2].name}", experiment), []).append(path)
    return study


def _local_devices(config: StudyConfig, files: dict[str, DeviceFile]) -> list[ConfiguredDevice]:
    # In a child, so that Snakemake's own process never loads CUDA or OpenCL.
    present = Child(list_devices, time_limit_s=DISCOVERY_TIME_LIMIT_S).run()
    if note := unreachable_gpus_note(present):
        print(note, file=sys.stderr)
    try:
        return configure_devices(config.devices, present, files, installed_gpus())
    except BadInput as error:
        raise BadInput(f"{CONFIG_FILE}: devices: {error}") from None
