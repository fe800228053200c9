"""What a user can ask of `check`. Planning reads this, so it imports nothing heavy."""

from dataclasses import dataclass

# All but the first check the optimized build.
MODES = ("all", "races", "bounds")
PEERS = ("memcheck", "racecheck", "initcheck", "synccheck", "oclgrind")


@dataclass(frozen=True)
class CheckOptions:
    mode: str = "all"
    non_finite: bool = False
    watched_line: int | None = None
    watched_thread: tuple[int, ...] = (0, 0, 0)
    # None leaves it to the device's size.
    max_bytes: int | None = None
    # How long a thread may stay in one loop.
    loop_limit_s: float = 20.0
    # The modes to time as well, and the other tools to run where they are installed.
    timed_modes: tuple[str, ...] = ()
    peers: tuple[str, ...] = ()
