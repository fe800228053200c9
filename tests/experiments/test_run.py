import re

import numpy as np
import pytest
from support import ROOT, WORKLOADS, array, saved, scalar, task_for, with_host_code, write_workload
from warplab.errors import BadInput, BuildError, WrongResult
from warplab.experiments.micro import bandwidth
from warplab.experiments.run import measure
from warplab.experiments.task import Subject, Task
from warplab.workload.file import WorkloadFile

DOUBLE = "\nKERNEL k(GLOBAL float *data, float factor) { data[GLOBAL_ID(0)] *= factor; }"
ARGS = [array("data", "float32", 8, fill="arange"), scalar("factor", "float32", 2)]


@pytest.mark.parametrize("folder", WORKLOADS, ids=lambda folder: folder.name)
def test_bundled_workloads_match_their_references(info, folder):
    # At the CPU's sizes, which are no multiples of a block; the workflow checks the GPU's.
    task = task_for(info)
    subject = Subject(folder, WorkloadFile(folder).spec(info.api).cpu_params)
    (row,) = measure(Task(info, task.preset, task.settings, (subject,))).tables["run"]
    assert (row["reference"], row["warning"]) == ("matched", None)


def test_a_wrong_kernel_shows_the_first_bad_element(info, tmp_path):
    (tmp_path / "ref.py").write_text("def reference(a, p):\n    return {'data': a['data'] * [2, 2, 2, 3, 2, 2, 2, 2]}")
    path = write_workload(tmp_path, DOUBLE, info.api, dialect=True, block=[8], args=ARGS, reference="ref.py")
    with pytest.raises(WrongResult, match=r"1 of 8 elements differ, by up to 3: \[3\] is 6.0, not 9.0"):
        measure(task_for(info, path))


@pytest.mark.parametrize("offset", [0, 3, 32, 1024])
def test_views_and_null_pointers(info, tmp_path, offset):
    code = "\nKERNEL k(GLOBAL int *a, GLOBAL int *d, GLOBAL int *p) { d[1] += p ? -1 : 5000 + a[2047]; }"
    args = [array("a", "int32", 2048, fill="arange"), {"name": "d", "view": {"of": "a", "offset": offset}}]
    path = write_workload(tmp_path, code, info.api, dialect=True, args=[*args, {"name": "p", "value": None}])
    expected = np.arange(2048)
    expected[offset + 1] += 7047
    np.testing.assert_array_equal(saved(measure, info, path)[1]["a"], expected)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"args": ARGS[:1]}, "takes 2 arguments, not 1"),
        ({"args": ARGS[::-1]}, "'factor' is a value of type float32, but k takes"),
        ({"args": [array("data", "float64", 8), ARGS[1]]}, "'data' is an array of float64"),
        ({"args": [ARGS[0], scalar("factor", "int32", 2)]}, "'factor' is a value of type int32"),
        ({"args": [ARGS[0], scalar("factor", "float64", 2)]}, "'factor' is a value of type float64"),
        ({"args": ARGS, "block": [128, 128]}, "block: 16384 threads"),
        ({"args": [array("data", "float32", 2**50), ARGS[1]]}, "'data' needs"),
    ],
)
def test_a_launch_that_does_not_suit_the_kernel_names_file_and_cause(info, tmp_path, keys, message):
    path = write_workload(tmp_path, DOUBLE, info.api, dialect=True, **keys)
    with pytest.raises(BadInput, match=re.escape(f"{path}: ") + ".*" + re.escape(message)):
        measure(task_for(info, path))


def test_headers_defines_and_odd_paths_reach_the_compiler_and_an_edited_header_is_seen(info, tmp_path):
    folder = tmp_path / "my études"
    code = '\n#include "sub/value.h"\nKERNEL k(GLOBAL TYPE *out) { *out = VALUE + SUM + N; }'
    keys = {"defines": {"TYPE": "unsigned int", "N": "n * 2"}, "params": {"n": 50}, "options": ["-D SUM=1+2"]}
    path = write_workload(folder, code, info.api, dialect=True, args=[array("out", "uint32", 1)], **keys)
    (folder / "sub").mkdir()
    for value in (1000, 2000):
        (folder / "sub" / "value.h").write_bytes(f"// caf\xe9\r\n#define VALUE {value}\r\n".encode("latin-1"))
        assert saved(measure, info, path)[1]["out"].tolist() == [value + 103]


def test_a_compile_error_points_at_the_users_line(info, tmp_path):
    path = write_workload(tmp_path / "a b", "\nKERNEL k() {\n  nonsense;\n}", info.api, dialect=True, defines={"A": 1})
    with pytest.raises(BuildError, match=r"a b/k\.c[lu][:(]3.*nonsense"):
        measure(task_for(info, path))


def test_shared_memory_past_48_kib(info, tmp_path):
    if info.api != "cuda" or info.local_bytes < 1 << 16:
        pytest.skip("only CUDA has an opt-in for more shared memory")
    code = """__global__ void k(int *out) {
        extern __shared__ int s[];
        s[16383 - threadIdx.x] = 7;
        __syncthreads();
        *out = s[16383];
    }"""
    args = [array("out", "int32", 1), {"name": "s", "local_bytes": "64 KiB"}]
    assert saved(measure, info, write_workload(tmp_path, code, "cuda", block=[2], args=args))[1]["out"].tolist() == [7]


@pytest.mark.parametrize(("name", "bytes_moved"), [("read", 2**20 + 2**14), ("write", 2**20), ("copy", 2**21)])
def test_bandwidth_is_the_bytes_of_the_arrays_over_the_time(info, name, bytes_moved):
    task = task_for(info)
    subject = Subject(ROOT / "kernels/micro/bandwidth" / f"{name}.yaml", {"bandwidth_bytes": 2**20})
    outcome = bandwidth.measure(Task(info, task.preset, task.settings, (subject,)))
    (row,) = outcome.tables["micro_bandwidth"]
    assert row["bytes_moved"] == bytes_moved
    assert row["bandwidth_gb_s"] == pytest.approx(bytes_moved / np.median(outcome.samples[0]["elapsed_ns"]))


def test_a_file_with_host_code_and_the_c_librarys_headers(info, tmp_path):
    if info.api != "cuda":
        pytest.skip("only CUDA files hold host code")
    assert saved(measure, info, with_host_code(tmp_path))[1]["out"].tolist() == [7]
