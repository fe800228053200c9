"""Imports point one way, and only the backends touch a driver's library."""

import ast
import subprocess
import sys

from support import ROOT

PACKAGE = ROOT / "workflow" / "warplab"
LAYERS = [
    ["errors", "bundled"],
    ["workload"],
    ["backends"],
    ["results", "measure", "rewrite"],
    ["instrument", "inference"],
]
LAYERS += [
    ["experiments"],
    ["figures"],
    ["study", "recording", "publish"],
    ["launcher", "fusion", "drafts"],
    ["cli", "__init__"],
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def imports():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            names = [node.module] if isinstance(node, ast.ImportFrom) else []
            for name in [alias.name for alias in node.names] if isinstance(node, ast.Import) else names:
                yield path.relative_to(PACKAGE).with_suffix("").parts, name.split(".")


def test_no_package_imports_one_beside_or_above_it():
    own = [(source[0], target[1]) for source, target in imports() if target[0] == "warplab"]
    assert {(a, b) for a, b in own if a != b and HEIGHT[b] >= HEIGHT[a]} == set()
    assert not {("figures", "backends"), ("figures", "experiments")} & set(own)


def test_only_the_backends_import_a_driver():
    assert {source[0] for source, target in imports() if target[0] in ("cupy", "pyopencl", "cuda", "pynvml")} == {
        "backends"
    }


def test_a_job_starts_without_the_libraries_that_are_slow_to_import():
    code = "import sys, warplab.study.job; print({'ml_dtypes', 'pandas', 'scipy', 'matplotlib'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"


def test_a_module_that_imports_pyarrow_leaves_opencl_usable():
    paths = [path for path in PACKAGE.rglob("*.py") if "\nimport pyarrow" in path.read_text()]
    assert paths
    for path in paths:
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        subprocess.run([sys.executable, "-c", f"import {name}, pyopencl"], check=True)


def test_all_but_the_cuda_backend_imports_without_cuda():
    paths = [path.relative_to(PACKAGE.parent).with_suffix("") for path in PACKAGE.rglob("[!_]*.py")]
    names = [".".join(path.parts) for path in paths if not (path.parts[1] == "backends" and path.name.startswith("cu"))]
    code = f"import sys; sys.modules.update(cuda=None, cupy=None); list(map(__import__, {names}))"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
