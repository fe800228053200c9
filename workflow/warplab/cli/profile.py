"""`warplab profile`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from warplab.cli.options import AsJson, DeviceName, FixedParams, Preset, Seed, TimeLimit, WorkloadPath
from warplab.cli.running import command_config, run_command
from warplab.experiments.profile.units import MICRO_UNITS
from warplab.results.layout import RESULTS


def profile(
    workload: WorkloadPath,
    html: Annotated[Path | None, typer.Option(metavar="OUT.html", help="Also write the profile as one page.")] = None,
    device: DeviceName = None,
    as_json: AsJson = False,
    preset: Preset = "auto",
    seed: Seed = 0,
    time_limit: TimeLimit = None,
    params: FixedParams = None,
) -> None:
    """Time and count a kernel, place it on the device's roofline, and say what bounds it."""
    # The experiment takes those that are of its device.
    measured = tuple(path for unit in MICRO_UNITS for path in sorted(RESULTS.glob(f"*/raw/micro/{unit}.json")))
    config = command_config(preset, seed, time_limit)
    records = run_command("profile", [workload], device, as_json, config, params, html=html, records=measured)
    if html:
        # Imported here: matplotlib and pandas are slow to load.
        from warplab.figures.profile_page import write_page

        write_page(html, records[0])
        print(f"wrote {html}", file=sys.stderr)
