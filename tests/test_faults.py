"""The kernels in kernels/faults/ are what the tables of detection take them for."""

import re
from dataclasses import replace

import pytest
from support import ROOT, CudaCompilerOnly, fake_info, task_for
from warplab.workload.file import WorkloadFile
from warplab.workload.load import load_workload

FAULTS = sorted(path.parent for path in (ROOT / "kernels" / "faults").glob("*/workload.yaml"))
KINDS = {"out_of_bounds", "misaligned", "uninitialized", "race", "barrier_divergence", "non_finite", "timeout"}


def marks(folder, suffix):
    return re.findall(r"// fault: (.*)", (folder / f"{folder.name}.{suffix}").read_text())


def test_there_are_thirty_faults_or_more_and_of_every_kind():
    assert len(FAULTS) >= 30
    assert {mark for folder in FAULTS for mark in marks(folder, "cl")} == {*KINDS, "race (warning)"}


def test_each_marks_one_fault_and_the_same_in_both_languages():
    for folder in FAULTS:
        found = marks(folder, "cu")
        assert found == marks(folder, "cl"), folder.name
        assert len(found) == 1 or found == ["race", "race"], folder.name


@pytest.mark.parametrize("api", ["cuda", "opencl"])
def test_each_is_faulty_unless_its_param_asks_for_the_twin(api):
    task = task_for(fake_info(api=api))
    for folder in FAULTS:
        for params, expected in (({}, "1"), ({"faulty": 0}, "0")):
            workload = load_workload(WorkloadFile(folder / "workload.yaml"), task.target(params))
            assert {step.source.defines for step in workload.steps} == {(("FAULTY", expected),)}


def test_each_compiles_to_other_ptx_than_its_twin():
    device = CudaCompilerOnly()
    for folder in FAULTS:
        source = load_workload(WorkloadFile(folder / "workload.yaml"), task_for(device.info).target({})).steps[0].source
        codes = [device.compile(replace(source, defines=(("FAULTY", value),))).code for value in "01"]
        twin, faulty = (re.sub(r"\.loc\s.*", "", code).split() for code in codes)
        assert twin != faulty, folder.name
