"""How the OpenCL backend hands values to a kernel."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from warplab.backends.base import Kernel, Launch
from warplab.backends.discovery import open_device
from warplab.errors import BadKey
from warplab.workload.model import Geometry, Pointer, Scalar, Source

_SIZES = (1, 2, 4, 8, 16)
_CODE = """
__kernel void k(__global uchar *out, uchar a, ushort b, uint c, ulong d, uint4 e) {
    *(__global uint4 *)out = e;
    *(__global ulong *)(out + 16) = d;
    *(__global uint *)(out + 24) = c;
    *(__global ushort *)(out + 28) = b;
    out[30] = a;
}
"""


@pytest.fixture(scope="module")
def echo(info, tmp_path_factory):
    """Gives the bytes that the kernel received, last argument first."""
    if info.api != "opencl":
        pytest.skip("CUDA takes a table of addresses")
    device, path = open_device(info), tmp_path_factory.mktemp("echo") / "k.cl"
    bare = Launch(Kernel(_CODE, "k", Source(path, "opencl", "k")), Geometry.of([1], [1]), ())
    buffers, out = {"out": device.allocate(32)}, np.zeros(31, np.uint8)

    def run(values):
        scalars = (Scalar.of(name, np.frombuffer(data, np.uint8)) for name, data in zip("abcde", values, strict=True))
        device.enqueue(replace(bare, args=(Pointer("out", "out"), *scalars)), buffers)
        device.download(buffers["out"], out)
        return out.tobytes()

    return run


@settings(max_examples=25)
@given(values=st.tuples(*(st.binary(min_size=size, max_size=size) for size in _SIZES)))
def test_values_arrive_bit_for_bit(echo, values):
    assert echo(values) == b"".join(reversed(values))


def test_a_value_of_another_size_is_named(echo):
    with pytest.raises(BadKey, match=r"args\[3\] \(c\): does not suit the kernel"):
        echo([bytes(size) for size in (1, 2, 8, 8, 16)])
