"""Which figures each experiment has. Planning reads this, so it imports nothing heavy."""

FIGURE_FORMATS = ("pdf", "png")

# Each is drawn from the table of the same name, by the function of that name in the experiment's module.
FIGURES = {
    "run": ("run",),
    "micro": ("micro_latency", "micro_bandwidth"),
    "specialize": ("specialize",),
    "fuse": ("fuse",),
    "trace": ("trace",),
}
