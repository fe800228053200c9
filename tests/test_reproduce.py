"""The decisions of ./reproduce, run on a copy of it against mock installers and a mock nvidia-smi."""

import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
# The script's PATH holds nothing else, so it never meets a real installer or GPU.
UTILITIES = "bash cat cp dirname flock ln mkdir mv readlink rm sed sha256sum timeout touch"

# Plays every program, by the name it is called under. It logs the call, and fails if that contains $FAIL_ON.
MOCK = r"""#!/usr/bin/env bash
name=${0##*/}
(IFS='|' && echo "$name|$*") >>"$CALLS"
[[ -n $FAIL_ON && "$name $*" == *"$FAIL_ON"* ]] && exit 7
populate() {
    mkdir -p "$1/bin"
    for program in python snakemake warplab; do cp "$0" "$1/bin/$program"; done
}
case "$name $*" in
    "micromamba create"*) populate "$5" && mkdir "$5/conda-meta" ;;
    "python3 -m venv"*) populate "$3" && touch "$3/pyvenv.cfg" ;;
    "nvidia-smi"*driver_version*) for _ in $CAPABILITIES; do echo "$DRIVER"; done ;;
    "nvidia-smi"*compute_cap*) printf '%s\n' $CAPABILITIES ;;
    warplab*) echo "smoke test" ;;
    snakemake*) echo "$PWD" ;;
esac
"""


class Checkout:
    def __init__(self, folder):
        self.root = folder / "a checkout"
        self.bin = folder / "bin"
        self.log = folder / "calls"
        self.variables = {"PATH": str(self.bin), "CALLS": str(self.log)}
        shutil.copytree(ROOT / "locks", self.root / "locks")
        for name in ("reproduce", "environment.yml", "pyproject.toml"):
            shutil.copy(ROOT / name, self.root)
        self.bin.mkdir()
        for name in UTILITIES.split():
            (self.bin / name).symlink_to(shutil.which(name))
        self.add_program("python3")

    def add_program(self, name):
        (self.bin / name).write_text(MOCK)
        (self.bin / name).chmod(0o755)

    def add_gpus(self, driver, capabilities):
        self.add_program("nvidia-smi")
        self.variables |= {"DRIVER": driver, "CAPABILITIES": capabilities}

    def run(self, *arguments, status=0, **variables):
        self.log.write_text("")
        result = subprocess.run(
            [self.root / "reproduce", *arguments],
            cwd=self.bin,
            env=self.variables | variables,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert result.returncode == status, result.stderr
        return result

    @property
    def calls(self):
        return [line.split("|") for line in self.log.read_text().splitlines()]

    def locks(self, pip_command="wheel"):
        """The locks that the last run fetched, or gave to another pip command."""
        words = [word for call in self.calls if pip_command in call for word in call]
        return {Path(word).stem for word in words if word.startswith("locks/")}


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


@pytest.mark.parametrize(
    ("driver", "capabilities", "lock"),
    [
        pytest.param("580.65.06", "7.0", "cuda12", id="V100, CUDA 13.0 driver"),
        pytest.param("550.54.15", "9.0", "cuda12", id="H100, CUDA 12.4 driver"),
        pytest.param("580.65.06", "9.0", "cuda13", id="H100, CUDA 13.0 driver"),
        pytest.param("525.60.13", "8.0", "cuda12", id="A100, CUDA 12.0 driver"),
        pytest.param("590.44.01", "7.5 12.0", "cuda13", id="T4 and RTX 5090"),
        pytest.param("580.65.06", "9.0 7.0 8.0", "cuda12", id="a V100 among newer cards"),
        pytest.param("580.65.06", "N/A", "cuda12", id="unknown card"),
    ],
)
def test_cuda_suits_the_driver_and_every_card(checkout, driver, capabilities, lock):
    checkout.add_gpus(driver, capabilities)
    checkout.run("setup")
    assert checkout.locks() == {"base", "pocl", lock}


def test_an_old_driver_gets_opencl_only(checkout):
    checkout.add_gpus("470.256.02", "7.0")
    assert "470.256.02 is older than CUDA 12" in checkout.run("setup").stderr
    assert checkout.locks() == {"base", "pocl"}


@pytest.mark.parametrize("fault", [{"FAIL_ON": "nvidia-smi"}, {"DRIVER": "No devices were found"}])
def test_a_broken_nvidia_smi_is_reported(checkout, fault):
    checkout.add_gpus("580.65.06", "9.0")
    assert "no working GPU" in checkout.run("setup", **fault).stderr
    assert checkout.locks() == {"base", "pocl"}


def test_without_a_gpu_only_the_tests_add_cuda_and_tools(checkout):
    checkout.run()
    assert checkout.locks() == {"base", "pocl"}
    checkout.run("test")
    assert checkout.locks() == {"dev", "cuda-compiler"}
    checkout.run()
    assert checkout.locks("uninstall") == set()


def test_the_tests_use_the_cuda_that_is_there(checkout):
    checkout.run("setup", "--cuda", "12")
    checkout.run("test")
    assert checkout.locks() == {"dev"}


def test_switching_cuda_removes_the_other(checkout):
    checkout.run("setup", "--dev")
    for old, new in [("cuda-compiler", "12"), ("cuda12", "13"), ("cuda13", "12")]:
        checkout.run("setup", f"--cuda={new}")
        assert (checkout.locks("uninstall"), checkout.locks()) == ({old}, {f"cuda{new}"})


def test_the_cuda_option_outlives_a_failed_rebuild(checkout):
    checkout.run("setup", "--cuda", "12")
    checkout.add_gpus("580.65.06", "9.0")
    (checkout.root / "locks/base.txt").write_text("numpy==2.0.0\n")
    checkout.run(status=7, FAIL_ON="-m venv")
    checkout.run()
    assert checkout.locks() == {"base", "pocl", "cuda12"}


def test_a_chosen_cuda_that_cannot_work_is_reported(checkout):
    checkout.run("setup", "--cuda", "13")
    checkout.add_gpus("580.65.06", "7.0")
    assert "setup --cuda 12" in checkout.run().stderr
    checkout.run("setup", "--cuda", "auto")
    assert checkout.locks() == {"cuda12"}


@pytest.mark.parametrize("driver", ["550.54.15", "580.65.06"])
def test_another_node_installs_nothing(checkout, driver):
    checkout.add_program("micromamba")
    checkout.add_gpus(driver, "9.0")
    checkout.run("setup")
    for name in ("micromamba", "nvidia-smi"):
        (checkout.bin / name).unlink()
    assert checkout.run().stderr == ""
    assert checkout.calls == [["snakemake", "--cores", "all"]]


def test_conda_gets_every_conda_package_of_the_environment_file(checkout):
    checkout.add_program("micromamba")
    checkout.run("setup")
    dependencies = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    specs = [spec for spec in dependencies if isinstance(spec, str)]
    assert checkout.calls[0][6:] == ["--override-channels", "--channel", "conda-forge", *specs]
    assert checkout.locks() == {"base"}


def test_the_route_can_be_forced(checkout):
    checkout.add_program("micromamba")
    checkout.run("setup")
    checkout.run("setup", WARPLAB_INSTALLER="pip")
    assert checkout.locks() == {"base", "pocl"}
    assert not (checkout.root / ".env/conda-meta").exists()


def test_a_missing_installer_is_named_and_harms_nothing(checkout):
    assert "Python 3.11 or newer" in checkout.run(status=1, FAIL_ON="version_info").stderr
    checkout.run("setup")
    assert "micromamba" in checkout.run(status=1, WARPLAB_INSTALLER="conda").stderr
    assert checkout.run().stderr == ""


def test_an_interrupted_install_is_redone(checkout):
    checkout.run("setup")
    checkout.run("test", status=7, FAIL_ON="install --no-deps")
    checkout.run()
    assert checkout.locks() == {"base", "pocl"}


def test_a_failed_download_leaves_the_environment_usable(checkout):
    checkout.run("setup")
    assert "network" in checkout.run("setup", "--cuda", "12", status=1, FAIL_ON=" wheel ").stderr
    checkout.run()
    assert checkout.calls == [["snakemake", "--cores", "all"]]


def test_a_failed_smoke_test_stops_the_run_and_is_repeated(checkout):
    smoke_test = ["warplab", "devices", "--test"]
    checkout.run(status=1, FAIL_ON="warplab devices")
    assert checkout.calls[-1] == smoke_test
    checkout.run()
    assert smoke_test in checkout.calls
    assert checkout.locks() == set()


def test_a_copied_checkout_gets_its_own_environment(checkout):
    checkout.run("setup")
    checkout.root = shutil.copytree(checkout.root, checkout.root.with_name("copy"))
    checkout.run("setup")
    assert checkout.locks() == {"base", "pocl"}


def test_a_file_named_env_is_left_alone(checkout):
    (checkout.root / ".env").write_text("A=1")
    assert "move it away" in checkout.run("setup", "--cuda", "12", status=1).stderr
    assert (checkout.root / ".env").read_text() == "A=1"


@pytest.mark.parametrize(
    ("arguments", "call"),
    [
        (["-n", "--config", "a=b c"], ["snakemake", "--cores", "all", "-n", "--config", "a=b c"]),
        (["--cores", "1"], ["snakemake", "--cores", "1"]),
        (["-c1"], ["snakemake", "-c1"]),
        (["-n", "-j", "3"], ["snakemake", "-n", "-j", "3"]),
        (["--jobs=3"], ["snakemake", "--jobs=3"]),
        (["test", "-k", "a or b"], ["python", "-m", "pytest", "-n", "2", "--dist", "loadfile", "-k", "a or b"]),
        (["exec", "warplab", "run", "a b.yaml"], ["warplab", "run", "a b.yaml"]),
    ],
)
def test_arguments_pass_through(checkout, arguments, call):
    checkout.run(*arguments)
    assert checkout.calls[-1] == call


def test_standard_output_status_and_directory_are_the_commands(checkout):
    assert checkout.run().stdout == f"{checkout.root}\n"
    assert checkout.run("exec", "bash", "-c", "pwd; exit 3", status=3).stdout == f"{checkout.bin}\n"


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        (["setup", "--cuda", "11"], {}, "not '11'"),
        (["setup", "--cuda"], {}, "--cuda takes"),
        (["setup", "--cdua"], {}, "no option '--cdua'"),
        (["exec"], {}, "needs a command"),
        ([], {"WARPLAB_INSTALLER": "uv"}, "not 'uv'"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(checkout, arguments, variables, message):
    assert message in checkout.run(*arguments, status=2, **variables).stderr
    assert not (checkout.root / ".env").exists()


def read_pins(lock, python="3.12"):
    platform = {"python_version": python, "python_full_version": f"{python}.0", "platform_machine": "x86_64"}
    lines = (ROOT / f"locks/{lock}.txt").read_text().splitlines()
    pins = {}
    for requirement in (Requirement(line) for line in lines if not line.startswith("#")):
        (pin,) = requirement.specifier
        assert pin.operator == "=="
        if requirement.marker is None or requirement.marker.evaluate(platform):
            pins[canonicalize_name(requirement.name)] = pin.version
    return pins


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
def test_the_locks_cover_the_dependencies(python):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    for extra, texts in extras.items():
        pins = read_pins("base", python) | read_pins("pocl", python) | read_pins(extra, python)
        wanted = [Requirement(text) for text in project["dependencies"] + texts]
        for requirement in wanted:
            if requirement.name == project["name"]:
                wanted.extend(Requirement(text) for name in requirement.extras for text in extras[name])
                continue
            version = pins.get(canonicalize_name(requirement.name))
            assert version and version in requirement.specifier, f"{requirement} is not locked: run locks/update"


@pytest.mark.parametrize("lock", ["cuda-compiler", "cuda12", "cuda13"])
def test_the_assembler_is_of_the_same_release_as_nvrtc(lock):
    pins = read_pins(lock)
    nvrtc, nvcc = (version.split(".")[:2] for name, version in pins.items() if re.search("nvrtc|nvcc", name))
    assert nvrtc == nvcc
