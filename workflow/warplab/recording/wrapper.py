"""Stands in for a kernel, and records one of its calls."""

import importlib
import itertools
import os
import tempfile
from pathlib import Path
from typing import Any

from warplab.backends.standin import StandIn, api_of
from warplab.errors import BadInput
from warplab.recording.folder import Recording


class CapturingKernel(StandIn):
    def __init__(self, kernel: Any, folder: str | os.PathLike[str], launch: int, source: str | None) -> None:
        api = api_of(kernel, "capture")
        if not isinstance(launch, int) or launch < 0:
            raise BadInput(f"launch: expected the number of a call, counted from 0, not {launch!r}")
        self._folder = Path(folder).absolute()
        if self._folder.exists() and (not self._folder.is_dir() or any(self._folder.iterdir())):
            raise BadInput(f"folder: {folder} is not empty, and capture overwrites nothing")
        self._read_call = importlib.import_module(f"warplab.backends.{api}_calls").read_call
        self._kernel, self._launch, self._source = kernel, launch, source
        self._calls = itertools.count()

    def __call__(self, *args: Any, **options: Any) -> Any:
        if next(self._calls) != self._launch:
            return self._kernel(*args, **options)
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        # The folder appears whole or not at all.
        with tempfile.TemporaryDirectory(prefix=".warplab-", dir=self._folder.parent) as scratch:
            recording = Recording(
                self._read_call(self._kernel, self._source, *args, **options), Path(scratch, "workload")
            )
            result = self._kernel(*args, **options)
            recording.finish().replace(self._folder)
        return result
