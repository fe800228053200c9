"""Writes a call, its inputs and its outputs as a workload's folder."""

import hashlib
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from warplab.backends.calls import Allocation, Call, CallArgument
from warplab.backends.declarations import declared_parameters
from warplab.backends.discovery import open_device
from warplab.errors import BadInput, Refusal
from warplab.recording.sources import copy_sources
from warplab.results.files import write_arrays
from warplab.rewrite.base import Parameter
from warplab.rewrite.editors import open_editor
from warplab.workload.dtypes import NUMPY_NAMES, is_bfloat16
from warplab.workload.file import WorkloadFile
from warplab.workload.model import Array, LocalMemory

Entry = dict[str, Any]

_BYTE = np.dtype(np.uint8)


class Recording:
    """Creating one stores the inputs, and so comes before the launch; `finish` comes after it."""

    def __init__(self, call: Call, folder: Path) -> None:
        _refuse_unknown_extents(call)
        folder.mkdir()
        self._folder = folder
        # For each allocation: its name, its contents' type and shape, and a hash of them.
        self._stored: dict[Allocation, tuple[str, np.dtype, tuple[int, ...], bytes]] = {}
        geometry = call.geometry
        self._keys = copy_sources(call, folder)
        self._keys |= {
            "grid": list(geometry.grid[: geometry.dimensions]),
            "block": list(geometry.block[: geometry.dimensions]),
        }
        device = open_device(call.device)
        source = WorkloadFile(self.write()).source(call.device.api)
        editor = open_editor(device.compile(replace(source, kernel=call.kernel)), device)
        for variable in editor.variables():
            if variable.is_used and variable.initial is not None and call.variable:
                allocation = call.variable(variable.name, variable.nbytes)
                self._keys.setdefault("symbols", []).append(
                    self._store(variable.label, allocation, variable.initial.dtype)
                )
        self._keys["args"] = self._arguments(call, editor.parameters())

    def _arguments(self, call: Call, parameters: list[Parameter]) -> list[Entry]:
        args, extra = call.args[: len(parameters)], call.args[len(parameters) :]
        if len(args) < len(parameters) or not all(isinstance(arg, LocalMemory) for arg in extra):
            raise BadInput(f"{call.kernel} takes {len(parameters)} arguments, but was called with {len(call.args)}")
        names = parameter_names(call, parameters)
        entries, views = {}, call.views
        for allocation in dict.fromkeys(arg.allocation for arg in views.values()):
            users = {i: arg for i, arg in views.items() if arg.allocation is allocation}
            types = {arg.dtype or parameters[i].dtype or _BYTE for i, arg in users.items()}
            whole = next((index for index, arg in users.items() if arg.offset_bytes == 0), None)
            name = names[whole] if whole is not None else f"{names[min(users)]}_base"
            # Bytes suit any pointer, and any offset.
            dtype = types.pop() if len(types) == 1 else _BYTE
            dtype = dtype if all(arg.offset_bytes % dtype.itemsize == 0 for arg in users.values()) else _BYTE
            entry = self._store(name, allocation, dtype)
            if whole is None:
                self._keys.setdefault("arrays", []).append(entry)
            for index, arg in users.items():
                view = {"of": name, "offset": arg.offset_bytes // self._stored[allocation][1].itemsize}
                entries[index] = entry if index == whole else {"name": names[index], "view": view}
        values = [entries.get(i) or self._value(names[i], arg, parameters[i]) for i, arg in enumerate(args)]
        return values + [self._value("dynamic_shared", arg, Parameter("", "local")) for arg in extra]

    def _store(self, name: str, allocation: Allocation, dtype: np.dtype) -> Entry:
        data = allocation.read()
        dtype = dtype if data.size % dtype.itemsize == 0 else _BYTE
        shape = allocation.shape if allocation.shape and allocation.dtype == dtype else (data.size // dtype.itemsize,)
        self._stored[allocation] = (name, dtype, shape, hashlib.sha256(data.data).digest())
        file = re.sub(r"\W", "_", name) + ".npy"
        np.save(self._folder / file, _storable(data, dtype, shape))
        return {"name": name, "file": file} | ({"dtype": "bfloat16"} if is_bfloat16(dtype) else {})

    def _value(self, name: str, arg: CallArgument, parameter: Parameter) -> Entry:
        if isinstance(arg, LocalMemory):
            return {"name": name, "local_bytes": arg.nbytes}
        if arg is None or (parameter.kind == "pointer" and isinstance(arg, bytes) and not any(arg)):
            return {"name": name, "value": None}
        if parameter.kind == "pointer":
            raise BadInput(f"'{name}' is a bare address, whose extent is unknown; pass the array itself")
        data = arg if isinstance(arg, bytes) else _as_passed(arg, parameter)
        # The kernel reads as many bytes as its parameter has.
        data = data[: parameter.nbytes].ljust(parameter.nbytes or 0, b"\0")
        values = np.frombuffer(data, parameter.dtype or _BYTE)
        if parameter.kind == "scalar" and values.dtype.name in NUMPY_NAMES and values[0] == values[0]:
            return {"name": name, "dtype": values.dtype.name, "value": values[0].item()}
        np.save(self._folder / f"{name}.npy", _storable(values, values.dtype, values.shape))
        return {"name": name, "file": f"{name}.npy", "by_value": True} | (
            {"dtype": "bfloat16"} if is_bfloat16(values.dtype) else {}
        )

    @property
    def allocations(self) -> dict[str, Allocation]:
        """By the name of their array in the workload."""
        return {name: allocation for allocation, (name, *_) in self._stored.items()}

    def finish(self) -> Path:
        outputs = {}
        for allocation, (name, dtype, shape, digest) in self._stored.items():
            data = allocation.read()
            if hashlib.sha256(data.data).digest() != digest:
                self._refuse_overlap(allocation)
                outputs[name] = Array.of(_storable(data, dtype, shape))
        if outputs:
            write_arrays(self._folder / "outputs.npz", outputs)
            shutil.copyfile(Path(__file__).with_name("reference.py.txt"), self._folder / "reference.py")
            self._keys["reference"] = "reference.py"
        self.write()
        return self._folder

    def _refuse_overlap(self, written: Allocation) -> None:
        """Arrays that were each made over another library's memory do not know of each other."""
        for other, (name, *_) in self._stored.items():
            if other is not written and other.place.overlaps(written.place):
                raise Refusal(
                    f"the launch ran, but cannot be captured: it changed '{self._stored[written][0]}', which overlaps "
                    f"'{name}', and their copies would not overlap; pass views of one array"
                )

    def write(self) -> Path:
        """The workload's file. Before `finish` it has no reference."""
        path = self._folder / "workload.yaml"
        path.write_text(
            yaml.safe_dump(self._keys, sort_keys=False, default_flow_style=None, width=120), encoding="utf-8"
        )
        return path


def _refuse_unknown_extents(call: Call) -> None:
    for position, view in call.views.items():
        whole = view.allocation.place
        if not whole.start <= view.place.start <= view.place.stop <= whole.stop:
            raise Refusal(f"argument {position} lies in memory of unknown extent, which cannot be copied")


def _as_passed(number: Any, parameter: Parameter) -> bytes:
    """A half travels as the bits of a `ushort`; any other number is converted, as after `set_scalar_arg_dtypes`."""
    value = np.asarray(number)
    return (
        value if value.dtype == np.float16 and parameter.nbytes == 2 else value.astype(parameter.dtype or value.dtype)
    ).tobytes()


def _storable(data: np.ndarray, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    return data.view(np.uint16 if is_bfloat16(dtype) else dtype).reshape(shape)


def parameter_names(call: Call, parameters: list[Parameter]) -> list[str]:
    """From the source where they can be read there, and otherwise by position."""
    declarations = [parameter.declaration for parameter in parameters]
    if call.suffix == ".cu":
        declarations = [" ".join(parameter) for parameter in declared_parameters(call.code, call.kernel) or []]
    names = [match[1] for text in declarations if (match := re.search(r"[\s*](\w+)\s*(\[.*\]\s*)?$", text))]
    return names if len(set(names)) == len(parameters) else [f"arg{index}" for index in range(len(parameters))]
