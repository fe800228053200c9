"""`warplab run`, `specialize`, `fuse` and `trace`: one experiment on the user's workloads."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from warplab.cli import trace_options as flags
from warplab.cli.options import AsJson, DeviceName, FixedParams, Preset, SavePath, Seed, TimeLimit, WorkloadPath
from warplab.cli.running import command_config, run_command
from warplab.errors import BadInput
from warplab.study.config import TraceSection
from warplab.workload.validation import validate


def single_workload_command(experiment: str) -> Callable[..., None]:
    def command(
        workload: WorkloadPath,
        device: DeviceName = None,
        save: SavePath = None,
        as_json: AsJson = False,
        preset: Preset = "auto",
        seed: Seed = 0,
        time_limit: TimeLimit = None,
        params: FixedParams = None,
    ) -> None:
        config = command_config(preset, seed, time_limit)
        run_command(experiment, [workload], device, as_json, config, params, save=save)

    return command


def fuse(
    workloads: Annotated[list[Path], typer.Argument(metavar="A.yaml B.yaml [C.yaml ...]")],
    device: DeviceName = None,
    save: SavePath = None,
    export: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the best fused kernel and how to launch it.")
    ] = None,
    as_json: AsJson = False,
    preset: Preset = "auto",
    seed: Seed = 0,
    time_limit: TimeLimit = None,
    params: FixedParams = None,
) -> None:
    """Run independent kernels as one launch, against serial launches and streams."""
    if len(workloads) < 2:
        raise BadInput("fuse needs at least two workloads; name one twice to fuse it with itself")
    config = command_config(preset, seed, time_limit)
    run_command("fuse", workloads, device, as_json, config, params, save=save, export=export)


def trace(
    workload: WorkloadPath,
    modes: flags.Modes = None,
    blocks: flags.Blocks = None,
    lines: flags.Lines = None,
    sample: flags.Sample = 1,
    max_bytes: flags.MaxBytes = None,
    probe: flags.ProbePath = None,
    parquet: flags.ParquetPath = None,
    perfetto: flags.PerfettoPath = None,
    device: DeviceName = None,
    save: SavePath = None,
    as_json: AsJson = False,
    preset: Preset = "auto",
    seed: Seed = 0,
    time_limit: TimeLimit = None,
    params: FixedParams = None,
) -> None:
    """Count blocks and lines, record warps, control flow or accesses, and time the tracing."""
    keys = {"modes": modes, "blocks": blocks, "lines": lines, "sample": sample, "max_bytes": max_bytes}
    options = replace(
        validate(TraceSection, keys, "options").options(), probe=probe, parquet=parquet, perfetto=perfetto
    )
    config = command_config(preset, seed, time_limit)
    run_command("trace", [workload], device, as_json, config, params, save=save, trace=options)
