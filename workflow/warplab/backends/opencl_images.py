"""OpenCL images and samplers."""

from typing import Any

import pyopencl as cl

from warplab.errors import Refusal
from warplab.workload.model import Image, Sampling

_ORDERS = {1: "R", 2: "RG", 4: "RGBA"}
_ADDRESS_MODES = {"edge": "CLAMP_TO_EDGE", "border": "CLAMP", "repeat": "REPEAT", "mirror": "MIRRORED_REPEAT"}


def make_image(context: Any, image: Image, buffer: Any) -> Any:
    bits = 8 * image.dtype.itemsize
    if image.dtype.kind == "f":
        channel = "FLOAT" if bits == 32 else "HALF_FLOAT"
    elif image.normalized_values:
        channel = f"{'SNORM' if image.dtype.kind == 'i' else 'UNORM'}_INT{bits}"
    else:
        channel = f"{'SIGNED' if image.dtype.kind == 'i' else 'UNSIGNED'}_INT{bits}"
    order = _ORDERS[image.channels]
    pixel = cl.ImageFormat(getattr(cl.channel_order, order), getattr(cl.channel_type, channel))
    try:
        backing = buffer if image.over_buffer else None
        return cl.create_image(context, cl.mem_flags.READ_WRITE, pixel, shape=image.extent, buffer=backing)
    except cl.Error as error:
        raise Refusal(f"'{image.name}': the device has no {order} {channel} image of {image.extent}: {error}") from None


def make_sampler(context: Any, sampling: Sampling) -> Any:
    address = getattr(cl.addressing_mode, _ADDRESS_MODES[sampling.address])
    return cl.Sampler(context, sampling.normalized_coords, address, getattr(cl.filter_mode, sampling.filter.upper()))


def whole(image: Image) -> dict[str, Any]:
    """The arguments of a copy between all of an image and its buffer."""
    return {"offset": 0, "origin": (0,) * len(image.extent), "region": image.extent}
