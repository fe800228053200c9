"""The examples in the docs are run. Those that use CuPy run where there is a GPU."""

import contextlib
import inspect
import re
import shlex
import subprocess
import sys
import tomllib
from typing import NamedTuple

import pytest
import typer
import warplab
from support import ROOT
from typer.testing import CliRunner
from warplab.cli.main import app
from warplab.study.config import DeviceFile, StudyConfig
from warplab.workload.textfile import read_yaml
from warplab.workload.validation import validate

PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted(ROOT.glob("docs/*.md"))]
SNAKEMAKE = [sys.executable, "-m", "snakemake"]
# What the README's fragment of a CuPy program takes for granted.
CUPY_PROGRAM = """import cupy, warplab
code, grid, block = 'extern "C" __global__ void scale(float *x) { x[threadIdx.x] *= 2; }', (1,), (32,)
args = (cupy.ones(32, cupy.float32),)
"""
# The tests of their own features run these pages' programs.
RUN_ELSEWHERE = ("launcher.md", "fuse-api.md")


class Example(NamedTuple):
    page: str
    language: str
    text: str


EXAMPLES = [
    Example(str(page.relative_to(ROOT)), *found)
    for page in PAGES
    for found in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
]
PROGRAMS = [own for own in EXAMPLES if own.language == "python" and not own.page.endswith(RUN_ELSEWHERE)]


def commands(example):
    """The words of each line, as they would be typed in the environment."""
    for line in example.text.replace("\\\n", " ").splitlines() if example.language == "sh" else ():
        words = shlex.split(line, comments=True)
        yield words[2:] if words[:2] == ["./reproduce", "exec"] else words


def follow(page, folder):
    """Does what the page says, but of the workflow only plans its last run. Returns what each command printed."""
    printed, last_run = {}, None
    for example in (own for own in EXAMPLES if own.page == page):
        if name := re.match(r"// (\S+\.(?:cl|cu))\n", example.text):
            (folder / name[1]).parent.mkdir(parents=True, exist_ok=True)
            (folder / name[1]).write_text(example.text)
        for program, *words in filter(None, commands(example)):
            folder /= words[0] if program == "cd" else ""
            last_run = words if program == "snakemake" else last_run
            if program == "warplab":
                with contextlib.chdir(folder):
                    result = CliRunner().invoke(app, words, catch_exceptions=False)
                assert result.exit_code == 0, f"{words}: {result.output}"
                printed[shlex.join([program, *words])] = result.output
    if last_run is not None:
        result = subprocess.run([*SNAKEMAKE, "--dry-run", *last_run], cwd=folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        printed[shlex.join(["snakemake", *last_run])] = result.stdout + result.stderr
    return printed


def test_the_page_on_a_study_of_ones_own_can_be_followed(cpu, tmp_path):
    planned = follow("docs/study.md", tmp_path)["snakemake --cores all"]
    measured = re.findall(r"Measuring (\w+) of (\S+)", planned)
    assert {experiment for experiment, unit in measured if "scale" in unit} == set(
        validate(StudyConfig, {}, "").experiments
    ) - {"micro"}
    assert ("micro", "latency") in measured


def test_the_readme_can_be_followed(cpu, tmp_path):
    workload = next(own.text for own in EXAMPLES if own[:2] == ("README.md", "yaml"))
    for name in ("scale", "other"):
        (tmp_path / f"{name}.yaml").write_text(workload.replace("2**20", "2**10"))
    (tmp_path / "curve.csv").write_text("".join(f"{2**i},{30 if i < 16 else 300}\n" for i in range(10, 22)))
    assert "has no reference to check" in follow("README.md", tmp_path)["warplab run scale.yaml"]


@pytest.mark.parametrize(
    "example", [own for own in PROGRAMS if "cupy." not in own.text.partition("#")[0]], ids=lambda own: own.page
)
def test_a_program_runs(cpu, example, tmp_path):
    if "import warplab" not in example.text:
        compile(example.text, example.page, "exec")
        return
    (tmp_path / "results").symlink_to(ROOT / "results")
    result = subprocess.run([sys.executable, "-c", example.text], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("info", ["gpu-cuda"], indirect=True)
@pytest.mark.parametrize(
    "example", [own for own in PROGRAMS if "cupy." in own.text.partition("#")[0]], ids=lambda own: own.page
)
def test_a_cupy_program_runs(info, example, tmp_path):
    code = CUPY_PROGRAM + example.text
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_every_command_and_option_that_a_page_names_exists():
    known = typer.main.get_command(app).commands
    typed = [" ".join(words) for example in EXAMPLES for words in commands(example)]
    typed += [text for page in PAGES for text in re.findall(r"`(warplab [^`]+)`", page.read_text())]
    uses = [line.split() for line in typed if line.startswith("warplab ")]
    assert len(uses) > 15
    for _, command, *words in uses:
        options = {name for parameter in known[command].params for name in (*parameter.opts, *parameter.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= options, (command, words)


def test_the_example_of_a_device_file_is_valid(tmp_path):
    files = [own.text for own in EXAMPLES if own.language == "yaml" and re.search("^match:", own.text, re.MULTILINE)]
    assert files
    for text in files:
        (tmp_path / "device.yaml").write_text(text)
        validate(DeviceFile, read_yaml(tmp_path / "device.yaml"), "an example")


def test_the_page_on_the_api_has_each_function_with_its_parameters():
    page = (ROOT / "docs/python-api.md").read_text()
    for name in (name for name in warplab.__all__ if callable(getattr(warplab, name))):
        shown = re.search(rf"`warplab\.{name}\((.*?)\)` \|", page)[1]
        assert re.findall(r"(?<![=\w])[a-z]\w*", shown) == list(inspect.signature(getattr(warplab, name)).parameters)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert anchor in ["", *(re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings)], file


def test_the_citation_is_of_this_version():
    project, citation = (
        tomllib.loads((ROOT / "pyproject.toml").read_text())["project"],
        read_yaml(ROOT / "CITATION.cff"),
    )
    assert [citation[key] for key in ("version", "license", "authors")] == [
        project[key] for key in ("version", "license", "authors")
    ]
