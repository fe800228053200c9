"""Sets the device models that CUDA and OpenCL gave for one GPU side by side."""

from collections.abc import Mapping

import pandas as pd

_KEYS = ["family", "component", "quantity", "unit"]
_INSTRUCTION_COLUMNS = {"latency_cycles": ("latency", "cycles"), "throughput_gop_s": ("throughput", "Gop/s")}


def pair_apis(device: str, cuda: Mapping[str, pd.DataFrame], opencl: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each value that both measured. Each mapping holds `micro_model` and `micro_instructions`."""
    pairs = _values(cuda, "cuda").merge(_values(opencl, "opencl"), on=_KEYS)
    pairs["opencl_over_cuda"] = pairs["opencl"] / pairs["cuda"]
    attrs = cuda["micro_model"].attrs
    identity = attrs["identity"] | {"device": device, "api": "both"}
    for place, (column, value) in enumerate(identity.items()):
        pairs.insert(place, column, value)
    provenance = {"cuda": attrs["provenance"], "opencl": opencl["micro_model"].attrs["provenance"]}
    pairs.attrs = attrs | {"identity": identity, "provenance": provenance}
    return pairs.astype(dict.fromkeys(_KEYS, "string"))


def _values(tables: Mapping[str, pd.DataFrame], api: str) -> pd.DataFrame:
    model, instructions = tables["micro_model"], tables["micro_instructions"]
    rows = [[None, *row] for row in model[[*_KEYS[1:], "value"]].itertuples(index=False)]
    for column, described in _INSTRUCTION_COLUMNS.items():
        measured = instructions[["family", "operation", column]].itertuples(index=False)
        rows += [[family, operation, *described, value] for family, operation, value in measured]
    return pd.DataFrame(rows, columns=[*_KEYS, api]).astype({api: float}).dropna(subset=[api])
