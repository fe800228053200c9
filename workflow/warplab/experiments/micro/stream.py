"""The bandwidth of a cache level: every SM reads a working set that fits in it, over and over."""

from dataclasses import replace

import numpy as np

from warplab.errors import Unsupported, WrongResult
from warplab.experiments.micro.report import Reading
from warplab.experiments.micro.rig import Loop, entry
from warplab.experiments.micro.routes import Route, texture

_WORD_BYTES, _WORDS_PER_TURN = 16, 8
_BLOCK_THREADS, _BLOCKS_PER_UNIT = 256, 4
_MAX_EXCESS = 1.3
_HASH = 2654435761


def bandwidth(route: Route, working_set: float, is_first: bool) -> Reading:
    """Counts the bytes that threads receive. In constant memory they all read the same word."""
    rig, threads = route.rig, route.rig.block_threads(_BLOCK_THREADS)
    blocks = rig.info.compute_units * (1 if rig.info.kind == "CPU" else _BLOCKS_PER_UNIT)
    # Requests of several SMs for one line may be merged on their way, which doubles the H100's figure. So past the L1
    # each block has lines of its own, which only a load that bypasses the L1 keeps from staying there.
    own = route.path == "global" and rig.info.kind == "GPU" and not is_first
    if own:
        rig.need_ptx("loads that bypass the L1")
        route = replace(route, path="bypass")
    lanes, slices = 1 if route.path == "constant" else threads, blocks if own else 1
    chunk_bytes = _WORD_BYTES * _WORDS_PER_TURN * lanes
    chunks = max(int(working_set) // (chunk_bytes * slices), 1)
    nbytes = chunks * chunk_bytes * slices
    if nbytes > min(_MAX_EXCESS * working_set, route.nbytes):
        raise Unsupported(f"the blocks read {nbytes} bytes at a time, more than this level holds")
    words = np.arange(nbytes // 4, dtype=np.uint32) * np.uint32(_HASH)
    defines = {"WORDS_PER_TURN": _WORDS_PER_TURN, "STREAM_THREADS": threads}
    kernel = route.build("stream.cl", "stream", [route.claim("stream", _WORDS_PER_TURN)], defines, words)
    buffer, source = "nodes", route.source
    if route.path == "texture":
        # A buffer is behind one texture only.
        rig.allocate(buffer := f"texels {nbytes}", nbytes)
        source = texture(buffer, nbytes, channels=4)
    route.write(entry(kernel, "fill_words"), buffer, count=len(words))
    route.hand_to(kernel)
    rig.allocate("sums", 4 * blocks * threads)
    args = (source, "sums", chunks, int(own), int(lanes > 1))
    loop = Loop(kernel, args, blocks * threads * _WORD_BYTES * _WORDS_PER_TURN, 16, 1, blocks, threads, route.symbols)
    rig.enqueue(rig.launch_of(replace(loop, warm=0), chunks))
    sums = rig.get("sums", np.uint32, blocks * threads).reshape(blocks, threads)
    if (sums != words.reshape(slices, -1, lanes, 4).sum((1, 3), np.uint32)).any():
        raise WrongResult(f"the sums of the {nbytes} bytes that the blocks streamed are not the host's")
    return rig.nanoseconds(loop)
