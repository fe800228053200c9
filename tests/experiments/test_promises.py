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
