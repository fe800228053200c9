"""Which figures and typeset tables each experiment has. Planning reads this, so it imports nothing heavy."""

from collections.abc import Mapping, Sequence

from warplab.figures.quantities import MICROSECONDS
from warplab.results.layout import api_pairs

FIGURE_FORMATS = ("pdf", "png")
# Beside each figure: the rows that it was drawn from, its caption, and a LaTeX float with both.
FIGURE_FILES = (*FIGURE_FORMATS, "csv", "txt", "tex")

_MICRO_CURVES = ("micro_strides", "micro_scaling", "micro_cores", "micro_partitions")
_SPECIALIZE_VIEWS = ("specialize_ablation", "specialize_code", "specialize_compile")
# Each is drawn by the function of that name in the experiment's module.
FIGURES = {
    "run": ("run",),
    "micro": ("micro_latency", "micro_bandwidth", "micro_model", "micro_instructions", "micro_paths", *_MICRO_CURVES),
    "specialize": ("specialize", *_SPECIALIZE_VIEWS, "specialize_program"),
    "fuse": ("fuse", "fuse_strategies", "fuse_search", "fuse_ratios", "fuse_resources"),
    "trace": ("trace", "trace_modes", "trace_occupancy", "trace_heat"),
    "profile": ("profile_roofline",),
    "check": ("check_costs",),
}
_OTHER_TABLES: dict[str, tuple[str, ...]] = {
    "micro_latency": ("micro_latency", "micro_model"),
    "micro_model": ("micro_model", "micro_bandwidth"),
    "micro_paths": ("micro_curves", "micro_model"),
    "fuse_strategies": ("fuse",),
    "fuse_search": ("fuse_search", "fuse"),
    "fuse_ratios": ("fuse_ratios", "fuse"),
    "fuse_resources": ("fuse", "fuse_parts"),
    "profile_roofline": ("profile_kernels", "profile_ceilings"),
    **dict.fromkeys(_MICRO_CURVES, ("micro_curves",)),
    **dict.fromkeys(_SPECIALIZE_VIEWS, ("specialize",)),
}
_TIME, _SPEEDUP = ("time_us", f"time ({MICROSECONDS})"), ("speedup", "best speedup")
# The experiments that have a figure of their sweeps: the column that it shows, and the label of its axis.
SWEPT = {"run": _TIME, "specialize": _SPEEDUP, "fuse": _SPEEDUP, "trace": ("slowdown", "slowdown"), "profile": _TIME}

# Those that typesetting.py sets in LaTeX.
TYPESET_TABLES = {
    "run": ("run",),
    "micro": ("micro_model", "micro_bandwidth", "micro_instructions"),
    "specialize": ("specialize", "specialize_program"),
    "fuse": ("fuse", "fuse_alone"),
    "trace": ("trace", "trace_modes"),
    "profile": ("profile",),
    "check": ("check",),
}
# Drawn where a study has several devices or APIs: each has a row for each workload, and shows this metric.
ACROSS_DEVICES = {"specialize": "specialize speedup", "fuse": "fuse speedup", "trace": "trace slowdown"}


def drawn_from(figure: str) -> tuple[str, ...]:
    """The tables that its function takes."""
    return _OTHER_TABLES.get(figure, (figure,))


def across_figures(experiments: Mapping[str, Sequence[str]]) -> list[str]:
    """The figures that set a study's devices side by side, from the experiments of each device's folder."""
    by_experiment = {name: [own for own in experiments if name in experiments[own]] for name in FIGURES}
    shared = [name for name, folders in by_experiment.items() if len(folders) > 1]
    names = [f"devices_{name}" for name in shared if name in ACROSS_DEVICES]
    has_both_apis = bool(api_pairs(by_experiment["run"]))
    return [
        *["devices"] * bool(names),
        *names,
        *["devices_latency"] * ("micro" in shared),
        *["devices_apis"] * has_both_apis,
    ]
