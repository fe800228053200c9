"""From raw files with awkward names to figures, tables, macros and pages, through the workflow's own jobs."""

import html
import json
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import warplab
from hypothesis import given
from hypothesis import strategies as st
from presenting import AWKWARD, recorded, renamed, tables_from
from published import cells
from support import ROOT
from warplab.cli import jobs
from warplab.figures.catalog import TYPESET_TABLES
from warplab.figures.devices import Run, across_devices
from warplab.figures.formats import PAPER_FORMATS, Style
from warplab.figures.latex import escape
from warplab.figures.metrics import metric_rows
from warplab.figures.typesetting import typeset
from warplab.publish.claims import CLAIMS, claims_table, typeset_claims
from warplab.publish.numbers import headline_numbers, macros
from warplab.results.records import write_record
from warplab.study.presented import Presented

NAMES = [AWKWARD, '[1]--*<script>\\end{table}~^|"`漢']
FOLDERS = {"my_gpu&%-cuda": "cuda", "my_gpu&%-opencl": "opencl"}
CLASSES = {"acm": "[sigconf]{acmart}", "ieee": "[conference]{IEEEtran}"}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(study := tmp_path_factory.mktemp("a study"))
        raw = {(folder, "run"): [study / folder / f"{n}.json" for n in (0, 1)] for folder in FOLDERS}
        for (folder, _), paths in raw.items():
            for path, record in zip(paths, renamed("run", NAMES, FOLDERS[folder]), strict=True):
                write_record(path, record)
            jobs.tables("run", f"results/{folder}", *map(str, paths))
            jobs.figures("run", f"results/{folder}", "ieee", "no-titles")
        presented = Presented(raw, Style("ieee", False))
        jobs.summary("results/summary.txt", *presented.all_tables())
        jobs.paper("results", presented.contents_json(), *presented.style.as_arguments())
    written = {str(path.relative_to(study)) for path in study.glob("results/*/**/*.*") if "report" not in path.parts}
    assert written == {*presented.all_tables(), *presented.all_figures(), *presented.paper_files()}
    return study / "results"


@pytest.fixture(scope="module")
def h100():
    """The recorded run through CUDA."""
    experiments = ("run", "micro", "specialize", "fuse", "trace")
    tables = {name: table for own in experiments for name, table in tables_from(own, recorded(own)).items()}
    return Run("recorded/h100-cuda", tables["run"].attrs["identity"], tables, metric_rows(tables))


def compiled(folder, document_class, body, preamble=r"\input{results/paper/macros.tex}"):
    """LaTeX's log."""
    name = re.search(r"{(\w+)}", document_class)[1]
    if not shutil.which("pdflatex") or subprocess.run(["kpsewhich", f"{name}.cls"], capture_output=True).returncode:
        pytest.skip(f"needs pdflatex and {name}")
    start = rf"\documentclass{document_class}\usepackage{{graphicx,booktabs}}{preamble}\begin{{document}}"
    (folder / "test.tex").write_text(rf"{start}\title{{T}}\author{{A}}\maketitle {body}\end{{document}}")
    subprocess.run(["pdflatex", "-interaction=nonstopmode", "test.tex"], cwd=folder, capture_output=True)
    return (folder / "test.log").read_text(errors="replace")


@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("devices", ["whole", "timed"]),
        ("devices_fuse", ["whole"]),
        ("devices_latency", ["whole"]),
        ("devices_apis", ["timed"]),
    ],
)
def test_a_caption_names_only_the_devices_that_its_figure_shows(h100, name, named):
    def run(card, api, tables):
        identity = h100.identity | {"device": f"{card}-{api}", "api": api, "device_name": card, "recorded": False}
        return Run(identity["device"], identity, tables, metric_rows(tables))

    times = {"run": h100.tables["run"]}
    runs = [run("whole", "cuda", h100.tables), run("timed", "cuda", times), run("timed", "opencl", times)]
    assert across_devices(name, runs).notes[-1] == "; ".join(f"{card}: {card}" for card in named) + "."


def test_a_figure_has_the_exact_width_embedded_fonts_its_data_and_a_caption(results):
    pdf = (results / "paper/figures/devices_apis.pdf").read_bytes()
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(252 * 72 / 72.27, abs=1e-3)
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/Image " not in pdf
    cuda, opencl = (
        np.array([own.tables["run"][0]["time_us"] for own in recorded("run", api)[:2]]) for api in FOLDERS.values()
    )
    drawn = pd.read_csv(results / "paper/figures/devices_apis.csv").set_index("workload")["value"]
    expected = dict(zip(["'" + AWKWARD, NAMES[1]], opencl / cuda, strict=True))
    assert drawn.to_dict() == pytest.approx(expected | {"geometric mean": np.sqrt((opencl / cuda).prod())}, rel=1e-5)
    assert "H100 80GB HBM3, OpenCL" in (results / "my_gpu&%-opencl/figures/run.txt").read_text()


def test_the_report_has_a_page_for_each_figure_and_table_in_which_names_are_text(results):
    pages = {str(path.relative_to(results / "report")): path.read_text() for path in results.glob("report/*/*/*")}
    assert len([name for name in pages if "/figures/" in name]) == len(list(results.glob("*/figures/*.png"))) == 3
    assert len([name for name in pages if "/tables/" in name]) == len(list(results.glob("*/tables/*.parquet")))
    cells = [html.unescape(cell) for cell in re.findall("<td>([^<]*)</td>", pages["my_gpu---cuda/tables/run.html"])]
    assert set(NAMES) <= set(cells) and not any("<script" in page for page in pages.values())
    assert recorded("run")[0].provenance["device"]["driver"] in pages["my_gpu---cuda/provenance/run.html"]


def test_awkward_names_compile_at_the_columns_width_and_a_missing_number_does_not(results):
    body = r"\typeout{WIDTHS \the\columnwidth\the\textwidth}\RunWorkloads[my_gpu---opencl] \warplabfigure{run}"
    log = compiled(results.parent, CLASSES["ieee"], body + r"\warplabtable{run}\warplabfigure[paper]{devices_apis}")
    assert "Output written" in log and "\n!" not in log and "Overfull" not in log
    assert "WIDTHS {}pt{}pt".format(*PAPER_FORMATS["ieee"]) in log
    assert "There is no RunTime of a100" in compiled(results.parent, "{article}", r"\RunTime[a100]")


def test_the_example_paper_and_every_table_compile_and_fit(h100, tmp_path):
    numbers, folder = headline_numbers([h100]), tmp_path / "results/recorded/h100-cuda/tables"
    both = pd.concat([numbers, numbers.assign(device="recorded/h100-opencl")])
    for own in (folder, tmp_path / "results/paper/tables"):
        own.mkdir(parents=True)
    (tmp_path / "results/paper/macros.tex").write_text(macros(both, list(both["device"].unique()), Style()))
    (tmp_path / "results/paper/tables/claims.tex").write_text(typeset_claims(claims_table([h100] * 2, numbers)))
    names = [name for own in TYPESET_TABLES.values() for name in own if name in h100.tables]
    many = tables_from("specialize", renamed("specialize", [f"{'A_LONG name ' * 9}{index}" for index in range(60)]))
    for name in names:
        (folder / f"{name}.tex").write_text(
            typeset(name, (h100.tables | many)[name] if name == "specialize" else h100.tables[name], h100.folder)
        )
    example = (ROOT / "examples/paper/paper.tex").read_text()
    # Drawing its figures would take long; another test includes some.
    body = re.sub(r"\\warplabfigure.*", "", example.partition(r"\maketitle")[2].partition(r"\end{document}")[0])
    body = body.replace(r"\opencl", "recorded/h100-opencl") + r"\typeout{WIDTHS \the\columnwidth\the\textwidth}"
    log = compiled(tmp_path, CLASSES["acm"], body + "".join(rf"\warplabtable{{{name}}}\clearpage" for name in names))
    assert "Output written" in log and "\n!" not in log and "too large" not in log
    assert not re.search(r"Overfull \\hbox.*\n ?\[\]", log) and "WIDTHS {}pt{}pt".format(*PAPER_FORMATS["acm"]) in log


def test_the_macros_hold_the_readmes_figures(h100):
    texts = headline_numbers([h100]).set_index("macro")["text"]
    readme = (ROOT / "README.md").read_text()
    rows = {
        "SpecializeSpeedup": "Speedup from specializing",
        "SpecializeWithoutCoarsening": "The same without coarsening",
        "FuseWithFallback": "Speedup of fusion",
        "FuseHFuseWithFallback": "HFuse",
        "TraceTimedTwoPassArithmeticMean": "The same with Darche",
    }
    for macro, label in rows.items():
        assert re.search(rf"\| {label}[^|]*\| ([\d.]+)x", readme)[1] == texts[macro]
    assert cells("docs/fuse.md", "HFuse, with its whole search")[0] == texts["FuseHFuse"] + "x"
    assert texts.index.is_unique and all(re.fullmatch("[A-Za-z]+", macro) for macro in texts.index)


def test_each_claim_meets_our_number_with_both_devices_and_none_meets_a_cpus(h100):
    numbers = headline_numbers([h100])
    claims = claims_table([h100], numbers).set_index("claim")
    slowdowns = [
        row["slowdown"] for own in recorded("trace") for row in own.rows("trace_modes") if row["design"] == "two_pass"
    ]
    assert len(claims) == len(CLAIMS) and claims[["published_device", "our_device"]].notna().all(axis=None)
    assert claims.at["two-pass tracing, mean slowdown", "ours"] == pytest.approx(np.mean(slowdowns))
    assert re.search(r"follow-up \\dag", typeset_claims(claims.reset_index()))
    assert claims_table([h100._replace(identity=h100.identity | {"device_kind": "CPU"})], numbers).empty


def test_a_workload_that_failed_keeps_its_line_in_a_typeset_table():
    good, bad = renamed("fuse", ["a + b", "c + d"])
    table = tables_from("fuse", [good, replace(bad, tables={"fuse": [{"status": "wrong"}]})])["fuse"]
    assert "c + d & wrong & -- " in typeset("fuse", table, "gpu")


def test_a_study_in_which_everything_failed_still_gets_its_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    raw = {}
    for folder, experiment in product(("gpu-cuda", "gpu-opencl"), ("run", "specialize", "fuse", "trace", "check")):
        failed = {experiment: [{"status": "failed", "reason": "crashed"}]}
        write_record(tmp_path / "raw.json", replace(recorded("run")[0], experiment=experiment, tables=failed))
        jobs.tables(experiment, f"results/{folder}", "raw.json")
        raw[folder, experiment] = []
        assert "failed" in typeset(experiment, warplab.results.load(experiment, device=folder), folder)
    (tmp_path / "results/summary.txt").write_text("")
    jobs.paper("results", json.dumps([json.loads(Presented(raw, Style()).contents_json())[0], []]))
    assert all((tmp_path / file).exists() for file in Presented(raw, Style()).paper_files())
    assert "Speedup}" not in (tmp_path / "results/paper/macros.tex").read_text()


@given(st.text())
def test_escaped_text_has_no_character_that_latex_acts_on(text):
    spelled = escape(text)
    bare = re.sub(r"\\[&%$#_{}`'^~\"]|\\[A-Za-z]+", "", spelled)
    assert spelled.isascii() and not re.search(r"[\\&%$#_~^<>\n]", bare) and bare.count("{") == bare.count("}")
