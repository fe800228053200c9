"""Chooses the workloads and the pairs of a study."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from warplab.bundled import ROOT, own_or_bundled
from warplab.errors import BadInput
from warplab.study.config import CONFIG_FILE, PairsFile, StudyConfig
from warplab.workload.file import LANGUAGE_OF_SUFFIX, WorkloadFile, workload_file_in
from warplab.workload.textfile import read_yaml
from warplab.workload.validation import suggestion, validate

WORKLOAD_FOLDER = Path("kernels/workloads")
PAIRS_FILE = Path("kernels/pairs.yaml")
# What an experiment brings along.
_NOT_WORKLOADS = (Path("kernels/micro"), Path("kernels/faults"))
_MAX_FOLDER_DEPTH = 4


def _workloads_below(folder: Path, left_out: Sequence[Path] = (), depth: int = _MAX_FOLDER_DEPTH) -> Iterator[Path]:
    """Folders may be grouped in folders. What is inside a workload's folder is its own."""
    for child in sorted(folder.glob("[!.]*")) if depth else ():
        if child.is_dir() and child not in left_out:
            path = workload_file_in(child)
            yield from [path] if path else _workloads_below(child, left_out, depth - 1)


def own_workloads(study: Path = Path()) -> list[Path]:
    return list(_workloads_below(study / WORKLOAD_FOLDER.parent, [study / folder for folder in _NOT_WORKLOADS]))


def _by_folder(paths: Iterable[Path]) -> dict[str, Path]:
    return {path.parent.name: path for path in paths}


def _bundled_workloads() -> dict[str, Path]:
    return _by_folder(_workloads_below(ROOT / WORKLOAD_FOLDER))


def known_workloads() -> dict[str, Path]:
    """By the name of their folder. The study's own hide those that come with warplab."""
    return _bundled_workloads() | _by_folder(own_workloads())


def _note_folders_left_out(used: Sequence[Path]) -> None:
    folders = {folder for path in used for folder in path.parents}
    for folder in sorted(set(WORKLOAD_FOLDER.glob("[!.]*")) - folders):
        kernels = (path for path in sorted(folder.glob("*")) if path.suffix != ".cuh")
        if kernel := next((path for path in kernels if path.suffix.lower() in LANGUAGE_OF_SUFFIX), None):
            print(f"note: {folder} has no workload.yaml; `warplab new` drafts one from {kernel.name}", file=sys.stderr)


def read_workloads(config: StudyConfig) -> dict[str, WorkloadFile]:
    """Those that the config names, by name. A file that it does not name is not read."""
    known = known_workloads()
    paths: list[Path] = []
    for entry in config.workloads:
        if entry in ("auto", "all"):
            paths += own_workloads()
            _note_folders_left_out(paths)
        elif entry in known or (entry != "bundled" and Path(entry).exists()):
            paths.append(known.get(entry, Path(entry)))
        elif entry == "bundled":
            paths += [known[name] for name in _bundled_workloads()]
        else:
            raise BadInput(f"{CONFIG_FILE}: workloads: there is no '{entry}'{suggestion(entry, known)}")
    if not paths and config.experiments != ["micro"]:
        print(f"note: {WORKLOAD_FOLDER} has no workload; `workloads: bundled` takes warplab's own", file=sys.stderr)
    workloads: dict[str, WorkloadFile] = {}
    for file in map(WorkloadFile, paths):
        first = workloads.setdefault(file.name, file)
        if first.path.resolve() != file.path.resolve():
            raise BadInput(f"{file.path}: name: '{file.name}' is also the name of {first.path}")
    paired = (name for group in config.pairs if len(group) > 1 for name in group)
    check_names(f"{CONFIG_FILE}: pairs", paired, list(workloads))
    swept = (name for pair in config.fuse.ratio_pairs or () for name in pair)
    check_names(f"{CONFIG_FILE}: fuse.ratio_pairs", swept, list(workloads))
    return workloads


def for_preset(workloads: Mapping[str, WorkloadFile], config: StudyConfig, preset: str) -> dict[str, WorkloadFile]:
    """A preset thins out only what `auto` and `bundled` chose."""
    paired = {name for group in (*config.pairs, *(config.fuse.ratio_pairs or ())) for name in group}
    return {
        name: file
        for name, file in workloads.items()
        if {"auto", "bundled"}.isdisjoint(config.workloads)
        or preset in file.presets
        or {name, file.path.parent.name, str(file.path)} & {*config.workloads, *paired}
    }


def choose_pairs(names: Sequence[str], config: StudyConfig) -> list[tuple[str, ...]]:
    if config.pairs == [["all"]]:
        return list(combinations(names, 2))
    if config.pairs != [["auto"]]:
        return list(dict.fromkeys(map(tuple, config.pairs)))
    listed = _read_pairs_file()
    pairs = [tuple(group) for group in listed.pairs if set(group) <= set(names)]
    # With the whole draw in the study, one that it passed over stays out: the draw must not be added to.
    settled = listed.drawn_from if set(listed.drawn_from) <= set(names) else []
    # A workload that is in no pair yet goes with the next one, so that a user's own takes part.
    for index, name in enumerate(names):
        if name not in settled and not any(name in pair for pair in pairs):
            pairs.append((name, names[(index + 1) % len(names)]))
    return pairs


def choose_ratio_pairs(pairs: Sequence[tuple[str, ...]], config: StudyConfig) -> list[tuple[str, ...]]:
    if config.fuse.ratio_pairs is not None:
        return list(map(tuple, config.fuse.ratio_pairs))
    return [tuple(pair) for pair in _read_pairs_file().ratio_pairs if tuple(pair) in pairs]


def _read_pairs_file() -> PairsFile:
    path = own_or_bundled(PAIRS_FILE)
    return validate(PairsFile, read_yaml(path), path)


def check_names(where: str, used: Iterable[str], valid: Sequence[str]) -> None:
    for name in used:
        if name not in valid:
            raise BadInput(f"{where}: '{name}' is not one of the workloads{suggestion(name, valid)}")
