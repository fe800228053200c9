"""The tables, figures and other files that present a study's raw results."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from warplab.figures.catalog import FIGURE_FILES, FIGURES, SWEPT, TYPESET_TABLES, across_figures
from warplab.figures.formats import Style
from warplab.results.layout import RESULTS, api_pairs, is_recorded
from warplab.results.provenance import code_hash
from warplab.results.schemas import EXPERIMENTS, tables_of
from warplab.study.measurements import is_sweep_point


def _tables(folder: str, names: Iterable[str], suffixes: Sequence[str] = ("parquet", "csv")) -> list[str]:
    return [f"{folder}/tables/{name}.{suffix}" for name in names for suffix in suffixes]


def _figures(folder: str, names: Iterable[str]) -> list[str]:
    return [f"{folder}/figures/{name}.{suffix}" for name in names for suffix in FIGURE_FILES]


@dataclass(frozen=True)
class Presented:
    """No measuring job depends on any of this."""

    # By folder under results/, and experiment.
    raw: Mapping[tuple[str, str], Sequence[Path]]
    style: Style

    experiments = EXPERIMENTS

    @property
    def tables_code(self) -> str:
        return code_hash("results")

    @property
    def figures_code(self) -> str:
        return code_hash("figures")

    @property
    def paper_code(self) -> str:
        return code_hash("figures", "publish")

    @staticmethod
    def table_files(folder: str, experiment: str) -> list[str]:
        return _tables(folder, tables_of(experiment))

    @staticmethod
    def figure_files(folder: str, experiment: str) -> list[str]:
        """With the typeset tables, which are a matter of style too."""
        return _figures(folder, FIGURES[experiment]) + _tables(folder, TYPESET_TABLES.get(experiment, ()), ["tex"])

    @staticmethod
    def sweep_files(folder: str, experiment: str) -> list[str]:
        return _figures(folder, [f"{experiment}_sweep"])

    @property
    def api_pairs(self) -> dict[str, list[str]]:
        """The folders under results/ of each GPU that `micro` measures through both APIs, by a folder of its own."""
        folders = [folder for folder, experiment in self.raw if experiment == "micro"]
        return {both: [f"{RESULTS}/{name}" for name in pair] for both, pair in api_pairs(folders).items()}

    def api_tables(self, folder: str) -> list[str]:
        return [file for own in self.api_pairs[folder] for file in self.table_files(own, "micro")]

    @staticmethod
    def api_files(folder: str) -> list[str]:
        return _tables(folder, ["micro_apis"]) + _figures(folder, ["micro_apis"])

    def all_tables(self) -> list[str]:
        return [file for folder, experiment in self.raw for file in self.table_files(f"{RESULTS}/{folder}", experiment)]

    def all_figures(self) -> list[str]:
        files = [file for folder in self.api_pairs for file in self.api_files(f"{RESULTS}/{folder}")]
        for (folder, experiment), raw in self.raw.items():
            files += self.figure_files(f"{RESULTS}/{folder}", experiment)
            if experiment in SWEPT and any(map(is_sweep_point, raw)):
                files += self.sweep_files(f"{RESULTS}/{folder}", experiment)
            # Those of a recorded run are written only when asked for by name.
            if experiment == "profile" and not is_recorded(Path(folder)):
                files.append(f"{RESULTS}/{folder}/profiles")
        return files

    def paper_files(self) -> list[str]:
        paper = f"{RESULTS}/paper"
        tables = _tables(paper, ["numbers", "claims"]) + _tables(paper, ["claims"], ["tex"])
        return [f"{paper}/macros.tex", *tables, *_figures(paper, across_figures(self._by_folder()))]

    def contents_json(self) -> str:
        """What `write_paper` is to read."""
        extras = [file for file in self.all_figures() if file.endswith((".png", ".parquet"))]
        return json.dumps([self._by_folder(), extras])

    def _by_folder(self) -> dict[str, list[str]]:
        experiments: dict[str, list[str]] = {}
        for folder, experiment in self.raw:
            experiments.setdefault(folder, []).append(experiment)
        return experiments
