import pytest
from support import array, scalar, task_for, write_workload
from warplab.experiments.runner import make_record
from warplab.experiments.specialize import program
from warplab.figures.specialize_program import program_headline, specialize_program
from warplab.results.records import write_record
from warplab.results.tables import build_tables


def test_whole_programs_become_a_table_and_a_figure(info, tmp_path):
    code = "\nKERNEL k(GLOBAL int *out, int n) { out[GLOBAL_ID(0)] += n; }"
    args = [array("out", "int32", 8), scalar("n", "int32", 2)]
    task = task_for(info, write_workload(tmp_path, code, info.api, dialect=True, block=[8], args=args))
    record = make_record("specialize_program", "k", task, program.measure(task, max_launches=6))
    write_record(tmp_path / "raw.json", record)
    table = build_tables("specialize", "device", [record], recorded=False)["specialize_program"]
    specialized = table.pivot(index="launches", columns="mode", values="specialized_launches")
    assert specialized.index.tolist() == specialized["always"].tolist() == [1, 2, 3, 4, 5, 6]
    assert specialized["generic"].sum() == specialized["adaptive"].sum() == 0
    assert "x after 6 launches of k" in program_headline(table)
    assert [len(axes.lines) for axes in specialize_program(table).axes] == [3, 3]


@pytest.mark.parametrize(
    ("adaptive_ms", "expected"),
    [([5.9, 1029, 9999], [True, True, True]), ([6.1, 1031, 10001], [False, False, False])],
)
def test_the_target_is_5_ms_then_3_percent_then_being_ahead(adaptive_ms, expected):
    def result(times_ms, **more):
        explanation = {"specialized_launches": 4000, "compile_s": 0.5}
        return {"times_ns": [1e6 * time for time in times_ms], "explanation": explanation, **more}

    results = {
        "generic": result([1, 1000, 10000]),
        "always": result([500.5, 1000, 5500], host_ns=[(4000, 6000)] * 9),
        "adaptive": result(adaptive_ms),
    }
    rows = program.rows_of([1, 1000, 10000], results, has_target=True)
    assert [row["meets_target"] for row in rows[6:]] == expected
    assert [row["possible_saving_ms"] for row in rows[6:]] == [0.5, 500, 5000]
    assert (rows[3]["added_host_us"], rows[8]["specialized_launches"], rows[7]["specialized_launches"]) == (2, 4000, 0)
