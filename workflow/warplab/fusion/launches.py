"""Reads the launches that a program wants fused, and records each as a workload."""

import importlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from warplab.backends.calls import Call, Place
from warplab.backends.standin import api_of
from warplab.backends.together import Together
from warplab.errors import BadInput, WarplabError
from warplab.recording.folder import Recording


class Recorded(NamedTuple):
    label: str
    path: Path
    # Where each of the workload's arrays is in the program.
    allocations: dict[str, Place]
    # By the position of each argument that is an array or a view of one.
    views: dict[int, Place]


def buffer_names(recordings: Sequence[Recorded]) -> dict[Place, str]:
    """An allocation that several launches use is named after the first."""
    return {place: f"{name} of {own.label}" for own in recordings[::-1] for name, place in own.allocations.items()}


def read_launches(launches: Sequence[Any]) -> Together:
    if len(launches) < 2:
        raise BadInput("fuse needs at least two launches, each a tuple of a kernel and what it would be called with")
    for index, launch in enumerate(launches):
        if not isinstance(launch, tuple) or not launch:
            raise BadInput(f"launch {index}: expected a tuple that starts with a kernel, not a {type(launch).__name__}")
    apis = {api_of(launch[0], "fuse") for launch in launches}
    if len(apis) > 1:
        raise BadInput("a CuPy kernel and a PyOpenCL kernel cannot be fused")
    together: Together = importlib.import_module(f"warplab.backends.{apis.pop()}_together").TOGETHER()
    for index, (kernel, *args) in enumerate(launches):
        keywords = dict(args.pop()) if args and isinstance(args[-1], Mapping) else {}
        with reworded(f"launch {index}: ", {"; describe it in a workload": "", "be captured": "be fused"}):
            if unknown := keywords.keys() - {"source", together.keyword}:
                raise BadInput(f"the keywords may be '{together.keyword}' and 'source', not {unknown.pop()!r}")
            if not isinstance(source := keywords.pop("source", None), str | None):
                raise BadInput(f"source: expected the kernel's text, not a {type(source).__name__}")
            together.add(kernel, source, args, keywords)
    return together


def record(index: int, call: Call, folder: Path) -> Recorded:
    label = f"launch {index} ({call.kernel})"
    with reworded(f"{label}: ", {f"{folder}/workload.yaml: ": "", f"{folder}/": ""}):
        recording = Recording(call, folder)
    allocations = {name: allocation.place for name, allocation in recording.allocations.items()}
    return Recorded(
        label, recording.write(), allocations, {position: view.place for position, view in call.views.items()}
    )


@contextmanager
def reworded(prefix: str = "", replacements: Mapping[str, str] | None = None) -> Iterator[None]:
    """The user has never seen the files that a message may name."""
    try:
        yield
    except WarplabError as error:
        raise type(error)(prefix + replaced(str(error), replacements or {})) from None


def replaced(text: str, replacements: Mapping[str, str]) -> str:
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text
