"""A device's file, with the values that would apply without it as comments."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from warplab.backends.base import DeviceInfo
from warplab.backends.templates import render
from warplab.drafts.files import TEMPLATES, create
from warplab.experiments.micro.sizes import default_sizes
from warplab.measure.settings import default_preset, default_settings
from warplab.results.sizes import SIZE_UNITS
from warplab.study.config import DEVICE_FOLDER, MeasureSection, read_device_files
from warplab.study.devices import NO_FILE, configure_devices


def write_device_files(wanted: str, present: Sequence[DeviceInfo]) -> dict[Path, bool]:
    """Whether the file of each wanted kind of device was written. One that matches already is kept."""
    written: dict[Path, bool] = {}
    for device in configure_devices([wanted], present, read_device_files()):
        # Named as its results are, which therefore stay where they are.
        stem = device.label.rpartition(f"-{device.info.api}")[0]
        path = DEVICE_FOLDER / f"{stem}.yaml"
        if device.file is not NO_FILE:
            written.setdefault(next(own for own in DEVICE_FOLDER.glob("*.y*ml") if own.stem == stem), False)
        elif path not in written:
            written[path] = create(path, f"{_draft(device.info, present)}\n".encode())
    return written


def _draft(info: DeviceInfo, present: Sequence[DeviceInfo]) -> str:
    preset = default_preset(info)
    settings = asdict(default_settings(info, preset))
    sections = {"measure": {key: settings[key] for key in MeasureSection.model_fields if key in settings}}
    sections["micro"] = default_sizes(info, preset)
    return render(
        TEMPLATES / "device.yaml.jinja",
        name=" ".join(info.name.split()),
        memory=f"{info.memory_bytes / 2**30:.1f} GiB",
        preset=preset,
        match="cpu" if info.kind == "CPU" else json.dumps(info.name),
        apis=dict.fromkeys(other.api for other in present if other.name == info.name),
        sections={
            name: {key: _in_units(value) if key.endswith("_bytes") else value for key, value in values.items()}
            for name, values in sections.items()
        },
    )


def _in_units(nbytes: int) -> str:
    exact = (f"{nbytes // scale} {name}" for name, scale in SIZE_UNITS.items() if nbytes and nbytes % scale == 0)
    return next(exact, str(nbytes))
