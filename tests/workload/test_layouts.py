"""Struct layouts against the C compiler's rules, as ctypes has them."""

import ctypes

from hypothesis import given
from hypothesis import strategies as st
from warplab.workload.layouts import Layouts
from warplab.workload.params import with_template_values

C_TYPES = {"int8": ctypes.c_int8, "uint16": ctypes.c_uint16, "float": ctypes.c_float, "double": ctypes.c_double}


def fields(types):
    return st.lists(st.tuples(st.sampled_from(types), st.integers(1, 3)), min_size=1, max_size=5)


@given(fields(list(C_TYPES)), fields([*C_TYPES, "Inner"]))
def test_random_nested_structs(inner, outer):
    types, structs = dict(C_TYPES), {}
    for name, members in (("Inner", inner), ("Outer", outer)):
        structs[name] = {f"f{i}": f"{kind}[{count}]" for i, (kind, count) in enumerate(members)}
        c_fields = [(f"f{i}", types[kind] * count) for i, (kind, count) in enumerate(members)]
        types[name] = type(name, (ctypes.Structure,), {"_fields_": c_fields})
    dtype = Layouts(structs, "cuda", {}).named("Outer").dtype
    assert dtype.itemsize == ctypes.sizeof(types["Outer"])
    assert [dtype.fields[name][1] for name in dtype.names] == [
        getattr(types["Outer"], name).offset for name in dtype.names
    ]


def test_vectors_and_empty_structs_differ_between_the_languages():
    structs = {"S": {"c": "char", "v": "float3"}, "Empty": None, "Wide": {"x": "int", "__align__": 16}}
    sizes = {
        api: [Layouts(structs, api, {}).named(name).dtype.itemsize for name in structs] for api in ("cuda", "opencl")
    }
    assert sizes == {"cuda": [16, 1, 16], "opencl": [32, 0, 16]}


def test_template_arguments_that_read_params_are_evaluated():
    kernel = "ns::scan<Pair<int, n>, unsigned int, max(n, 2) << 1, true, 8u>"
    assert with_template_values(kernel, {"n": 4}) == "ns::scan<Pair<int, 4>, unsigned int, 8, true, 8u>"
