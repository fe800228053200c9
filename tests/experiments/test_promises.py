"""No-alias, alignment and coarsening are given only where they are proven. Nothing here is launched."""

import re
from dataclasses import replace

import pytest
from support import CudaCompilerOnly, array, load, scalar, write_workload
from warplab.backends.discovery import open_device
from warplab.experiments.specialize.transform import Transformations, specialize_with_notes

HELPERS = """
HELPER void put(GLOBAL int *to, int value) { *to = value; }
HELPER int get(GLOBAL const int *from) { return *from; }
HELPER int own_thread(void) { return THREAD(0); }
typedef volatile GLOBAL int *Flag;
typedef struct { GLOBAL int *next; } Node;
"""
BUFFERS = [array(name, "int32", 64) for name in "abc"]


@pytest.fixture(params=["cuda", "opencl"])
def specialized(request, cpu, tmp_path):
    def run(body, args=BUFFERS, **keys):
        device = CudaCompilerOnly() if request.param == "cuda" else open_device(cpu)
        head = "KERNEL k(GLOBAL const int *a, GLOBAL int *b, GLOBAL int *c, int n)"
        code = f"{HELPERS}{head} {{ int t = THREAD(0); {body} }}"
        args = [*args, scalar("n", "int32", 4)]
        _, _, launch = load(
            device.info, write_workload(tmp_path, code, request.param, dialect=True, args=args, **keys), device
        )
        device.info = replace(device.info, compute_units=1)
        return specialize_with_notes([launch], device, Transformations(coarsen=True))

    return run


def given(result, transformation):
    details = (note.detail for note in result.notes if note.is_applied and note.transformation == transformation)
    return "".join(re.findall(r"`(\w+)`", "".join(details)))


def withheld(result, transformation):
    return "; ".join(n.detail for n in result.notes if not n.is_applied and n.transformation == transformation)


@pytest.mark.parametrize(
    ("body", "promised", "reason"),
    [
        ("c[t] = a[t] + b[t];", "abc", ""),
        ("c[t] = a[((GLOBAL long *)b)[t]];", "abc", ""),
        ("put(c + t, get(a + t) + b[t]);", "abc", ""),
        ("c[t] = a[t]; BARRIER(); c[t] += b[t];", "ab", "`c` is written in a kernel with barriers"),
        ("put(c + t, get(a + t)); BARRIER(); c[t] += b[t];", "ab", "`c` is written in a kernel with barriers"),
        ("(t & n ? b : c)[t] = a[t]; BARRIER();", "a", "`b` is written"),
        ("GLOBAL int *p = &b[t]; BARRIER(); *p = c[t] + a[t];", "ac", "`b` is written"),
        ("((GLOBAL int *)a)[t] = b[t] + c[t]; BARRIER();", "bc", "`a` is written"),
        ("int barrier = a[t], atom_type = b[t], n_pipe = n; c[t] = barrier * atom_type + n_pipe;", "abc", ""),
        ("ATOMIC_ADD(c, a[t] + b[t]);", "ab", "`c` is written in a kernel with atomics"),
        ("*(Flag)c = a[t] + b[t];", "ab", "`c` is written in a kernel with volatile"),
        ("((GLOBAL Node *)b)[t].next[t] = a[t];", "", "loads from memory"),
        ("*(GLOBAL int *)((GLOBAL long *)b)[t] = a[t];", "", "loads from memory"),
        ("put(t ? c : ((GLOBAL Node *)b)->next, a[t]);", "", "loads from memory"),
        ("*(GLOBAL int *)((long)b[0] << 32 | (unsigned)b[1]) = a[t];", "", "or computes"),
    ],
)
def test_no_alias_follows_from_what_the_kernel_does(specialized, body, promised, reason):
    result = specialized(body)
    assert given(result, "no-alias") == promised
    assert reason in withheld(result, "no-alias") and bool(reason) == bool(withheld(result, "no-alias"))


@pytest.mark.parametrize(("offset", "aligned"), [(0, "abc"), (32, "abc"), (2, "ab")])
def test_a_view_is_an_alias_and_has_the_alignment_of_its_offset(specialized, offset, aligned):
    result = specialized("c[t] = a[t] + b[t];", [*BUFFERS[:2], {"name": "c", "view": {"of": "a", "offset": offset}}])
    assert (given(result, "no-alias"), given(result, "alignment")) == ("b", aligned)
    code = result.launches[0].kernel.code
    assert len(re.findall(r"restrict|ld\.global\.nc", code)) == 1


@pytest.mark.parametrize(
    ("body", "grid", "reason"),
    [
        ("c[t] = a[t];", 128, ""),
        ("c[t] = a[t];", 131, "does not divide"),
        ("c[t] = a[t];", 8, "too small"),
        ("c[own_thread()] = a[t];", 128, "helper function reads"),
        ("SHARED int s[4]; s[t] = a[t]; c[t] = s[b[t]];", 128, " memory"),
        ("ATOMIC_ADD(c, a[t]);", 128, "atomics"),
    ],
)
def test_only_independent_threads_are_coarsened(specialized, body, grid, reason):
    result = specialized(body, grid=[grid], block=[4])
    assert result.launches[0].geometry.grid[0] == (grid if reason else grid // 4)
    assert reason in withheld(result, "coarsen") and given(result, "arguments") == "n"


def in_one_language(cpu, folder, api, code, n=("int32", 4)):
    device = CudaCompilerOnly() if api == "cuda" else open_device(cpu)
    path = write_workload(folder, code, api, args=[*BUFFERS[:2], scalar("n", *n)], grid=[256])
    _, _, launch = load(device.info, path, device)
    device.info = replace(device.info, compute_units=1)
    return device, specialize_with_notes([launch], device, Transformations(coarsen=True))


@pytest.mark.parametrize("store", ["a[0].x = n", "a[0].s01 += n", "a[0].w++"])
def test_a_store_to_a_lane_of_a_vector_is_a_write(cpu, tmp_path, store):
    code = f"kernel void k(global int4 *a, global int4 *b, int n) {{ int4 v = b[0]; {store} + v.x; barrier(0); }}"
    assert given(in_one_language(cpu, tmp_path, "opencl", code)[1], "no-alias") == "b"


def test_an_array_parameter_behind_a_typedef_gets_no_promise(cpu, tmp_path):
    code = "typedef int Row[4]; kernel void k(global Row *a, global Row b, int n) { b[0] = a[n][1]; }"
    device, result = in_one_language(cpu, tmp_path, "opencl", code)
    device.build(result.launches[0].kernel)
    assert given(result, "no-alias") == "a"


@pytest.mark.parametrize(
    ("attribute", "body", "reason"),
    [
        ("", 'if (a[blockIdx.x]) asm volatile("exit;");', "`exit`"),
        ("", "while (!__ldcv(a)) {}", "volatile"),
        ("__cluster_dims__(2)", "", "clusters"),
    ],
)
def test_a_kernel_that_exits_polls_or_has_clusters_is_not_coarsened(cpu, tmp_path, attribute, body, reason):
    code = f"__global__ void {attribute} k(int *a, int *b, int n) {{ {body} b[blockIdx.x] = n; }}"
    _, result = in_one_language(cpu, tmp_path, "cuda", code)
    assert result.launches[0].geometry.grid[0] == 256 and reason in withheld(result, "coarsen")


@pytest.mark.parametrize(
    ("address", "promised"),
    [("b + n * blockIdx.x + n", "ab"), ("(char *)n + threadIdx.x", ""), ("(char *)n + (b - a)", "")],
)
def test_a_wide_argument_is_an_offset_unless_it_is_used_as_an_address(cpu, tmp_path, address, promised):
    code = f"__global__ void k(char *a, char *b, size_t n) {{ *({address}) = a[n]; }}"
    assert given(in_one_language(cpu, tmp_path, "cuda", code, ("uint64", 4))[1], "no-alias") == promised
