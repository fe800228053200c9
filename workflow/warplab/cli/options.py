"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

WorkloadPath = Annotated[Path, typer.Argument(metavar="WORKLOAD.yaml", help="A workload file, or its folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
DeviceName = Annotated[
    str | None,
    typer.Option(
        "--device",
        help="cuda:N, opencl:N, opencl:cpu, opencl:gpu, or the name of a file in config/devices/.",
        show_default="a GPU that the workload has a source for; the CPU if there is no GPU",
    ),
]
SavePath = Annotated[Path | None, typer.Option("--save", metavar="OUT.npz", help="Store every array after one launch.")]
Preset = Annotated[str, typer.Option(help="paper, quick, or auto: paper on a GPU and quick on a CPU.")]
Seed = Annotated[int, typer.Option(min=0, help="Of the random inputs.")]
TimeLimit = Annotated[
    float | None, typer.Option("--time-limit", metavar="SECONDS", help="Stop after this long.", show_default="120")
]
FixedParams = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="NAME=VALUE", help="Replace a param, or fix a swept one. May be given again."),
]
