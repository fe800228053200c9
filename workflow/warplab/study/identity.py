"""Decides whether two descriptions, or a stored result and a description, are of one device and driver."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from warplab.backends.base import DeviceInfo
from warplab.errors import BadInput
from warplab.results.records import read_record

# Not the number, which depends on who asks, nor the memory, which differs a little between like cards.
_MODEL_AND_DRIVER = ("api", "name", "kind", "vendor", "architecture", "compute_units", "driver")
_DEVICE_MARK = b'"provenance":{"device":'
_MAX_DESCRIPTION_BYTES = 4096


def is_same_device(wanted: DeviceInfo, found: Mapping[str, Any]) -> bool:
    """If `wanted` has no UUID, as on a cluster, any card of its model with its driver is the same."""
    keys = (*_MODEL_AND_DRIVER, "uuid") if wanted.uuid else _MODEL_AND_DRIVER
    return all(getattr(wanted, key) == found.get(key) for key in keys)


def was_measured_elsewhere(raw_file: Path, device: DeviceInfo) -> bool:
    """By the result's own word: Snakemake's record of a job is not copied with it, and may be another job's."""
    try:
        return not is_same_device(device, _device_of(raw_file))
    except (OSError, BadInput):
        # A missing file is measured anyway, and a broken one is reported where it is read.
        return False


def _device_of(raw_file: Path) -> Mapping[str, Any]:
    """A study has thousands of these files, so the samples are not parsed unless another tool has rewritten it."""
    data = raw_file.read_bytes()
    try:
        start = data.index(_DEVICE_MARK) + len(_DEVICE_MARK)
        device = json.JSONDecoder().raw_decode(data[start : start + _MAX_DESCRIPTION_BYTES].decode())[0]
    except ValueError:
        device = read_record(raw_file).provenance.get("device")
    return device if isinstance(device, dict) else {}
