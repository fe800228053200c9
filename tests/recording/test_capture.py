import numpy as np
import pytest
import warplab
import yaml
from support import saved
from warplab.backends.calls import Address, Allocation, Call, Place
from warplab.backends.cuda_numbers import launched_sizes
from warplab.backends.opencl_devices import opencl_devices
from warplab.errors import BadInput, Refusal
from warplab.experiments import run
from warplab.experiments.specialize import experiment as specialize
from warplab.recording.folder import Recording
from warplab.workload.model import Geometry

PAIR = np.dtype([("scale", "f4"), ("shift", "f8")], align=True)


def check_replay(info, folder, expected):
    for experiment in (specialize, run):
        outcome, arrays = saved(experiment.measure, info, folder / "workload.yaml", preset="quick")
        np.testing.assert_array_equal(arrays["data"].reshape(-1), expected)
    assert (outcome.tables["run"][0]["reference"], outcome.tables["run"][0]["warning"]) == ("matched", None)


def test_the_third_launch_of_a_pyopencl_program(info, tmp_path):
    if info.api != "opencl":
        pytest.skip("this is a PyOpenCL program")
    import pyopencl as cl

    (tmp_path / "headers/inner").mkdir(parents=True)
    (tmp_path / "headers/inner/pair.h").write_text(
        '#include "../real.h"\ntypedef struct { real scale; double shift; } Pair;'
    )
    (tmp_path / "headers/real.h").write_text("typedef float real;")
    code = """#include "pair.h"
    __kernel void advance(__global real *data, __global const real *far, Pair pair, float step,
                          __local real *tile, __global int *none) {
        tile[get_local_id(0)] = far[get_global_id(0)];
        data[get_global_id(0)] = data[get_global_id(0)] * pair.scale + tile[get_local_id(0)] + step * BIG + (none != 0);
    }"""
    queue = cl.CommandQueue(cl.Context([opencl_devices()[info.index]]))
    plain = cl.Program(queue.context, code).build(["-I", str(tmp_path / "headers/inner"), "-DBIG=1000"]).advance
    kernel = warplab.capture(plain, tmp_path / "captured", launch=2)
    kernel.set_scalar_arg_dtypes([None, None, None, np.float32, None, None])
    host = np.arange(2048, dtype=np.float32)
    data = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)
    states = []
    for step in range(4):
        assert (tmp_path / "captured").exists() == (step == 3)
        pair = np.array((2, 0), PAIR)[()]
        kernel(
            queue, (64,), (16,), data, data.get_sub_region(4096, 4096), pair, np.int64(step), cl.LocalMemory(64), None
        ).wait()
        host[:64] = host[:64] * 2 + host[1024:1088] + 1000 * step
        states.append(host.copy())
    cl.enqueue_copy(queue, host, data)
    np.testing.assert_array_equal(host, states[3])
    np.testing.assert_array_equal(np.load(tmp_path / "captured/data.npy"), states[1])
    (tmp_path / "headers").rename(tmp_path / "gone")
    check_replay(info, tmp_path / "captured", states[2])
    assert str(tmp_path) not in (tmp_path / "captured/workload.yaml").read_text()

    with pytest.raises(BadInput, match=r"folder: .* is not empty"):
        warplab.capture(plain, tmp_path / "captured")
    with pytest.raises(Refusal, match="global_offset"):
        warplab.capture(plain, tmp_path / "offset")(queue, (16,), None, global_offset=(1,))
    assert not (tmp_path / "offset").exists()


def test_the_second_launch_of_a_cupy_program(info, tmp_path):
    if info.api != "cuda":
        pytest.skip("this is a CuPy program")
    import cupy

    code = """struct Pair { float scale; double shift; };
    __constant__ float bias[2];
    template <class T> __global__ void advance(T *data, const T *row, const T *middle, Pair pair, int step) {
        extern __shared__ float tile[];
        tile[threadIdx.x] = row[threadIdx.x] + middle[-1];
        data[threadIdx.x] = data[threadIdx.x] * pair.scale + tile[threadIdx.x] + bias[1] * step;
    }"""
    module = cupy.RawModule(code=code, name_expressions=["advance<float>"])
    kernel = warplab.capture(module.get_function("advance<float>"), tmp_path / "captured", launch=1)
    cupy.ndarray(2, np.float32, module.get_global("bias")).set(np.array([0, 1000], np.float32))
    host = np.arange(32, dtype=np.float32)
    data, other = cupy.asarray(host.reshape(4, 8)), cupy.arange(10, dtype=np.float32)
    for step in range(2):
        kernel((1,), (8,), (data, data[2], other[4:], np.array([(2, 0)], PAIR), step), shared_mem=32)
        host[:8] = host[:8] * 2 + host[16:24] + 3 + 1000 * step
    np.testing.assert_array_equal(data.get().reshape(-1), host)
    check_replay(info, tmp_path / "captured", host)
    assert yaml.safe_load((tmp_path / "captured/workload.yaml").read_text())["kernel"] == "advance<float>"

    plain = cupy.RawKernel(
        'extern "C" __global__ void twice(float *data, float f) { data[threadIdx.x] *= f; }', "twice"
    )
    warplab.capture(plain, tmp_path / "plain")((1,), (32,), (data, np.float32(2)))
    check_replay(info, tmp_path / "plain", 2 * host)


def test_buffers_over_one_memory_are_captured_only_while_they_are_read(cpu, tmp_path):
    import pyopencl as cl

    code = "__kernel void k(__global int *data, __global int *a, __global int *b) { *data = *a + *b; }"
    queue = cl.CommandQueue(cl.Context([opencl_devices()[cpu.index]]))
    plain, host = cl.Program(queue.context, code).build().k, np.arange(2048, dtype=np.int32)
    whole, half, apart = (
        cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=own) for own in (host, host[1024:], host[:1].copy())
    )
    warplab.capture(plain, tmp_path / "read")(queue, (1,), (1,), apart, whole, half)
    check_replay(cpu, tmp_path / "read", [1024])
    host[0] = 7
    with pytest.raises(Refusal, match="changed 'data', which overlaps 'a'"):
        warplab.capture(plain, tmp_path / "written")(queue, (1,), (1,), half, whole, apart)
    assert (host[1024], [path.name for path in tmp_path.iterdir()]) == (7 + 1024, ["read"])


def test_a_view_that_reaches_past_its_array_is_refused(cpu, tmp_path):
    """As an array with gaps does that CuPy has from another library."""
    view = Address(Allocation(lambda: np.zeros(16, np.uint8), Place(0, 256, 272)), 0, Place(0, 256, 284))
    call = Call(cpu, "__kernel void k(__global int *data) {}", ".cl", "k", [], Geometry.of([1], [1]), [view])
    with pytest.raises(Refusal, match="argument 0 lies in memory of unknown extent"):
        Recording(call, tmp_path / "captured")


@pytest.mark.parametrize(("given", "launched"), [((0,), [1]), ((np.int64(3), -1), [3, 1]), ((2, 3, 4, 5), [2, 3, 4])])
def test_sizes_are_read_as_cupy_launches_them(given, launched):
    assert launched_sizes(given) == launched


def test_only_a_kernel_can_be_captured(tmp_path):
    with pytest.raises(BadInput, match=r"takes a cupy\.RawKernel or a pyopencl\.Kernel, not a str"):
        warplab.capture("kernel", tmp_path)
