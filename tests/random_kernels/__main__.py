"""Tries many random kernels, and prints each failure and the totals.

cd tests && python -m random_kernels FIRST COUNT [--device cuda:0 | opencl:cpu | simulated] [--trials check ...]
"""

import argparse
import multiprocessing
import random
import tempfile
import traceback
from collections import Counter
from contextlib import chdir
from functools import cache
from pathlib import Path

from ptx_machine import PtxMachine
from warplab.backends.discovery import list_devices, open_device, select_device
from warplab.errors import Refusal

from random_kernels.trials import TRIALS

_LIMIT_S = 60
# A driver keeps every program that it has built.
_SEEDS_PER_PROCESS = 20


@cache
def _real_device(name):
    return open_device(select_device(name, list_devices()))


def _serve(connection, device):
    while True:
        trial, seed = connection.recv()
        # PoCL leaves graphs in the working directory when its compiler fails.
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            try:
                TRIALS[trial](seed, PtxMachine(seed) if device == "simulated" else _real_device(device), Path(folder))
                connection.send(("passed", ""))
            except Refusal as error:
                connection.send(("refused", str(error)))
            except Exception:
                connection.send(("failed", traceback.format_exc(-2)[-1500:]))


class _Worker:
    """A process apart, as a driver may crash or hang."""

    def __init__(self, device):
        self._device, self._process = device, None

    def ask(self, trial, seed):
        if self._process is None:
            self._connection, other = multiprocessing.Pipe()
            self._process = multiprocessing.Process(target=_serve, args=(other, self._device), daemon=True)
            self._process.start()
            other.close()
        self._connection.send((trial, seed))
        try:
            if self._connection.poll(_LIMIT_S):
                return self._connection.recv()
            outcome = "hung"
        except EOFError:
            outcome = "crashed"
        self.stop()
        return outcome, ""

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.join()
        self._process = None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--device", default="opencl:cpu")
    parser.add_argument("--trials", nargs="+", choices=list(TRIALS), default=list(TRIALS))
    parser.add_argument("--each", type=int, help="give each kernel only so many of the trials, chosen by its seed")
    arguments, totals = parser.parse_args(), Counter()
    worker = _Worker(arguments.device)
    for seed in range(arguments.first, arguments.first + arguments.count):
        chosen = random.Random(seed).sample(arguments.trials, arguments.each or len(arguments.trials))
        for trial in (own for own in arguments.trials if own in chosen):
            outcome, detail = worker.ask(trial, seed)
            totals[trial, outcome] += 1
            if outcome != "passed":
                print(f"seed {seed}: {trial} {outcome} {detail}", flush=True)
                if trial == "run":
                    # The driver gets even the unmodified kernel wrong.
                    break
        if seed % _SEEDS_PER_PROCESS == 0:
            worker.stop()
    for (trial, outcome), count in sorted(totals.items()):
        print(f"{trial}: {count} {outcome}")
    raise SystemExit(any(outcome not in ("passed", "refused") for _, outcome in totals))


if __name__ == "__main__":
    main()
