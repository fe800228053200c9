"""The devices of a cluster, which the login node cannot see: each is planned as a job on its nodes described it."""

import json
import re
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter

from warplab.backends.base import DeviceInfo
from warplab.errors import BadInput
from warplab.results.files import write_text
from warplab.results.layout import RESULTS
from warplab.study.config import CONFIG_FILE, DEVICE_FOLDER, DeviceFile
from warplab.study.devices import ConfiguredDevice, devices_of_file
from warplab.study.identity import is_same_device
from warplab.study.slurm import survey
from warplab.workload.textfile import read_text
from warplab.workload.validation import suggestion

SIGHTINGS = RESULTS / ".cluster"


@dataclass(frozen=True)
class Sighting:
    # The keys of the device's file that chose the node.
    request: dict[str, str | None]
    time: str
    devices: list[DeviceInfo]


_SIGHTING = TypeAdapter(Sighting)
_DEVICES = TypeAdapter(list[DeviceInfo])


def cluster_devices(
    wanted: Sequence[str], files: Mapping[str, DeviceFile], *, look: bool, is_dry_run: bool
) -> list[ConfiguredDevice]:
    """With `look`, a job reports each device as it is now. Otherwise it is taken as it was last seen."""
    names = _chosen_files(wanted, files)
    if look:
        print(f"Asking Slurm for a short job on {', '.join(names)}, to see the device and driver", file=sys.stderr)
        with ThreadPoolExecutor(len(names)) as pool:
            list(pool.map(lambda name: _look(name, files[name]), names))
    devices = []
    for name in names:
        file, sighting = files[name], _last_sighting(name, files[name])
        if sighting is None and not is_dry_run:
            raise BadInput(f"{_where(name)}: no job has seen this device yet; run with --profile profiles/slurm")
        if not look:
            state = f"as seen at {sighting.time}" if sighting else "with made-up limits, as no job has seen it yet"
            print(f"note: {name} is planned {state}; the cluster was not asked", file=sys.stderr)
        infos = _of_file(name, file, sighting.devices) if sighting else _stand_ins(file)
        devices += [ConfiguredDevice(f"{name}-{info.api}", info, file, on_cluster=True) for info in infos]
    return devices


def _chosen_files(wanted: Sequence[str], files: Mapping[str, DeviceFile]) -> list[str]:
    usable = [name for name, file in files.items() if file.slurm]
    if not usable:
        raise BadInput(f"{DEVICE_FOLDER}: no file has a `slurm` section, which a cluster needs; see docs/clusters.md")
    names = list(dict.fromkeys(name for entry in wanted for name in (usable if entry == "auto" else [entry])))
    for name in names:
        if name not in usable:
            cause = f"on a cluster, '{name}' must be a file in {DEVICE_FOLDER} with a `slurm` section"
            raise BadInput(f"{CONFIG_FILE}: devices: {cause}{suggestion(name, usable)}")
        if re.search(r"[^\w.+-]", name):
            raise BadInput(f"{DEVICE_FOLDER / name}.yaml: for Slurm, name it with only letters, digits and . _ + -")
    return names


def _look(name: str, file: DeviceFile) -> None:
    try:
        present = _DEVICES.validate_python(survey(file))
    except BadInput as error:
        raise BadInput(f"{_where(name)}: {error}") from None
    earlier = _last_sighting(name, file)
    devices = []
    for info in _of_file(name, file, present):
        # Slurm hands out any card of the model. A like one keeps the description, which is part of every job.
        known = (old for old in (earlier.devices if earlier else ()) if is_same_device(old, vars(info)))
        devices.append(next(known, replace(info, index=0, uuid=None)))
    sighting = Sighting(_request(file), datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"), devices)
    write_text(_sighting_file(name), _SIGHTING.dump_json(sighting, indent=2).decode() + "\n")


def _of_file(name: str, file: DeviceFile, present: Sequence[DeviceInfo]) -> list[DeviceInfo]:
    """One for each API."""
    try:
        found = devices_of_file(name, present, {name: file}, place="its job")
    except BadInput as error:
        raise BadInput(f"{_where(name)}: {error}") from None
    return [next(info for info in found if info.api == api) for api in dict.fromkeys(info.api for info in found)]


def _last_sighting(name: str, file: DeviceFile) -> Sighting | None:
    try:
        sighting = _SIGHTING.validate_python(json.loads(read_text(_sighting_file(name))))
    except (BadInput, ValueError, RecursionError):
        return None
    return sighting if sighting.request == _request(file) else None


def _request(file: DeviceFile) -> dict[str, str | None]:
    keys = {key: getattr(file.slurm, key) for key in ("partition", "gpu_model", "constraint")}
    return {"match": file.match, "apis": " ".join(sorted(file.apis)), **keys}


def _stand_ins(file: DeviceFile) -> list[DeviceInfo]:
    """Enough for a dry run to list the jobs. No result can have this driver, so none counts as up to date."""
    is_cpu = file.match.lower() == "cpu"
    unknown = DeviceInfo(
        api="opencl",
        index=0,
        name=file.match,
        kind="CPU" if is_cpu else "GPU",
        vendor="unknown",
        driver="not seen yet",
        uuid=None,
        architecture=None,
        compute_units=64,
        warp_size=32,
        max_block_threads=1024,
        max_block=(1024, 1024, 64),
        max_grid=None,
        memory_bytes=16 << 30,
        max_buffer_bytes=16 << 30,
        local_bytes=48 << 10,
        last_cache_bytes=None,
        cache_line_bytes=None,
    )
    with_cuda = "cuda" in file.apis and not is_cpu
    return [replace(unknown, api="cuda")] * with_cuda + [unknown] * ("opencl" in file.apis)


def _sighting_file(name: str) -> Path:
    return SIGHTINGS / f"{name}.json"


def _where(name: str) -> str:
    return f"{DEVICE_FOLDER / name}.yaml: slurm"
