"""`warplab check`."""

import re
from typing import Annotated

import typer

from warplab.cli.options import AsJson, DeviceName, FixedParams, Seed, WorkloadPath
from warplab.cli.running import command_config, run_command
from warplab.errors import BadInput
from warplab.study.config import CheckSection
from warplab.workload.validation import validate

# Compiling and making inputs get this long on top of the limit, and so does a kernel that cannot stop itself.
_ALLOWANCE_S = 100


def check(
    workload: WorkloadPath,
    mode: Annotated[
        str, typer.Option(help="all; or, on the optimized build, races (with bounds) or only bounds.")
    ] = "all",
    non_finite: Annotated[
        bool, typer.Option("--non-finite", help="Also find the first line that makes a NaN or an infinity.")
    ] = False,
    watch: Annotated[
        int | None, typer.Option(metavar="LINE", min=1, help="Print what one thread loads and stores on this line.")
    ] = None,
    thread: Annotated[
        str | None, typer.Option(metavar="X,Y,Z", help="That thread's place in the whole grid.", show_default="0,0,0")
    ] = None,
    max_bytes: Annotated[str | None, typer.Option(metavar="SIZE", help="The cap on shadow memory.")] = None,
    time_limit: Annotated[
        float, typer.Option("--time-limit", metavar="SECONDS", help="Stop a thread that stays this long in one loop.")
    ] = CheckSection.model_fields["time_limit_s"].default,
    device: DeviceName = None,
    as_json: AsJson = False,
    seed: Seed = 0,
    params: FixedParams = None,
) -> None:
    """Find bad accesses, races, divergent barriers and endless loops, on the device."""
    if thread is not None and watch is None:
        raise BadInput("--thread: say which line to watch, with --watch LINE")
    if mode != "all" and (watch or non_finite):
        raise BadInput(f"{'--watch' if watch else '--non-finite'}: this needs exact lines, which only --mode all has")
    keys = {"mode": mode, "non_finite": non_finite, "max_bytes": max_bytes, "time_limit_s": time_limit}
    options = validate(CheckSection, keys, "options").options(watched_line=watch, watched_thread=_place(thread or "0"))
    config = command_config("auto", seed, time_limit + _ALLOWANCE_S)
    records = run_command("check", [workload], device, as_json, config, params, check=options)
    if any(record.tables["check"][0]["errors"] for record in records):
        raise typer.Exit(1)


def _place(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\s*\d{1,18}\s*(,\s*\d{1,18}\s*){0,2}", text, re.ASCII):
        raise BadInput(f"--thread: expected X, X,Y or X,Y,Z, not '{text}'")
    return (*map(int, text.split(",")), 0, 0)[:3]
