"""Arrays that the user supplies: in a file, from a generator, or as a reference's output."""

import math
import operator
from collections.abc import Iterator
from itertools import accumulate, islice
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import numpy as np

from warplab.errors import BadInput
from warplab.workload.dtypes import fields_of, is_bfloat16, is_float
from warplab.workload.model import Array, chunk_ranges
from warplab.workload.validation import suggestion

_DAMAGE = (OSError, ValueError, EOFError, SyntaxError, TokenError, BadZipFile, ZlibError)


def read_array_file(path: Path, key: str | None, default_key: str) -> Array:
    """Reads only the header, so that the size is known before it costs memory."""
    try:
        with path.open("rb") as file:
            is_archive = file.read(2) == b"PK"
        if not is_archive:
            values = np.load(path, mmap_mode="r", allow_pickle=False)
        else:
            with ZipFile(path) as archive:
                keys = [name.removesuffix(".npy") for name in archive.namelist()]
    except _DAMAGE as error:
        raise ValueError(f"{path} is not a .npy or .npz file of numbers ({error})") from None
    if not is_archive:
        if key is not None:
            raise ValueError(f"key: {path} holds one array, with no key")
        return _streamed(path, None) if values.flags.c_contiguous else Array.of(values)
    key = key or (keys[0] if len(keys) == 1 else default_key)
    if key not in keys:
        raise ValueError(f"key: {path} has no '{key}'{suggestion(key, keys)}")
    return _streamed(path, f"{key}.npy")


def _streamed(path: Path, member: str | None) -> Array:
    def read() -> Iterator[np.ndarray]:
        """An array of the right shape and type that takes no memory, and then the chunks."""
        try:
            with ZipFile(path).open(member) if member else path.open("rb") as file:
                version = np.lib.format.read_magic(file)
                header = (
                    np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
                )
                shape, is_column_major, dtype = header(file)
                if dtype.hasobject:
                    raise ValueError("it holds Python objects")
                yield np.broadcast_to(np.zeros((), dtype), shape)
                if is_column_major:
                    yield from Array.of(np.frombuffer(file.read(), dtype).reshape(shape, order="F")).chunks()
                    return
                for part in chunk_ranges(math.prod(shape), dtype):
                    yield np.frombuffer(file.read(len(part) * dtype.itemsize), dtype, len(part))
        except _DAMAGE as error:
            raise BadInput(f"{path} is not a .npy or .npz file of numbers ({error})") from None

    def chunks() -> Iterator[np.ndarray]:
        return islice(read(), 1, None)

    like = next(read())
    return Array(like.dtype, like.shape, chunks)


def as_declared(given: Array, dtype: np.dtype | None) -> Array:
    """In native byte order, and with a struct's fields moved to their declared places. No number is converted."""
    native = given.dtype.newbyteorder("=") if not given.dtype.isnative else given.dtype
    if dtype is not None and is_bfloat16(dtype) and native.itemsize == 2 and native.kind in "uV":
        # NumPy's files have no bfloat16, so it arrives as its bits.
        return Array(dtype, given.shape, lambda: (chunk.astype(native).view(dtype) for chunk in given.chunks()))
    fields = _field_types(native)
    if any(kind.kind not in "biu" and not is_float(kind) for _, kind, _ in fields):
        raise ValueError(f"an array of {native} cannot be passed to a kernel")
    if dtype is not None and _field_types(dtype) != fields:
        raise ValueError(f"dtype says {describe(dtype)}, but the array holds {describe(native)}")
    return converted(given, dtype if dtype is not None else native)


def converted(given: Array, dtype: np.dtype) -> Array:
    if given.dtype == dtype:
        return given

    def chunks() -> Iterator[np.ndarray]:
        # Structs of another size come in other chunks.
        pending = np.zeros(0, dtype)
        source = given.chunks()
        for part in chunk_ranges(given.size, dtype):
            while len(pending) < len(part):
                chunk = next(source)
                joined = np.zeros(len(pending) + len(chunk), dtype)
                joined[: len(pending)], joined[len(pending) :] = pending, chunk
                pending = joined
            yield pending[: len(part)]
            pending = pending[len(part) :]

    return Array(dtype, given.shape, chunks)


def _field_types(dtype: np.dtype) -> list[tuple[str, np.dtype, tuple[int, ...]]]:
    return [(path, field.dtype, field.shape[1:]) for path, field in fields_of(np.zeros(0, dtype))]


def describe(dtype: np.dtype) -> str:
    if dtype.names is None:
        return str(dtype)
    return "{" + ", ".join(f"{path[1:]}: {kind}{list(shape) or ''}" for path, kind, shape in _field_types(dtype)) + "}"


def fits_shape(given: tuple[int, ...], wanted: tuple[int, ...]) -> bool:
    """Axes may be joined or split, but (2, 3) is not (3, 2)."""
    joints = [set(accumulate(shape, operator.mul, initial=1)) for shape in (given, wanted)]
    return math.prod(given) == math.prod(wanted) and (joints[0] <= joints[1] or joints[1] <= joints[0])


def with_padding_lane(given: Array) -> Array:
    """Vectors of three as OpenCL stores them. Any other array stays as it is."""
    if given.shape[-1:] != (3,):
        return given
    return Array.of(np.pad(given.make(), [(0, 0)] * (len(given.shape) - 1) + [(0, 1)]))
