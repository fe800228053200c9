"""The kernels of tests/kernels/check/*.cu say in comments what has to be found in them."""

import re

import pytest
import yaml
from support import KERNELS, array, scalar, task_for
from warplab.experiments.check.inspection import Inspection
from warplab.experiments.check.options import CheckOptions
from warplab.experiments.prepare import prepare
from warplab.experiments.task import Subject

OPTIMIZED_TOO = (
    "spin_lock",
    "last_block_resets_its_counter",
    "one_barrier_of_the_grid_too_few",
    "test_and_set",
    "shrinking_warp_syncs",
    "spans_and_lambdas",
    "span_into_its_neighbour",
    "library_call_out_of_bounds",
    "asynchronous_copy",
    "tile_of_two_warps",
    "two_buffers_of_copies",
    "one_group_of_copies_too_few",
)


def cases():
    for path in sorted((KERNELS / "check").glob("*.cu")):
        expected, kernel = {}, None
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if start := re.match(r"KERNEL (\w+)", line):
                expected.setdefault(kernel := start[1], set())
            if mark := re.search(r"// expect(?: in (\w+))?: ([a-z_]+)( warning)?$", line):
                expected.setdefault(mark[1] or kernel, set()).add((mark[2], "warning" if mark[3] else "error", number))
        for name, findings in expected.items():
            for mode in ["all", "races"][: 1 + (name in OPTIMIZED_TOO)]:
                yield pytest.param(path, name, mode, findings, id=f"{name}-{mode}")


@pytest.mark.parametrize(("path", "kernel", "mode", "expected"), list(cases()))
def test_the_marked_lines_are_all_that_is_found(any_device, tmp_path, path, kernel, mode, expected):
    if any_device.info.api != "cuda":
        pytest.skip("these are CUDA kernels")
    args = [array("a", "int32", 256, fill="arange"), array("b", "int32", 256), scalar("n", "int32", 256)]
    spec = {"source": str(path), "kernel": kernel, "grid": [4], "block": [64], "args": args}
    (tmp_path / "k.yaml").write_text(yaml.safe_dump(spec))
    workload, launches = prepare(task_for(any_device.info), any_device, Subject(tmp_path / "k.yaml"))
    options = CheckOptions(mode, non_finite=mode == "all", loop_limit_s=0.3 if "endless" in kernel else 20)
    report = Inspection(any_device, workload, launches, options).run()
    named = [(own, party) for own in report.findings for party in own.parties[: 2 if own.kind == "race" else 1]]
    assert {(own.kind, own.severity, party.site.location.line) for own, party in named} == expected
    assert {party.site.location.file for _, party in named} <= {str(path)}
