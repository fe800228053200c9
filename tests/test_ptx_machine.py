"""The machine that other tests run PTX on, against answers worked out in Python."""

import math
import operator
import time
from fractions import Fraction

import numpy as np
import pytest
from ptx_machine import PtxMachine, UnknownPtx
from support import KERNELS, ROOT, task_for
from warplab.backends.base import Kernel, Launch
from warplab.errors import BuildError, DeviceFault
from warplab.experiments.baseline import checked_bench
from warplab.experiments.prepare import compile_workload
from warplab.workload.file import WorkloadFile
from warplab.workload.load import load_workload
from warplab.workload.model import Geometry, LocalMemory, Pointer, Source

SOURCE = KERNELS / "machine.cu"
BOTH_COMPILATIONS = pytest.mark.parametrize("is_debug", [False, True], ids=["optimized", "debug"])
# %at is the argument, and %t the thread.
FRAME = """.version 8.3 \n.target sm_90 \n.address_size 64 \n{functions}
.visible .entry k(.param .u64 data) {{ .reg .b64 %at, %d<5>; .reg .b32 %t, %w<5>; .reg .b16 %h<5>; .reg .pred %p, %q;
.shared .align 4 .b8 near[16]; .local .align 4 .b8 own[16]; ld.param.u64 %at, [data]; mov.u32 %t, %tid.x;
{body}
ret; }}"""
BODY_LINE = 7


def run(device, kernel, data, blocks=1, threads=1, *more):
    buffers = {"data": device.allocate(data.nbytes)}
    device.upload(buffers["data"], data)
    device.enqueue(Launch(kernel, Geometry.of([blocks], [threads]), (Pointer("data", "data"), *more)), buffers)
    result = np.empty_like(data)
    device.download(buffers["data"], result)
    return result


def ptx(body, functions=""):
    return Kernel(FRAME.format(body=body, functions=functions), "k", Source(SOURCE, "cuda", "k"))


def cuda(device, name, is_debug):
    return device.compile(Source(SOURCE, "cuda", name, options=("--device-int128",)), for_line_counts=is_debug)


@BOTH_COMPILATIONS
@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("blackscholes", {"n": 1001, "blocks": 2}),
        ("histogram", {"n": 5003, "blocks": 6}),
        ("softmax", {"rows": 5, "cols": 301}),
    ],
)
def test_workloads_match_their_references(name, sizes, is_debug):
    device = PtxMachine(seed=1)
    task = task_for(device.info)
    workload = load_workload(WorkloadFile(ROOT / "kernels" / "workloads" / name), task.target(sizes))
    workload, launches = compile_workload(workload, device, for_line_counts=is_debug)
    bench = checked_bench(task, device, workload, (launches,))
    assert bench.written and not bench.warnings and bench.sample((launches,)) > 0


def signed(value, bits=32):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def quotient(a, b):
    return int(Fraction(a, b))


def rounded(exact, dtype, direction):
    """The neighbour of `exact` that lies towards `direction`."""
    near = dtype(float(exact))
    is_wrong_side = (Fraction(float(near)) - exact) * (direction or -exact) < 0
    return np.nextafter(near, dtype(direction and direction * math.inf)) if is_wrong_side else near


def exact(value):
    return Fraction(float(value))


# The types of the result and the sources, the instructions, and the answer. {0} is the result.
CASES = [
    ("i4 i4 i4", "mul.hi.s32 {0}, {1}, {2}", lambda a, b: a * b >> 32),
    ("u8 u8 u8 u8", "mad.hi.u64 {0}, {1}, {2}, {3}", lambda a, b, c: (a * b >> 64) + c),
    ("i8 i4 i4 i8", "mad.wide.s32 {0}, {1}, {2}, {3}", lambda a, b, c: a * b + c),
    ("i4 i2 i2", "mul.wide.s16 {0}, {1}, {2}", operator.mul),
    ("i4 i4 i4", "mul24.hi.s32 {0}, {1}, {2}", lambda a, b: signed(a, 24) * signed(b, 24) >> 16),
    ("i4 i4 i4", "add.sat.s32 {0}, {1}, {2}", lambda a, b: min(max(a + b, -(2**31)), 2**31 - 1)),
    ("u4 u4 u4 u4", "add.cc.u32 {0}, {1}, {2}; addc.u32 {0}, {3}, 0", lambda a, b, c: c + (a + b >> 32)),
    ("u8 u8 u8 u8", "sub.cc.u64 {0}, {1}, {2}; subc.u64 {0}, {3}, 1", lambda a, b, c: c - 1 - (a < b)),
    ("u4 u4 u4 u4", "mad.lo.cc.u32 {0}, {1}, {2}, {3}; madc.hi.u32 {0}, {1}, {2}, 0", lambda a, b, c: a * b + c >> 32),
    ("i8 i8 i8", "or.b64 {2}, {2}, 1; div.s64 {0}, {1}, {2}", lambda a, b: quotient(a, b | 1)),
    ("i4 i4 i4", "or.b32 {2}, {2}, 1; rem.s32 {0}, {1}, {2}", lambda a, b: a - (b | 1) * quotient(a, b | 1)),
    ("i4 i4 u4", "shr.s32 {0}, {1}, {2}", operator.rshift),
    ("u8 u8 u4", "shl.b64 {0}, {1}, {2}", lambda a, b: a << min(b, 64)),
    ("u4 u4 u4 u4", "shf.r.clamp.b32 {0}, {1}, {2}, {3}", lambda a, b, c: (b << 32 | a) >> min(c, 32)),
    ("u4 u8", "clz.b64 {0}, {1}", lambda a: 64 - a.bit_length()),
    ("u4 u4", "popc.b32 {0}, {1}", int.bit_count),
    ("u4 i4", "bfind.s32 {0}, {1}", lambda a: max(a, ~a).bit_length() - 1),
    ("u4 u4", "brev.b32 {0}, {1}", lambda a: int(f"{a:032b}"[::-1], 2)),
    ("i4 i4", "bfe.s32 {0}, {1}, 5, 9", lambda a: signed(a >> 5, 9)),
    ("u8 u8 u8", "bfi.b64 {0}, {1}, {2}, 56, 16", lambda a, b: a << 56 | b % 2**56),
    ("u4 u4 u4", "prmt.b32 {0}, {1}, {2}, 0xb054", lambda a, b: b % 2**16 | a % 256 << 16 | (a >> 31) * 255 << 24),
    ("u4 u4 u4 u4", "lop3.b32 {0}, {1}, {2}, {3}, 0xca", lambda a, b, c: a & b | ~a & c),
    ("u8 u8", "mov.b64 {{%w1, %w2}}, {1}; mov.b64 {0}, {{%w2, %w1}}", lambda a: a << 32 | a >> 32),
    ("u4 i4 i4", "setp.lt.s32 %p|%q, {1}, {2}; selp.b32 {0}, 1, -2, %q", lambda a, b: -2 if a < b else 1),
    ("i8 u4", "cvt.s64.s8 {0}, {1}", lambda a: signed(a, 8)),
    ("u2 i4", "cvt.sat.u16.s32 {0}, {1}", lambda a: min(max(a, 0), 65535)),
    ("i4 f4", "cvt.rni.s32.f32 {0}, {1}", lambda a: min(max(round(a), -(2**31)), 2**31 - 1)),
    ("u8 f8", "cvt.rmi.u64.f64 {0}, {1}", lambda a: min(max(math.floor(a), 0), 2**64 - 1)),
    ("f4 u8", "cvt.rp.f32.u64 {0}, {1}", lambda a: rounded(a, np.float32, 1)),
    ("f4 f8", "cvt.rz.f32.f64 {0}, {1}", lambda a: rounded(exact(a), np.float32, 0)),
    ("f2 f4", "cvt.rn.f16.f32 {0}, {1}", np.float16),
    ("f2 f2 f2", "mul.f16 {0}, {1}, {2}", lambda a, b: np.float16(a * b)),
    ("f4 f4 f4", "div.rm.f32 {0}, {1}, {2}", lambda a, b: rounded(exact(a) / exact(b), np.float32, -1)),
    ("f8 f8 f8 f8", "fma.rn.f64 {0}, {1}, {2}, {3}", lambda a, b, c: exact(a) * exact(b) + exact(c)),
    ("f4 f4", "add.sat.f32 {0}, {1}, 0f3E800000", lambda a: min(max(a + 0.25, 0), 1)),
    ("f4 f4", "mul.ftz.f32 {0}, {1}, 0f00800000", lambda a: a * 2.0**-126 * (abs(a) >= 1)),
    ("f4 f4", "max.f32 {0}, {1}, 0f7FC00000", float),
    ("i4 f4", "set.ltu.s32.f32 {0}, {1}, 0f7FC00000", lambda a: -1),
]


def operands(random, dtype, count):
    if dtype.kind == "f":
        return (random.normal(size=count) * 2.0 ** random.integers(-6, 6 * dtype.itemsize, count)).astype(dtype)
    limits = np.iinfo(dtype)
    edges = np.array([0, 1, 7, 31, 32, 33, 64, limits.min, limits.max, limits.max // 2], dtype)
    anything = random.integers(limits.min, limits.max, count, dtype)
    return np.where(random.random(count) < 0.5, random.choice(edges, count), anything)


@pytest.mark.filterwarnings("ignore:overflow encountered")
def test_instructions_at_the_edges_of_their_types():
    threads, random = 256, np.random.default_rng(0)
    data, body = np.zeros((len(CASES), 4, threads), np.uint64), "mad.wide.u32 %at, %t, 8, %at;"
    for number, (types, code, _) in enumerate(CASES):
        dtypes = list(map(np.dtype, types.split()))
        names = [f"%{ {2: 'h', 4: 'w', 8: 'd'}[dtype.itemsize] }{index}" for index, dtype in enumerate(dtypes)]
        places = [f"[%at+{8 * threads * (4 * number + index)}]" for index in range(4)]
        for index, dtype in enumerate(dtypes):
            data[number, index] = operands(random, dtype, threads).view(f"u{dtype.itemsize}")
            body += f"ld.b{8 * dtype.itemsize} {names[index]}, {places[index]};"
        body += f"{code.format(*names)}; st.b{8 * dtypes[0].itemsize} {places[0]}, {names[0]};\n"
    for (types, code, answer), rows in zip(CASES, run(PtxMachine(), ptx(body), data, 1, threads), strict=True):
        found, *sources = (row.astype(f"u{name[1]}").view(name) for name, row in zip(types.split(), rows, strict=False))
        expected = [answer(*values) for values in zip(*(source.tolist() for source in sources), strict=True)]
        if found.dtype.kind != "f":
            expected = np.array([value % 2**64 for value in expected], np.uint64)
        assert found.tolist() == np.array(expected).astype(found.dtype).tolist(), code


def test_division_in_128_bits():
    device, random = PtxMachine(), np.random.default_rng(0)
    pairs = [(int.from_bytes(random.bytes(16)), int.from_bytes(random.bytes(1 + t % 16)) | 1) for t in range(64)]
    data = np.frombuffer(b"".join(number.to_bytes(16, "little") for pair in pairs for number in pair), np.uint8)
    found = run(device, cuda(device, "divide", False), data.reshape(64, 2, 16), 1, 64)
    assert [int.from_bytes(row[0], "little") for row in found] == [a // b for a, b in pairs]


@BOTH_COMPILATIONS
def test_calls_variables_and_generic_addresses(is_debug):
    device = PtxMachine(seed=2)
    found = run(device, cuda(device, "calls", is_debug), np.zeros((64, 6), np.int32), 1, 64, LocalMemory("", 256))
    fibonacci, primes = [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55], [2, 3, 5, 7, 0]
    assert found.tolist() == [
        [
            2 * (t % 12) if t % 2 else fibonacci[t % 12],
            [40, 163 - t, 263 - t, t * (t % 4 + 1), 0][t % 5],
            [1, 2, 2, 4, 0][t % 5],
            -4 + [1, -2, 3][t % 3] + 2 * t + 1,
            50,
            primes[t % 5],
        ]
        for t in range(64)
    ]


@BOTH_COMPILATIONS
@pytest.mark.parametrize("seed", [None, 3])
def test_barriers_and_collectives_among_the_threads_that_are_left(seed, is_debug):
    device = PtxMachine(seed)
    found = run(device, cuda(device, "together", is_debug), np.zeros((56, 12), np.int32), 1, 96)
    for t, row in enumerate(found.tolist()):
        warp = range(32) if t < 32 else range(32, 56)
        shuffled = [t - 3 * (t % 8 >= 3), t + 3 * (t % 8 < 5), t ^ 5, t // 4 * 4 + 2]
        masks = [signed(sum(1 << other % 32 for other in warp[1::2])), signed(15 << t % 32 // 4 * 4)]
        diverged = sum(warp[1::2]) if t % 2 else 1 + (t >= 32)
        assert row == [19, 5, *shuffled, *masks, -warp[-1], diverged, t < 32, max(t - 32, 0) ** 2], t


@BOTH_COMPILATIONS
@pytest.mark.parametrize("seed", [None, 4])
def test_a_spin_lock_ends_and_atomics_lose_nothing(seed, is_debug):
    device = PtxMachine(seed)
    found = run(device, cuda(device, "counters", is_debug), np.zeros(6, np.int32), 6, 40)
    assert found.tolist() == [0, 240, -39, 240 % 7, np.float32(120).view(np.int32), 240]


def test_a_seed_makes_a_race_lose_updates_the_same_way_each_time():
    kernel = cuda(PtxMachine(), "race", False)
    counts = [run(PtxMachine(seed), kernel, np.zeros(1, np.int32), 8, 64)[0] for seed in (None, 1, 1, 2, 3)]
    assert counts[0] == 512 > counts[1] == counts[2] and len(set(counts)) > 2


def test_scopes_jump_tables_and_arguments_in_registers():
    functions = ".func (.reg .b32 %sum) plus(.reg .b32 %a, .reg .b32 %b) { add.u32 %sum, %a, %b; ret; }"
    body = """mov.u32 %w0, 1; list: .branchtargets a, b, c; brx.idx %t, list;
        a: { .reg .b32 %w0; mov.u32 %w0, 50; bra c; c: add.u32 %w0, %w0, 1; } add.u32 %w0, %w0, 10;
        b: call (%w0), plus, (%w0, 100);
        c: { .reg .v2 .b32 %v; mov.b32 %v.x, %w0; mov.b32 %v.y, %t; mad.wide.u32 %at, %t, 8, %at; st.v2.b32 [%at], %v; }
        mov.u32 %w1, near; add.u32 %w1, %w1, 8; st.shared.u32 [%w1+-4], %t; exit; st.u32 [%at], 0;"""
    found = run(PtxMachine(), ptx(body, functions), np.zeros((3, 2), np.int32), 1, 3)
    assert found.tolist() == [[111, 0], [101, 1], [1, 2]]


def test_what_nothing_wrote_is_garbage_and_the_timer_is_the_hosts():
    body = """ld.shared.u32 %w0, [near]; ld.local.u32 %w1, [own]; st.u32 [%at], %w0; st.u32 [%at+8], %w1;
        st.u32 [%at+16], %w2; mov.u64 %d0, %globaltimer; st.u64 [%at+24], %d0;"""
    device, before = PtxMachine(), time.monotonic_ns()
    *garbage, now = run(device, ptx(body), np.zeros(4, np.uint64)).tolist()
    assert len({0, *garbage}) == 4 and before < now < time.monotonic_ns()
    first, second, fresh = device.allocate(513), device.allocate(8), np.zeros(8, np.uint8)
    device.download(second, fresh)
    assert fresh.all() and (first.ptr % 512, second.ptr - first.ptr) == (0, 1024)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("ld.global.u32 %w0, [%at+12];", "reads 4 bytes at the global address .* out of bounds"),
        ("st.u8 [%at+-1], 0;", "writes 1 bytes at the generic address .* out of bounds"),
        ("or.b64 %at, %at, 1 << 60; red.add.u32 [%at], 1;", "updates .* 0x10007f.* out of bounds"),
        ("ld.v2.u32 {%w0, %w1}, [%at+4];", "misaligned"),
        ("st.shared.u32 [near+16], 0;", "out of bounds"),
        ("ld.local.u32 %w0, [own+16];", "out of bounds"),
        ("cvta.shared.u64 %d0, near; ld.global.u32 %w0, [%d0];", "out of bounds"),
        ("cvta.local.u64 %d0, own; atom.add.u32 %w0, [%d0], 1;", "not allowed"),
        ("setp.eq.u32 %p, %t, 33; @%p trap;", r"thread \(33, 0, 0\) of block \(0, 0, 0\) traps"),
        ("shr.u32 %w0, %t, 5; bar.sync %w0;", "deadlock"),
        ("bar.warp.sync 1;", "not in its own mask"),
        ("again: bra again;", "time limit of 0.2 s"),
    ],
)
def test_a_fault_names_its_line_and_the_machine_goes_on(body, message):
    device = PtxMachine(time_limit_s=0.2 if "time" in message else 30)
    with pytest.raises(DeviceFault, match=f"k, PTX line {BODY_LINE}, .*{message}"):
        run(device, ptx(body), np.zeros(3, np.int32), 1, 64)
    assert run(device, ptx("red.add.u32 [%at], 1;"), np.zeros(1, np.int32), 2, 64) == 128


def test_endless_recursion_is_a_fault():
    with pytest.raises(DeviceFault, match="overflows its stack"):
        run(PtxMachine(), ptx("call deeper;", ".func deeper() { call deeper; ret; }"), np.zeros(1))


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ("pmevent 1;", UnknownPtx, f"line {BODY_LINE}, `pmevent 1;`: .* not know this instruction"),
        ("prmt.b32.f4e %w0, %t, %t, %t;", UnknownPtx, "not know '.f4e'"),
        ("add.u32 %w0, %at, 1;", BuildError, "does not assemble"),
    ],
)
def test_ptx_that_is_unknown_or_wrong_is_refused(body, error, message):
    with pytest.raises(error, match=message):
        run(PtxMachine(), ptx(body), np.zeros(1))


def test_threads_in_two_functions_are_never_active_together():
    functions = "".join(
        f".func (.reg .b32 mask) {name}() {{ activemask.b32 mask; ret; }}" for name in ("odd_mask", "even_mask")
    )
    body = """and.b32 %w0, %t, 1; setp.eq.u32 %p, %w0, 1; @%p call (%w1), odd_mask; @!%p call (%w1), even_mask;
    mad.wide.u32 %at, %t, 4, %at; st.u32 [%at], %w1;"""
    masks = run(PtxMachine(), ptx(body, functions), np.zeros(4, np.uint32), threads=4)
    assert masks.tolist() == [0b0101, 0b1010] * 2
