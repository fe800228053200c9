"""Warpgroup matrix products beside cuBLAS, and distributed shared memory."""

import re
from dataclasses import replace

import numpy as np

from warplab.backends.base import Kernel
from warplab.errors import Unsupported, WrongResult
from warplab.experiments.micro.audit import Claim
from warplab.experiments.micro.report import Reading, Topic
from warplab.experiments.micro.rig import Loop, Rig, entry

# Of one wgmma, and how many of them cover a row of the tiles.
_M, _N, _K, _SLICES = 64, 256, 16, 4
_PRODUCTS_PER_TURN = 16
_WARPGROUP_THREADS, _WARPGROUPS = 128, 2
_LOADS_PER_TURN, _WORDS_PER_TURN, _STREAM_THREADS = 32, 8, 256
_CUBLAS_SIZE, _CUBLAS_ROUNDS = 8192, 9
_HIDDEN = "// sm_90a: "


def measure(rig: Rig) -> None:
    with rig.report.about("wgmma.f16", "latency", "throughput") as topic:
        _tell_products(rig, topic, _build_products(rig))
    with rig.report.about("distributed shared memory", "latency", "bandwidth") as topic:
        _tell_remote_memory(rig, topic, _build_cluster(rig))
    with rig.report.about("cuBLAS f16", "throughput") as topic:
        if rig.info.api != "cuda":
            raise Unsupported("cuBLAS needs CUDA")
        from warplab.backends.cublas import time_half_product

        matrix = _random_halves(rig, _CUBLAS_SIZE, _CUBLAS_SIZE)
        rig.device.finish()
        samples = time_half_product(rig.info.index, matrix, _CUBLAS_ROUNDS)
        topic.rate("throughput", Reading("ns", samples, 2 * _CUBLAS_SIZE**3), "Gop/s")


def _build_products(rig: Rig) -> Kernel:
    if rig.capability != 90:
        raise Unsupported("needs PTX for compute capability 9.0")
    kernel = rig.build("wgmma.cl", "products", {"PRODUCTS_PER_TURN": _PRODUCTS_PER_TURN, "HIDDEN": f'"{_HIDDEN}"'})
    code = re.sub(r"\.target sm_90\b", ".target sm_90a", rig.device.compiled_ptx(kernel).replace(_HIDDEN, ""))
    claim = Claim("wgmma.f16", "products", r"wgmma\.mma_async", r"HGMMA\.64x256x16\.F32", _PRODUCTS_PER_TURN)
    return rig.audited(replace(kernel, code=code, is_binary=rig.info.api == "opencl"), [claim])


def _build_cluster(rig: Rig) -> Kernel:
    if rig.info.api != "cuda":
        raise Unsupported("OpenCL has no clusters of blocks")
    if rig.capability < 90:
        raise Unsupported("needs compute capability 9.0")
    defines = {"LOADS_PER_TURN": _LOADS_PER_TURN, "WORDS_PER_TURN": _WORDS_PER_TURN, "STREAM_THREADS": _STREAM_THREADS}
    claims = [
        Claim("remote chase", "remote_chase", r"ld\.shared::cluster", r"LD\b|LDS", _LOADS_PER_TURN),
        Claim("remote stream", "remote_stream", r"ld\.volatile\.shared::cluster", r"LD\b|LDS", _WORDS_PER_TURN),
    ]
    return rig.build("cluster.cu", "remote_chase", defines, claims)


def _random_halves(rig: Rig, rows: int, columns: int) -> np.ndarray:
    return (2 * rig.rng.random((rows, columns), np.float32) - 1).astype(np.float16)


def _tell_products(rig: Rig, topic: Topic, kernel: Kernel) -> None:
    tiles = _random_halves(rig, _M + _N, _K * _SLICES)
    # The swizzle keeps the 16-byte word j of row i at place j ^ i % 8.
    rows = np.arange(len(tiles))[:, None]
    rig.put("tiles", tiles.reshape(len(tiles), 8, 8)[rows, np.arange(8) ^ rows % 8])
    blocks, threads = rig.info.compute_units, _WARPGROUPS * _WARPGROUP_THREADS
    rig.allocate("out", 4 * blocks * threads)
    one = Loop(kernel, ("tiles", "out"), _PRODUCTS_PER_TURN, 32, threads=_WARPGROUP_THREADS)
    rig.enqueue(rig.launch_of(replace(one, warm=0), 1))
    left, right = tiles[:_M].astype(float), tiles[_M:].astype(float)
    expected = left[:, :_K] @ right[:, :_K].T + _PRODUCTS_PER_TURN // _SLICES * left @ right.T
    thread = np.arange(_WARPGROUP_THREADS)
    firsts = expected[thread // 32 * 16 + thread % 32 // 4, thread % 4 * 2]
    if not np.allclose(rig.get("out", np.float32, _WARPGROUP_THREADS), firsts, rtol=1e-3, atol=1e-3):
        raise WrongResult("wgmma's product is not the host's")
    topic.time("latency", rig.cycles(one))
    operations = blocks * _WARPGROUPS * _PRODUCTS_PER_TURN * 2 * _M * _N * _K
    topic.rate(
        "throughput", rig.nanoseconds(replace(one, per_turn=operations, blocks=blocks, threads=threads)), "Gop/s"
    )


def _tell_remote_memory(rig: Rig, topic: Topic, kernel: Kernel) -> None:
    blocks = rig.info.compute_units // 2 * 8
    rig.put("sums", np.zeros(blocks * _STREAM_THREADS, np.uint32))
    latency = rig.cycles(Loop(entry(kernel, "remote_chase"), ("sums",), _LOADS_PER_TURN, 64, blocks=2))
    if not rig.get("sums", np.uint32, 1)[0]:
        raise WrongResult("the chase left the other block's shared memory")
    topic.time("latency", latency)
    per_turn = blocks * _STREAM_THREADS * 16 * _WORDS_PER_TURN
    stream = Loop(entry(kernel, "remote_stream"), ("sums",), per_turn, 16, 0, blocks, _STREAM_THREADS)
    rig.enqueue(rig.launch_of(stream, 1))
    sums = rig.get("sums", np.uint32, blocks * _STREAM_THREADS).reshape(blocks, -1)
    if (sums != (np.arange(blocks)[:, None] ^ 1) * _WORDS_PER_TURN).any():
        raise WrongResult("a block did not read the other block's shared memory")
    topic.rate("bandwidth", rig.nanoseconds(stream), "GB/s")
