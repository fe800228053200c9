"""With `always`, so that what runs does not depend on any timing."""

import numpy as np
import pytest
import warplab
from hypothesis import given, settings
from hypothesis import strategies as st
from warplab.errors import BadInput
from warplab.launcher import candidate

ADD = "KERNEL k(GLOBAL int *out, int n) { out[GLOBAL_ID(0)] += n; }"


def states(kernel):
    return [entry["state"] for entry in kernel.explain()]


def test_awkward_values_arrive_bit_for_bit(host):
    code = """typedef struct { char x; int y; } Pair;
    KERNEL k(GLOBAL unsigned long *out, float zero, float nan, int one, int least, unsigned big,
                       unsigned long huge, int divisor, int counter, Pair pair) {
        union { float f; unsigned u; } bits;
        bits.f = zero; out[0] = bits.u;
        bits.f = nan; out[1] = bits.u;
        out[2] = one; out[3] = least; out[4] = big / 2; out[5] = huge;
        out[6] = divisor ? 100 / divisor + 100 % divisor : 7;
        while (counter > 0) { out[7] += counter; counter -= 1; }
        for (int i = 0; i < pair.y; i++) out[8] += pair.x;
    }"""
    kernel = warplab.specialize(host.build(code), always=True, bind=["zero"])
    out = host.upload(np.zeros(9, np.uint64))
    pair = np.zeros((), np.dtype([("x", "i1"), ("y", "i4")], align=True))
    pair["x"], pair["y"] = 2, 5
    for launch, zero in enumerate([0.0, 0.0, -0.0, 0.0], start=1):
        nan = np.uint32(0x7FC01234).view(np.float32)
        integers = np.int32(1), np.int32(-(2**31)), np.uint32(2**32 - 1), np.uint64(2**64 - 3), np.int32(0), np.int32(3)
        host.launch(kernel, 1, 1, out, np.float32(zero), nan, *integers, pair[()])
        sign = 2**31 if str(zero) == "-0.0" else 0
        expected = [sign, 0x7FC01234, 1, 2**64 - 2**31, 2**31 - 1, 2**64 - 3, 7, 6 * launch, 10 * launch]
        assert host.read(out, np.uint64).tolist() == expected
    assert [(entry["specialized_launches"], entry["unbound"]) for entry in kernel.explain()] == [(3, {}), (1, {})]
    assert "`counter`" in kernel.explain()[0]["applied"][0]


def test_one_buffer_passed_twice_after_launches_without_aliasing(host):
    code = """KERNEL k(GLOBAL int *a, GLOBAL int *b, int far) { a[far] = 1; b[0] = 2; a[1] += a[far]; }"""
    kernel = warplab.specialize(host.build(code), always=True, unbound=["far"])
    a, b = (host.upload(np.zeros(2048, np.int32)) for _ in range(2))
    for second, far, total in [(b, 0, 1), (b, 0, 2), (a, 0, 4), (host.view(a, 1024), 1024, 6), (b, 1024, 7)]:
        host.launch(kernel, 1, 1, a, second, np.int32(far))
        assert host.read(a, np.int32)[1] == total
    apart, aliased = kernel.explain()
    assert (apart["specialized_launches"], aliased["specialized_launches"]) == (3, 2)
    assert "no-alias: `a`, `b`" in apart["applied"] and "no-alias" not in str(aliased["applied"])
    assert apart["unbound"] == {"far": "listed in `unbound`"} and "`far`" not in str(apart["applied"])


def test_random_arguments_and_geometry_give_the_same_outputs(host):
    code = """KERNEL k(GLOBAL unsigned *out, unsigned seed, unsigned divisor, int rounds) {
        unsigned x = seed + (unsigned)GLOBAL_ID(0) * (unsigned)GLOBAL_SIZE(0) + (unsigned)THREADS(0);
        for (int i = 0; i < rounds; i++) x = x * 1664525u + x / divisor + x % divisor;
        out[GLOBAL_ID(0)] ^= x;
    }"""
    kernel = warplab.specialize(host.build(code), always=True)
    out, expected = host.upload(np.zeros(256, np.uint32)), np.zeros(256, np.uint32)

    def check(blocks, threads, seed, divisor, rounds):
        host.launch(kernel, blocks, threads, out, np.uint32(seed), np.uint32(divisor), np.int32(rounds))
        x = np.uint32(seed) + np.arange(blocks * threads, dtype=np.uint32) * (blocks * threads) + threads
        for _ in range(rounds):
            x = x * 1664525 + x // divisor + x % divisor
        expected[: len(x)] ^= x
        np.testing.assert_array_equal(host.read(out, np.uint32), expected)

    for step in range(1, 6):
        check(step, 8, step, 7, 3)
    first, second = kernel.explain()
    assert (first["state"], second["state"], second["specialized_launches"]) == ("retired", "specialized", 4)
    assert (second["unbound"].keys(), second["values"]) == ({"seed", "(grid)"}, {"divisor": 7, "rounds": 3})

    words = st.integers(1, 2**32 - 1)
    draws = given(st.integers(1, 8), st.sampled_from([8, 32]), words, words, st.integers(1, 5))
    settings(max_examples=40)(draws(check))()
    assert all(entry["specialized_launches"] == entry["launches"] for entry in kernel.explain())


def test_a_python_number_is_converted_or_refused(host, info):
    plain = host.build("KERNEL k(GLOBAL float *out, float x, float y, short z) { out[0] += x * y + z; }")
    kernel, out = warplab.specialize(plain, always=True), host.upload(np.zeros(1, np.float32))
    if info.api == "opencl":
        with pytest.raises(host.cl.Error):
            host.launch(plain, 1, 1, out, 2.5, 4, np.int64(-3))
        plain.set_scalar_arg_dtypes([None, np.float32, np.float32, np.int16])
    else:
        with pytest.raises(BadInput, match="argument 3 of k is a float, but its parameter is `short`"):
            host.launch(kernel, 1, 1, out, 2.5, 4, 0.5)
        with pytest.raises(BadInput, match="does not fit"):
            host.launch(kernel, 1, 1, out, 2.5, 4, np.int64(70000))
    for _ in range(2):
        host.launch(kernel, 1, 1, out, 2.5, 4, np.int64(-3))
    host.launch(warplab.specialize(plain), 1, 1, out, 2.5, 4, np.int64(-3))
    assert host.read(out, np.float32).tolist() == [21] and states(kernel) == ["specialized"]


def test_a_variant_with_another_output_is_never_used_and_counts_towards_the_limit(host, monkeypatch):
    monkeypatch.setattr(candidate, "MAX_VARIANTS", 1)
    kernel = warplab.specialize(host.build(ADD), always=True, source=host.text(ADD.replace("+=", "-=")))
    out = host.upload(np.zeros(4, np.int32))
    for _ in range(2):
        host.launch(kernel, 1, 4, out, np.int32(5))
    assert host.read(out, np.int32).tolist() == [10] * 4
    assert states(kernel) == ["generic"] and "output differs in argument 0" in kernel.explain()[0]["reason"]
    host.launch(kernel, 2, 2, out, np.int32(5))
    assert host.read(out, np.int32).tolist() == [15] * 4
    assert kernel.explain()[-1]["reason"] == "the kernel has its 1 variants"


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("if (out[1]) **(GLOBAL int *GLOBAL *)(out + 2) += 1;", "could touch the program's own memory"),
        ('if (out[1]) printf("%d", out[1]);', "printf"),
    ],
)
def test_a_kernel_with_effects_outside_its_buffers_stays_generic(host, statement, reason):
    kernel = warplab.specialize(host.build(f"KERNEL k(GLOBAL int *out) {{ out[0] += 1; {statement} }}"), always=True)
    out = host.upload(np.zeros(4, np.int32))
    host.launch(kernel, 1, 1, out)
    assert host.read(out, np.int32)[0] == 1
    assert states(kernel) == ["generic"] and reason in kernel.explain()[0]["reason"]


def test_mistakes_are_named(host):
    plain = host.build(ADD)
    with pytest.raises(BadInput, match="bind: k has no parameter 'm'; it has out, n"):
        warplab.specialize(plain, bind=["m"])
    with pytest.raises(BadInput, match="in both `bind` and `unbound`"):
        warplab.specialize(plain, bind="n", unbound=[1])
    with pytest.raises(BadInput, match="unbound: argument 0 of k is not a value"):
        host.launch(warplab.specialize(plain, unbound=["out"]), 1, 1, host.upload(np.zeros(1, np.int32)), np.int32(1))
    with pytest.raises(BadInput, match=r"specialize takes a cupy\.RawKernel or a pyopencl\.Kernel, not a str"):
        warplab.specialize(ADD)


def test_offsets_events_and_the_hosts_memory_in_opencl(host, info):
    if info.api != "opencl":
        pytest.skip("only OpenCL has these")
    cl, queue = host.cl, host.queue
    code = "KERNEL k(GLOBAL int *a, GLOBAL int *b, int n) { a[GLOBAL_ID(0)] += n + GLOBAL_SIZE(0) + *b; }"
    kernel = warplab.specialize(host.build(code), always=True)
    a = cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=np.zeros(8, np.int32))
    b = host.upload(np.zeros(1, np.int32))
    for offset in (2, 4):
        ready = cl.enqueue_marker(queue)
        kernel(queue, [4], None, a, b, np.int32(1), global_offset=(offset,), wait_for=[ready]).wait()
    assert host.read(a, np.int32).tolist() == [0, 0, 5, 5, 10, 10, 5, 5]
    (entry,) = kernel.explain()
    assert (entry["specialized_launches"], entry["applied"]) == (2, ["arguments: `n`"])


def test_templates_shared_memory_variables_and_graphs_in_cuda(host, info):
    if info.api != "cuda":
        pytest.skip("only CUDA has these")
    cupy = host.cupy
    code = """struct Pair { float scale; int shift; };
    template <class T> __global__ void k(T *out, T step, Pair pair) {
        extern __shared__ float tile[];
        tile[20000 + threadIdx.x] = step;
        __syncthreads();
        out[threadIdx.x] += tile[20003 - threadIdx.x] * pair.scale + pair.shift;
    }
    __constant__ float bias = 1;
    __global__ void biased(float *out) { *out += bias; }"""
    module = cupy.RawModule(code=code, name_expressions=["k<float>", "biased"])
    kernel = warplab.specialize(module.get_function("k<float>"), always=True, bind=["pair"])
    kernel.max_dynamic_shared_size_bytes = 90000
    pair, out = np.array([(2, 1)], [("scale", "f4"), ("shift", "i4")]), host.upload(np.zeros(5, np.float32))
    with host.stream as stream:
        stream.begin_capture()
        kernel((1,), (4,), (out[1:], 1.5, pair), shared_mem=90000)
        graph = stream.end_capture()
        graph.launch(stream)
        kernel((1,), (4,), (out[1:], 1.5, pair), shared_mem=90000)
        pair["shift"] = 100
        kernel((1,), (4,), (out[1:], 1.5, pair), shared_mem=90000)
    assert host.read(out, np.float32).tolist() == [0, *[4 + 4 + 103] * 4]
    assert [(entry["launches"], entry["specialized_launches"]) for entry in kernel.explain()] == [(2, 1), (1, 1)]
    assert "alignment: `out` is aligned to 4 bytes only" in kernel.explain()[0]["withheld"]

    biased = warplab.specialize(module.get_function("biased"), always=True)
    host.launch(biased, 1, 1, out)
    assert host.read(out, np.float32)[0] == 1 and "the variable `bias`" in biased.explain()[0]["reason"]
