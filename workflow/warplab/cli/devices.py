"""`warplab devices`"""

import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from warplab.backends.base import DeviceInfo
from warplab.backends.discovery import default_devices, list_devices, select_device, unreachable_gpus_note
from warplab.cli.drafts import print_written
from warplab.cli.options import AsJson
from warplab.cli.output import print_table
from warplab.drafts.device import write_device_files
from warplab.errors import WarplabError
from warplab.experiments.smoke import launch_one_kernel, remedy
from warplab.measure.child import Child

_SMOKE_TIME_LIMIT_S = 120


def devices(
    as_json: AsJson = False,
    test: Annotated[
        bool, typer.Option("--test", help="Launch a kernel on each device that a study would use.")
    ] = False,
    write: Annotated[
        bool, typer.Option("--write", help="Write a file to edit in config/devices/ for each of those devices.")
    ] = False,
    device: Annotated[
        str | None,
        typer.Option("--device", help="With --test or --write, only cuda:N, opencl:N, opencl:cpu or opencl:gpu."),
    ] = None,
) -> None:
    """List the CUDA and OpenCL devices of this machine."""
    present = list_devices()
    chosen = [select_device(device, present)] if device else None
    if as_json:
        print(json.dumps({"devices": [{"device": info.selector, **asdict(info)} for info in present]}))
    else:
        rows = [
            [
                info.selector,
                info.kind,
                info.name,
                str(info.compute_units),
                f"{info.memory_bytes / 2**30:.1f}",
                info.driver,
            ]
            for info in present
        ]
        print_table(["device", "kind", "name", "units", "GiB", "driver"], rows)
    if note := unreachable_gpus_note(present):
        print(note, file=sys.stderr)
    if write:
        print_written(write_device_files(device or "auto", present))
    if test and [info for info in chosen or default_devices(present) if not _works(info)]:
        raise typer.Exit(1)


def _works(info: DeviceInfo) -> bool:
    try:
        Child(launch_one_kernel, info, time_limit_s=_SMOKE_TIME_LIMIT_S).run()
    except WarplabError as error:
        print(f"{info.selector} cannot run a kernel: {error}\n{remedy(info)}", file=sys.stderr)
        return False
    print(f"{info.selector} ran a kernel", file=sys.stderr)
    return True
