"""Which figures each experiment has. Planning reads this, so it imports nothing heavy."""

FIGURE_FORMATS = ("pdf", "png")

# Each is drawn by the function of that name in the experiment's module.
FIGURES = {
    "run": ("run",),
    "micro": ("micro_latency", "micro_bandwidth"),
    "specialize": ("specialize", "specialize_ablation", "specialize_code", "specialize_compile", "specialize_program"),
    "fuse": ("fuse",),
    "trace": ("trace",),
}
_OTHER_TABLES = dict.fromkeys(("specialize_ablation", "specialize_code", "specialize_compile"), "specialize")


def table_of(figure: str) -> str:
    return _OTHER_TABLES.get(figure, figure)
