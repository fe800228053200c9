import shutil

import numpy as np
import pytest
from micro_support import MICRO, rig_for, tables_of_part
from warplab.errors import BadInput
from warplab.experiments.micro.operations import INPUTS, read_operations
from warplab.experiments.micro.rig import Loop, entry

OPERATIONS = {operation.name: operation for _, operation in read_operations(MICRO)}


def with_table(tmp_path, text):
    folder = shutil.copytree(MICRO, tmp_path / "micro")
    (folder / "operations.yaml").write_text(text)
    return folder


def test_the_table_has_forty_operations_in_ptx_and_covers_every_family():
    assert sum(1 for operation in OPERATIONS.values() if operation.ptx) >= 40
    families = {family for family, _ in read_operations(MICRO)}
    assert families == {"integer", "fp16", "fp32", "fp64", "special", "conversion", "warp", "tensor"}


@pytest.mark.parametrize("chains", [1, 8])
@pytest.mark.parametrize(
    ("name", "step"), [("add.s32", lambda a, b, c, d: a + b), ("mad.s32", lambda a, b, c, d: a * c + d)]
)
def test_a_turn_takes_as_many_steps_as_it_is_counted_for(info, name, step, chains):
    rig, operation = rig_for(info), OPERATIONS[name]
    kernel = rig.build("instructions.cl", "chains_1", operation.defines(rig.has_ptx))
    inputs = operation.inputs(rig.rng)
    rig.put("in", inputs)
    rig.allocate("out", 4)
    rig.enqueue(rig.launch_of(Loop(entry(kernel, f"chains_{chains}"), ("in", "out"), 1, 0, warm=2), 3))
    words = inputs.reshape(INPUTS).tolist()
    total = 0
    for a, b in zip(words[16 : 16 + chains], words[6:], strict=False):
        for _ in range(5 * operation.unroll // chains):
            a, b = step(a, b, *words[:2]) % 2**32, a
        total += a
    assert rig.get("out", np.uint32, 1)[0] == total % 2**32


def test_each_operation_is_a_row_whatever_becomes_of_it(cpu, tmp_path):
    table = """mine:
      - {name: fine, type: float32, c: a * c + d}
      - {name: folded, type: float32x8, c: c, unroll: 8}
      - {name: broken, type: int32, c: a + nothing}
      - {name: foreign, type: int32, ptx: "brev.b32 $a, $a;"}"""
    rows = tables_of_part(cpu, "instructions", with_table(tmp_path, table))["micro_instructions"]
    statuses = {"fine": "ok", "folded": "refused", "broken": "failed", "foreign": "skipped"}
    assert {row["operation"]: row["status"] for row in rows} == statuses
    assert ["latency_ns" in row for row in rows] == [True, False, False, False]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("", "lists no operation"),
        ("{name: x, type: int32}", "needs ptx or c"),
        ("{name: x, type: int33, c: a}", "did you mean 'int32'"),
        ("{name: x, type: int32, ptx: 'add.s32 $a, $a, $z;'}", r"may name \$b to \$h"),
        ("{name: x, type: int32, c: a, sass: '('}", "not a regular expression"),
        ("{name: x, type: bfloat16x2, c: a}", "OpenCL C cannot hold"),
        ("{name: x, type: int32, c: a, range: [5, 2]}", "range"),
        ("{name: x, type: int32, c: a}, {name: x, type: int32, c: b}", "two operations are named 'x'"),
    ],
)
def test_a_mistake_in_the_table_is_named(tmp_path, row, message):
    (tmp_path / "operations.yaml").write_text(f"mine: [{row}]")
    with pytest.raises(BadInput, match=f"operations.yaml.*{message}"):
        read_operations(tmp_path)
