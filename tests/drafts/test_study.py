"""`init`, `devices --write`, and the workloads that a study outside the checkout finds."""

import re
import shutil
from pathlib import Path

import pytest
from support import array, fake_info, write_workload
from warplab.drafts.device import write_device_files
from warplab.drafts.study import write_study
from warplab.errors import BadInput
from warplab.experiments.micro.sizes import default_sizes
from warplab.study.config import MeasureSection, read_config, read_device_files
from warplab.study.devices import configure_devices
from warplab.study.selection import choose_pairs, for_preset, read_workloads

PRESENT = [
    fake_info(name='Example "GPU": #1'),
    fake_info(name='Example "GPU": #1', api="opencl"),
    fake_info(name='Example "GPU": #1', index=1, uuid="1-1"),
    fake_info(name="NVIDIA H100 80GB HBM3", index=2, uuid="2-2"),
    fake_info(name="Chip", api="opencl", index=1, kind="CPU", uuid=None, architecture=None),
]


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_study(Path())


def add(folder, file="workload.yaml"):
    path = write_workload(Path(folder), "", name="k", args=[array("a", "int32", 1)])
    path.rename(path.with_name(file))


def chosen(preset="paper", **overrides):
    config = read_config(overrides)
    return for_preset(read_workloads(config), config, preset)


def test_init_again_adds_what_is_missing_and_changes_nothing():
    Path("config/config.yaml").write_text("seed: 7")
    Path(".gitignore").unlink()
    shutil.rmtree("kernels/workloads/saxpy")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert [path for path, is_new in write_study(Path()).items() if is_new] == [Path(".gitignore")]
    assert all(path.read_bytes() == content for path, content in before.items())


def test_init_does_not_take_another_folders_planted_faults_for_its_workloads():
    add("other/kernels/faults/mine")
    assert Path("other/kernels/workloads/saxpy/workload.yaml") in write_study(Path("other"))


def test_init_refuses_a_file_and_the_folder_of_another_workflow():
    Path("theirs/workflow").mkdir(parents=True)
    Path("theirs/workflow/Snakefile").write_text("rule all: ...")
    with pytest.raises(BadInput, match="another workflow's"):
        write_study(Path("theirs"))
    assert [path.name for path in Path("theirs").iterdir()] == ["workflow"]
    with pytest.raises(BadInput, match="Snakefile: is not a folder"):
        write_study(Path("Snakefile"))


def test_a_folder_joins_wherever_it_is_and_one_without_a_workload_is_noted(capsys):
    add("kernels/top")
    add("kernels/workloads/group/dé jà", "Workload.yml")
    add("kernels/workloads/.hidden")
    add("kernels/faults/planted")
    add("kernels/workloads/forgotten", "notes.txt")
    assert list(chosen()) == ["top", "conv2d", "dé jà", "saxpy"]
    assert re.findall(r"note: (\S+) has no workload", capsys.readouterr().err) == ["kernels/workloads/forgotten"]
    add("kernels/workloads/top")
    with pytest.raises(BadInput, match="'top' is also the name of kernels/top"):
        chosen()


def test_a_study_without_workloads_says_so(capsys):
    shutil.rmtree("kernels")
    assert chosen() == {} and "has no workload" in capsys.readouterr().err


def test_bundled_workloads_join_by_name_and_the_studys_own_hide_them():
    assert list(chosen(workloads=["auto", "nbody"])) == ["conv2d", "saxpy", "nbody"]
    every = chosen(workloads="bundled")
    assert (len(every), len(chosen("quick", workloads="bundled"))) == (21, 8)
    assert [name for name, file in every.items() if not file.path.is_absolute()] == ["conv2d", "saxpy"]
    assert len(choose_pairs(list(every), read_config({}))) == 40


def test_the_config_may_be_yml_and_hidden_files_are_no_devices():
    Path("config/config.yaml").unlink()
    Path("config/config.yml").write_text("seed: 7")
    Path("config/devices/._h100.yaml").write_bytes(b"\0\5\26\7")
    assert (read_config({}).seed, list(read_device_files())) == (7, ["h100", "h200"])


@pytest.mark.parametrize(
    ("wanted", "stems"), [("auto", {"example-gpu-1": True, "h100": False}), ("opencl:cpu", {"cpu": True})]
)
def test_a_device_file_changes_nothing_even_with_its_values_in_force(wanted, stems):
    def configured():
        devices = configure_devices([wanted], PRESENT, read_device_files())
        return {own.label: own.task("auto", 0, MeasureSection.model_validate({})) for own in devices}

    before, written = configured(), write_device_files(wanted, PRESENT)
    assert {path.stem: is_new for path, is_new in written.items()} == stems
    path = next(iter(written))
    head, match, rest = path.read_text().partition("match:")
    path.write_text(head + match + re.sub("(?m)^# ", "", rest))
    assert configured() == before
    task = next(iter(before.values()))
    assert default_sizes(task.device, task.preset).items() <= read_device_files()[path.stem].micro.model_dump().items()
    assert not any(write_device_files(wanted, PRESENT).values())
