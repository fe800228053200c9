"""The bandwidth of a cache level: every SM reads a working set that fits in it, over and over."""

from dataclasses import replace

import numpy as np

from warplab.errors import Unsupported, WrongResult
from warplab.experiments.micro.report import Reading
from warplab.experiments.micro.rig import Loop, entry
from warplab.experiments.micro.routes import Route, texture

_WORD_BYTES = 16
# The most that the working set has room for.
_WORDS_PER_TURN = (8, 4, 2, 1)
_BLOCK_THREADS, _BLOCKS_PER_UNIT = 256, 4
_MAX_EXCESS = 1.25
_HASH = 2654435761


def bandwidth(route: Route, working_set: float, first_level_bytes: float | None = None) -> Reading:
    """Counts the bytes that threads receive. In constant memory they all read the same word.

    `first_level_bytes` is the capacity of the nearest level, if the working set is for another.
    """
    rig, threads = route.rig, route.rig.block_threads(_BLOCK_THREADS)
    blocks = rig.info.compute_units * (1 if rig.info.kind == "CPU" else _BLOCKS_PER_UNIT)
    # Requests of several SMs for one line may be merged on their way, which makes the H100's L2 seem 60% faster. So
    # past the L1 each block has lines of its own, which must then be kept from staying in the L1.
    own = first_level_bytes is not None and route.path == "global" and rig.info.kind == "GPU"
    if own and rig.has_ptx:
        route = replace(route, path="bypass")
    elif own and working_set < 2 * (first_level_bytes or 0) * rig.info.compute_units:
        raise Unsupported("a compute unit's share would stay in its L1, which OpenCL C cannot bypass")
    lanes, slices = 1 if route.path == "constant" else threads, blocks if own else 1
    least_bytes = _WORD_BYTES * lanes * slices
    words_per_turn = next((n for n in _WORDS_PER_TURN if n * least_bytes <= _MAX_EXCESS * working_set), 0)
    if not words_per_turn:
        raise Unsupported(f"the blocks read {least_bytes} bytes at a time, more than this level holds")
    chunks = max(int(working_set) // (words_per_turn * least_bytes), 1)
    nbytes = chunks * words_per_turn * least_bytes
    words = np.arange(nbytes // 4, dtype=np.uint32) * np.uint32(_HASH)
    defines = {"WORDS_PER_TURN": words_per_turn, "STREAM_THREADS": threads}
    kernel = route.build("stream.cl", "stream", [route.claim("stream", words_per_turn)], defines, words)
    buffer, source = "nodes", route.source
    if route.path == "texture":
        # A buffer is behind one texture only.
        rig.allocate(buffer := f"texels {nbytes}", nbytes)
        source = texture(buffer, nbytes, channels=4)
    route.write(entry(kernel, "fill_words"), buffer, count=len(words))
    route.hand_to(kernel)
    rig.allocate("sums", 4 * blocks * threads)
    args = (source, "sums", chunks, int(own), int(lanes > 1))
    loop = Loop(kernel, args, blocks * threads * _WORD_BYTES * words_per_turn, 16, 1, blocks, threads, route.symbols)
    rig.enqueue(rig.launch_of(replace(loop, warm=0), chunks))
    sums = rig.get("sums", np.uint32, blocks * threads).reshape(blocks, threads)
    if (sums != words.reshape(slices, -1, lanes, 4).sum((1, 3), np.uint32)).any():
        raise WrongResult(f"the sums of the {nbytes} bytes that the blocks streamed are not the host's")
    return rig.nanoseconds(loop)
