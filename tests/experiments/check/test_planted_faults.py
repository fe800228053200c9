import pytest
from support import ROOT, task_for
from warplab.experiments.check.faults import fault_row, measure, planted_fault
from warplab.experiments.check.inspection import Inspection
from warplab.experiments.check.options import CheckOptions
from warplab.experiments.prepare import prepare
from warplab.experiments.task import Subject

FAULTS = sorted((ROOT / "kernels" / "faults").glob("*/workload.yaml"))
BAD_GLOBAL_ACCESSES = [path for path in FAULTS if path.parent.name.startswith(("global_", "misaligned_vector"))]


@pytest.mark.parametrize("path", FAULTS, ids=lambda path: path.parent.name)
def test_each_fault_is_all_that_is_found_and_its_twin_is_clean(any_device, path):
    row = fault_row(task_for(any_device.info), any_device, planted_fault(path, any_device.info.api))
    assert (row["status"], row.get("reason")) == ("ok", None)
    assert (row["found_at_line"], row["twin_errors"]) == (True, 0)


def test_a_mark_on_another_line_makes_the_row_wrong(cpu, tmp_path):
    folder = ROOT / "kernels" / "faults" / "global_read_one_over"
    for file in folder.iterdir():
        text = file.read_text()
        moved = text.replace("// fault: out_of_bounds", "") + "// fault: out_of_bounds\n"
        (tmp_path / file.name).write_text(text if file.suffix == ".yaml" else moved)
    (row,) = measure(task_for(cpu, tmp_path / "workload.yaml")).tables["check_faults"]
    assert (row["status"], row["found"], row["found_at_line"]) == ("wrong", True, False)


@pytest.mark.parametrize("path", BAD_GLOBAL_ACCESSES, ids=lambda path: path.parent.name)
def test_no_bad_global_access_is_proved_good(any_device, path):
    """The optimizer may drop a bad access of other memory."""
    fault = planted_fault(path, any_device.info.api)
    if not any_device.info.runs_ptx:
        pytest.skip("only PTX is proved")
    workload, launches = prepare(task_for(any_device.info), any_device, Subject(path, {"faulty": 1}))
    findings = Inspection(any_device, workload, launches, CheckOptions("bounds")).run().findings
    assert {own.kind for own in findings} == {fault.kind}
