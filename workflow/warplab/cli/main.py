"""The `warplab` command."""

import io
import json
import signal
import sys

import typer

from warplab.cli.check import check
from warplab.cli.devices import devices
from warplab.cli.drafts import init, new
from warplab.cli.experiments import fuse, single_workload_command, trace
from warplab.cli.infer import infer
from warplab.cli.profile import profile
from warplab.cli.publish import compare, export
from warplab.errors import WarplabError

app = typer.Typer(
    help="Run, specialize, fuse, trace, profile and check your own CUDA and OpenCL kernels.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(devices)
app.command()(init)
app.command()(new)
app.command("run", help="Check a kernel against its reference, and time it.")(single_workload_command("run"))
app.command("specialize", help="Compile a kernel for the scalars and geometry of its launch.")(
    single_workload_command("specialize")
)
app.command()(fuse)
app.command()(trace)
app.command()(profile)
app.command()(check)
app.command()(infer)
app.command()(compare)
app.command()(export)


def main() -> None:
    # By an exception, so that temporary files go too: those of a trace can take gigabytes.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        # A result must not be lost to an accent that the locale lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except WarplabError as error:
        if "--json" in sys.argv:
            print(json.dumps({"status": error.status, "reason": str(error)}))
        print(f"{'refused' if error.status == 'refused' else 'error'}: {error}", file=sys.stderr)
        sys.exit(error.exit_status)


if __name__ == "__main__":
    main()
