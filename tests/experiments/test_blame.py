import pytest
from support import array, task_for, write_workload
from warplab.errors import UNREPEATABLE, Refusal, WrongResult
from warplab.experiments import runner
from warplab.experiments.task import Outcome, unmeasured

_CODE = """__kernel void k(__global int *out) {
    out[get_global_id(0) / SHARERS] = get_global_id(0);
}
"""
_DIFFERS = WrongResult("'out' is not what the original kernel gives")


def _run(cpu, folder, monkeypatch, sharers, measured, table="specialize"):
    """No race shows for certain, so the experiment's own child is replaced by what it would have said."""

    class Finished:
        device_held = None
        run = staticmethod(measured)

    monkeypatch.setattr(runner, "Child", lambda *_, **__: Finished)
    path = write_workload(folder, _CODE, defines={"SHARERS": sharers}, block=[4], args=[array("out", "int32", 4)])
    return runner.run_task(table, "k", task_for(cpu, path))


def _fails():
    raise _DIFFERS


def test_a_race_makes_a_differing_rewrite_a_refusal_at_its_line(cpu, tmp_path, monkeypatch):
    record, failure = _run(cpu, tmp_path, monkeypatch, 2, _fails)
    assert isinstance(failure, Refusal) and "k.cl:2: race" in str(failure) and str(_DIFFERS) in str(failure)
    assert record.tables["specialize"] == [{"status": "refused", "reason": str(failure)}]


@pytest.mark.parametrize(("sharers", "status"), [(1, "wrong"), (2, "refused")])
def test_a_sound_kernel_leaves_the_blame_with_the_rewrite(cpu, tmp_path, monkeypatch, sharers, status):
    rows = [{"status": "ok"}, unmeasured(_DIFFERS)]
    record, failure = _run(cpu, tmp_path, monkeypatch, sharers, lambda: Outcome({"specialize": rows}))
    assert failure is None and [row["status"] for row in record.tables["specialize"]] == ["ok", status]


@pytest.mark.parametrize("sharers", [1, 2])
def test_a_result_that_changes_is_put_down_to_a_race_only_if_there_is_one(cpu, tmp_path, monkeypatch, sharers):
    reason = f"{UNREPEATABLE} in 'out'"
    rows = [unmeasured(Refusal(reason)), {"verdict": f"Not counted: {reason}."}, unmeasured(Refusal("no room"))]
    record, _ = _run(cpu, tmp_path, monkeypatch, sharers, lambda: Outcome({"specialize": rows}))
    refused, uncounted, unrelated = record.tables["specialize"]
    for text in (refused["reason"], uncounted["verdict"]):
        assert reason in text and ("k.cl:2: race" in text) == (sharers == 2)
    assert refused["status"] == "refused" and "this rewrite" not in refused["reason"]
    assert unrelated["reason"] == "no room"


@pytest.mark.parametrize(
    ("error", "status"), [(_DIFFERS, "refused"), (WrongResult("'out' does not match r.py"), "wrong")]
)
def test_run_names_a_race_that_parts_two_builds_but_keeps_a_references_verdict(
    cpu, tmp_path, monkeypatch, error, status
):
    def fails():
        raise error

    _, failure = _run(cpu, tmp_path, monkeypatch, 2, fails, "run")
    assert failure.status == status and ("k.cl:2: race" in str(failure)) == (status == "refused")
