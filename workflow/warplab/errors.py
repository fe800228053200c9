"""The failures that reach users as a message instead of a traceback."""

# Every refusal for this cause says so, in whichever row it ends up.
UNREPEATABLE = "the original gives another result each time"


class WarplabError(Exception):
    """`status` is what a table row says; `exit_status` is what a command returns."""

    status = "failed"
    exit_status = 1


class BadInput(WarplabError):
    """A file, key or argument that the user has to correct."""

    exit_status = 2


class BadKey(BadInput):
    """A workload's key that does not suit the kernel or the device, found where the file's name is not at hand."""


class BuildError(BadInput):
    """A compiler rejected the kernel."""


class Refusal(WarplabError):
    """A valid kernel that cannot be rewritten or launched safely."""

    status = "refused"
    exit_status = 2


class Unsupported(WarplabError):
    """A measurement that this device or API cannot make."""

    status = "skipped"


class Unresolved(WarplabError):
    """The data shows no edge from which to infer a value."""

    status = "not resolved"


class WrongResult(WarplabError):
    """Outputs differ from the reference, or from the original kernel's."""

    status = "wrong"


class DeviceFault(WarplabError):
    """The kernel crashed, or did not end in time."""


class OutOfTime(DeviceFault):
    """It did not end in time."""
