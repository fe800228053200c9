"""A launch runs the kernel that it names, whatever ran under that name before."""

from contextlib import suppress
from dataclasses import replace

from support import array, launch_once, load, write_workload
from warplab.errors import DeviceFault

_FIRST = "__kernel void k(__global int *out) { out[get_global_id(0) + 4 * get_global_id(1)] = 1; }"
# PoCL 7.1 compiles this to a library that it cannot load.
_SECOND = """__kernel void k(__global int *out) {
    int id[3];
    for (uint d = 0; d < 3; d++) id[d] = get_group_id(d) * 2 + get_local_id(d);
    out[(id[2] * 4 + id[1]) * 4 + id[0]] = 2;
}"""


def test_a_kernel_that_cannot_be_loaded_is_not_replaced_by_its_namesake(cpu, tmp_path):
    path = write_workload(tmp_path, _FIRST, grid=[2, 2, 2], block=[2, 2, 2], args=[array("out", "int32", 64)])
    device, workload, first = load(cpu, path)
    assert launch_once(device, workload.arrays, first)["out"].tolist() == [1] * 16 + [0] * 48
    second = replace(first, kernel=replace(first.kernel, code=_SECOND))
    with suppress(DeviceFault):
        assert launch_once(device, workload.arrays, second)["out"].tolist() == [2] * 64
