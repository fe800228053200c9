"""CUDA textures and surfaces of a buffer's contents."""

from typing import Any

import cupy
from cupy.cuda import runtime, texture

from warplab.workload.model import Image

_CHANNEL_KINDS = {
    "i": runtime.cudaChannelFormatKindSigned,
    "u": runtime.cudaChannelFormatKindUnsigned,
    "f": runtime.cudaChannelFormatKindFloat,
}
_ADDRESS_MODES = {
    "edge": runtime.cudaAddressModeClamp,
    "border": runtime.cudaAddressModeBorder,
    "repeat": runtime.cudaAddressModeWrap,
    "mirror": runtime.cudaAddressModeMirror,
}


class Texture:
    """A surface if the image is written."""

    def __init__(self, image: Image, memory: Any) -> None:
        self._image = image
        width, *outer = image.extent
        self._linear = cupy.ndarray(
            (*outer[::-1], width * image.channels), image.dtype, cupy.cuda.MemoryPointer(memory, 0)
        )
        bits = [8 * image.dtype.itemsize * (channel < image.channels) for channel in range(4)]
        channels = texture.ChannelFormatDescriptor(*bits, _CHANNEL_KINDS[image.dtype.kind])
        if image.over_buffer:
            linear = {"arr": self._linear, "chDesc": channels, "sizeInBytes": self._linear.nbytes}
            resource = texture.ResourceDescriptor(runtime.cudaResourceTypeLinear, **linear)
        else:
            flags = runtime.cudaArraySurfaceLoadStore if image.is_written else 0
            self._array = texture.CUDAarray(channels, *image.extent, flags=flags)
            resource = texture.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=self._array)
        self._object = texture.SurfaceObject(resource) if image.is_written else _texture_object(image, resource)

    @property
    def handle(self) -> int:
        return self._object.ptr

    def copy_in(self, stream: Any) -> None:
        if not self._image.over_buffer:
            self._array.copy_from(self._linear, stream)

    def copy_out(self, stream: Any) -> None:
        if self._image.is_written:
            self._array.copy_to(self._linear, stream)


def _texture_object(image: Image, resource: Any) -> Any:
    sampling = image.sampling
    description = texture.TextureDescriptor(
        (_ADDRESS_MODES[sampling.address],) * len(image.extent),
        runtime.cudaFilterModeLinear if sampling.filter == "linear" else runtime.cudaFilterModePoint,
        runtime.cudaReadModeNormalizedFloat if image.normalized_values else runtime.cudaReadModeElementType,
        normalizedCoords=int(sampling.normalized_coords),
    )
    return texture.TextureObject(resource, description)
