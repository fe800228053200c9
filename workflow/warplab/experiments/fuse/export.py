"""Writes the best fused kernels with all that a program needs to launch them, and as workloads."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml

from warplab.backends.base import DeviceInfo, Launch
from warplab.errors import Refusal
from warplab.experiments.fuse.seating import STATE, state_words
from warplab.results.files import write_arrays, write_text
from warplab.results.records import Row
from warplab.results.variants import GENERIC
from warplab.workload.dtypes import NUMPY_NAMES, fields_of, is_bfloat16
from warplab.workload.model import Argument, Array, Image, LocalMemory, Pointer, Sampler, Scalar

if TYPE_CHECKING:
    from warplab.experiments.fuse.contest import FusionContest
    from warplab.experiments.fuse.group import Group

EXPORTED_NAMES = ("fused.ptx", "fused.cl", "fused.json", "workload.yaml", "inputs.npz", "specialized")
_FORMAT_VERSION = 1

Entry = dict[str, Any]


def refuse_unexportable(group: "Group") -> None:
    for name, lane in group.lanes.items():
        if len(lane) > 1:
            raise Refusal(f"--export: {name} has {len(lane)} launches, and an export describes one")
        for arg in lane[0].args:
            if isinstance(arg, Image | Sampler):
                raise Refusal(f"--export: '{arg.name}' of {name} is an image or a sampler, which cannot be exported")


def export(folder: Path, contest: "FusionContest", group: "Group") -> list[Row]:
    """Returns the files of each form."""
    inputs, rows = {name: _storable(array) for name, array in group.arrays.items()}, []
    state_bytes = 4 * state_words(len(group.lanes))
    for form, search in contest.searches.items():
        best, own = contest.best(form), folder if form == GENERIC else folder / form
        launch = best.plan[0][0]
        files = {"code": own / ("fused.ptx" if launch.kernel.is_ptx else "fused.cl"), "launch": own / "fused.json"}
        files["inputs"] = folder / "inputs.npz"
        inputs_path = "inputs.npz" if own == folder else "../inputs.npz"
        description = {"format_version": _FORMAT_VERSION, "file": files["code"].name, "inputs": inputs_path}
        description |= {"form": form, "strategy": search.running("rewritten")[0], "setting": best.setting}
        description |= {"required_registers": best.max_registers if best.moves_registers else None}
        description |= _describe(launch, contest.device.info, group.arrays, state_bytes)
        write_text(files["code"], launch.kernel.code)
        write_text(files["launch"], json.dumps(description, indent=2, allow_nan=False) + "\n")
        # A workload cannot name the PTX of an OpenCL kernel.
        if not launch.kernel.is_binary:
            files["workload"] = own / "workload.yaml"
            keys = _as_workload(launch, description, group.arrays, inputs)
            write_text(files["workload"], yaml.safe_dump(keys, sort_keys=False, default_flow_style=None, width=120))
        rows.append({"form": form, "files": {kind: str(path) for kind, path in files.items()}})
    write_arrays(folder / "inputs.npz", inputs)
    return rows


def _describe(launch: Launch, info: DeviceInfo, arrays: Mapping[str, Array], state_bytes: int) -> Entry:
    kernel, geometry = launch.kernel, launch.geometry
    return {
        "api": kernel.language,
        "device": info.name,
        "kernel": kernel.name,
        "options": [] if kernel.is_ptx else list(kernel.source.options),
        "grid": list(geometry.grid[: geometry.dimensions]),
        "block": list(geometry.block[: geometry.dimensions]),
        "dynamic_shared_bytes": launch.local_bytes if kernel.language == "cuda" else 0,
        "args": [_argument(arg, arrays, state_bytes) for arg in launch.parameters],
        "symbols": [
            {"name": own.name, "array": own.buffer, "bytes": own.nbytes, "is_constant": own.is_constant}
            for own in launch.symbols
        ],
    }


def _argument(arg: Argument, arrays: Mapping[str, Array], state_bytes: int) -> Entry:
    if isinstance(arg, LocalMemory):
        return {"kind": "local", "name": arg.name, "bytes": arg.nbytes}
    if isinstance(arg, Scalar):
        is_number = arg.lanes == 1 and arg.dtype.name in NUMPY_NAMES
        value = arg.value.item() if is_number and np.isfinite(arg.value) else None
        dtype = arg.dtype.name if is_number else None
        return {"kind": "scalar", "name": arg.name, "dtype": dtype, "value": value, "hex": arg.data.hex()}
    assert isinstance(arg, Pointer)
    if arg.buffer is None:
        return {"kind": "null", "name": arg.name}
    if arg.buffer == STATE:
        return {"kind": "state", "name": arg.name, "bytes": state_bytes}
    place = {"array": arg.buffer, "bytes": arrays[arg.buffer].nbytes, "offset_bytes": arg.offset_bytes}
    return {"kind": "array", "name": arg.name, **place}


def _storable(array: Array) -> Array:
    """NumPy's files have no bfloat16, so it is stored as its bits."""
    if not any(is_bfloat16(field.dtype) for _, field in fields_of(np.zeros(0, array.dtype))):
        return array
    return Array.of(array.make().view(np.uint16 if is_bfloat16(array.dtype) else np.uint8))


def _as_workload(launch: Launch, description: Entry, arrays: Mapping[str, Array], inputs: dict[str, Array]) -> Entry:
    """Adds to `inputs` the values that are no plain numbers."""

    def stored(name: str, key: str) -> Entry:
        entry: Entry = {"name": name, "file": description["inputs"], "key": key}
        if array := arrays.get(key):
            entry |= {"dtype": "bfloat16"} if is_bfloat16(array.dtype) else {}
            entry |= {"tolerance": vars(array.tolerance).copy()} if array.tolerance else {}
            entry |= {"compare": "unordered"} if array.is_unordered else {} if array.is_compared else {"compare": False}
        return entry

    declared, args = {}, []
    for index, (arg, own) in enumerate(zip(launch.parameters, description["args"], strict=True)):
        entry: Entry = {"name": f"{index}_{arg.name}"}
        if own["kind"] == "array":
            declared[own["array"]] = stored(own["array"], own["array"])
            entry["view"] = {"of": own["array"], "offset": own["offset_bytes"] // inputs[own["array"]].dtype.itemsize}
        elif own["kind"] == "state":
            zeros = {"dtype": "uint32", "shape": own["bytes"] // 4, "fill": "zeros", "compare": False}
            declared[STATE] = {"name": "state", **zeros}
            entry["view"] = {"of": "state"}
        elif own["kind"] == "local":
            entry["local_bytes"] = own["bytes"]
        elif isinstance(arg, Scalar) and own["value"] is None:
            key = f"{description['form']} argument {index}"
            inputs[key] = _storable(Array.of(np.frombuffer(arg.data, arg.dtype)))
            entry = stored(entry["name"], key) | {"by_value": True}
        else:
            entry |= {"dtype": own["dtype"], "value": own["value"]} if own["kind"] == "scalar" else {"value": None}
        args.append(entry)
    if nbytes := description["dynamic_shared_bytes"]:
        args.append({"name": "dynamic_shared", "local_bytes": nbytes})
    keys = {"name": "fused", "source": description["file"]}
    keys |= {key: description[key] for key in ("kernel", "grid", "block")}
    keys |= {"options": list(map(shlex.quote, launch.kernel.source.options)), "arrays": list(declared.values())}
    keys |= {"symbols": [stored(symbol.name, symbol.buffer) for symbol in launch.symbols], "args": args}
    return {key: value for key, value in keys.items() if value}
