"""Matches the devices that a study asks for with those that the machine has."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from warplab.backends.base import DeviceInfo
from warplab.backends.discovery import SELECTOR, default_devices, describe_present, select_device
from warplab.errors import BadInput
from warplab.experiments.task import Subject, Task
from warplab.measure.settings import default_preset, default_settings
from warplab.study.config import DEVICE_FOLDER, DeviceFile, MeasureSection
from warplab.workload.file import WorkloadFile
from warplab.workload.params import MAX_SWEEP_POINTS, sweep_points
from warplab.workload.validation import suggestion

NO_FILE = DeviceFile.model_validate({"match": "any"})
CLUSTER_POINT_MARK = "@"


@dataclass(frozen=True)
class ConfiguredDevice:
    # Its folder in results/.
    label: str
    info: DeviceInfo
    file: DeviceFile = NO_FILE
    on_cluster: bool = False

    def file_stem(self, unit: str) -> str:
        """Slurm reads % in the path of a job's log as a pattern, and Snakemake cannot send a job with a comma."""
        return unit.replace("~", "%7E").replace("%", "~").replace(",", CLUSTER_POINT_MARK) if self.on_cluster else unit

    def preset(self, chosen: str) -> str:
        return default_preset(self.info) if chosen == "auto" else chosen

    def at_each_point(self, task: Task, files: Sequence[WorkloadFile], fixed: Mapping[str, str] = {}) -> list[Task]:
        """`task` on these workloads, for each combination of their sweeps' points. `fixed` replaces their params."""
        choices = []
        for file in files:
            own = {name: value for name, value in fixed.items() if name in file.param_names}
            params = {**self.file.params.get(file.name, {}), **own}
            sweep = {name: values for name, values in self.file.sweep.get(file.name, {}).items() if name not in own}
            points = sweep_points(file, task.target(params), sweep) if self.info.api in file.languages else [{}]
            choices.append([Subject(file.path, params, point) for point in points])
        if (count := math.prod(map(len, choices))) > MAX_SWEEP_POINTS:
            paths = ", ".join(str(file.path) for file in files)
            raise BadInput(f"{paths}: sweep: {count} combinations of points, past the limit of {MAX_SWEEP_POINTS}")
        return [replace(task, subjects=subjects) for subjects in itertools.product(*choices)]

    def task(self, preset: str, seed: int, measure: MeasureSection) -> Task:
        """The device's file has the last word over `measure`, as it is the more specific."""
        changes = measure.model_dump(exclude_none=True) | self.file.measure.model_dump(exclude_none=True)
        settings = replace(default_settings(self.info, self.preset(preset)), seed=seed, **changes)
        options = tuple(getattr(self.file.options, self.info.api))
        return Task(self.info, self.preset(preset), settings, (), options)


def configure_devices(
    wanted: Sequence[str],
    present: Sequence[DeviceInfo],
    files: Mapping[str, DeviceFile],
    installed: Mapping[str, str] = {},
) -> list[ConfiguredDevice]:
    """Each of `wanted` is `auto`, a selector, or the name of a device file.

    `installed` has the name of each NVIDIA card by its UUID, also of those that CUDA_VISIBLE_DEVICES hides.
    """
    chosen: dict[DeviceInfo, str | None] = {}
    for name in wanted:
        if name == "auto" or SELECTOR.fullmatch(name):
            for info in default_devices(present) if name == "auto" else [select_device(name, present)]:
                file_name = _best_match(info, files)
                if name != "auto" or file_name is None or info.api in files[file_name].apis:
                    chosen.setdefault(info, file_name)
        else:
            chosen |= dict.fromkeys(devices_of_file(name, present, files), name)
    devices: list[ConfiguredDevice] = []
    for info, file_name in chosen.items():
        stem = file_name or ("cpu" if info.kind == "CPU" else re.sub(r"[^a-z0-9]+", "-", info.name.lower()).strip("-"))
        # Numbered among all of the machine, so that a card keeps its folder whichever others are chosen or hidden.
        others = _in_machine_order(info, present, installed)
        number = [other for other in others if _is_alike(other, info, files.get(stem))].index(info) + 1
        label = f"{stem}-{info.api}" + (f"-{number}" if number > 1 else "")
        devices.append(ConfiguredDevice(label, info, files[file_name] if file_name else NO_FILE))
    return devices


def _in_machine_order(
    info: DeviceInfo, present: Sequence[DeviceInfo], installed: Mapping[str, str]
) -> list[DeviceInfo]:
    """The devices of `info`'s API. NVIDIA's come first, in an order that is the same for both APIs."""
    seen = [other for other in present if other.api == info.api]
    if not any(other.uuid in installed for other in seen):
        return seen
    by_uuid = {other.uuid: other for other in seen}
    cards = [by_uuid.get(uuid) or replace(info, uuid=uuid, name=name, kind="GPU") for uuid, name in installed.items()]
    return cards + [other for other in seen if other not in cards]


def _is_alike(other: DeviceInfo, info: DeviceInfo, file: DeviceFile | None) -> bool:
    return other.name == info.name or other.kind == info.kind == "CPU" or (file is not None and _matches(file, other))


def _matches(file: DeviceFile, info: DeviceInfo) -> bool:
    return file.match.lower() in info.name.lower() or file.match.upper() == info.kind


def _best_match(info: DeviceInfo, files: Mapping[str, DeviceFile]) -> str | None:
    matching = [name for name, file in files.items() if _matches(file, info)]
    return max(matching, key=lambda name: len(files[name].match), default=None)


def devices_of_file(
    name: str, present: Sequence[DeviceInfo], files: Mapping[str, DeviceFile], place: str = "this machine"
) -> list[DeviceInfo]:
    if name not in files:
        choices = [*files, "cuda:0", "opencl:0", "opencl:cpu", "opencl:gpu"]
        raise BadInput(f"'{name}' is neither a device nor a file in {DEVICE_FOLDER}{suggestion(name, choices)}")
    file = files[name]
    found = [info for info in present if _matches(file, info) and info.api in file.apis]
    if not found:
        raise BadInput(f"there is no device '{name}' (match: {file.match}); {describe_present(present, place)}")
    if "apis" in file.model_fields_set and (missing := set(file.apis) - {info.api for info in found}):
        raise BadInput(f"'{name}' cannot be reached through {min(missing)}; {describe_present(present, place)}")
    return found
