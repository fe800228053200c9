"""Latency and throughput of each operation, and how throughput grows with warps and with independent chains."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from warplab.backends.base import Kernel
from warplab.errors import BuildError, Refusal, Unsupported
from warplab.experiments.micro.audit import Claim
from warplab.experiments.micro.operations import INPUTS, WORDS, Operation, read_operations
from warplab.experiments.micro.report import Curve, rounded
from warplab.experiments.micro.rig import Loop, Rig, entry
from warplab.experiments.task import ok, unmeasured
from warplab.results.records import Row

_CHAINS = (1, 2, 4, 8)
_WARPS = (1, 4, 8, 16, 32)
_DEFAULT_WARP_THREADS = 32
# So that the largest block fits.
_REGISTERS = 64
_TIMED_STEPS = 8192
_BLOCK_THREADS, _BLOCKS_PER_UNIT = 512, 4
_SHORTEST_CYCLE_NS = 0.15
_OPTIONAL_TYPES = ("half2", "double")


def measure(rig: Rig, *only: str) -> None:
    rows = [row for row in read_operations(rig.folder) if not only or row[1].name in only]
    rig.open_for_building()
    with ThreadPoolExecutor() as pool:
        builds = [pool.submit(_build, rig, operation) for _, operation in rows]
    rig.report.tables.get("micro_code", []).sort(key=lambda row: row["loop"])
    widest = max(word.nbytes for word in WORDS.values())
    rig.allocate("in", INPUTS * widest)
    rig.allocate("out", max(rig.info.compute_units * _BLOCKS_PER_UNIT * _BLOCK_THREADS, 1024) * widest)
    for (family, operation), build in zip(rows, builds, strict=True):
        row = {"family": family, "operation": operation.name, "code": operation.ptx if rig.has_ptx else operation.c}
        try:
            row |= _time(rig, operation, build.result()) | ok([])
        except (BuildError, Refusal, Unsupported) as error:
            row |= unmeasured(error)
        rig.report.add("micro_instructions", row)


def _build(rig: Rig, operation: Operation) -> Kernel:
    if not rig.has_ptx and not operation.c:
        raise Unsupported("OpenCL C has no such operation")
    if rig.has_ptx and not operation.ptx:
        raise Unsupported("PTX has no such instruction")
    if rig.has_ptx and rig.capability < operation.since:
        raise Unsupported(f"needs compute capability {operation.since / 10}")
    claims = [
        Claim(
            f"{operation.name}, ILP {chains}",
            f"chains_{chains}",
            re.escape(operation.opcode),
            operation.sass,
            operation.unroll,
        )
        for chains in (_CHAINS if rig.has_ptx else _CHAINS[:1])
    ]
    try:
        return rig.build("instructions.cl", "chains_1", operation.defines(rig.has_ptx), claims, _REGISTERS)
    except BuildError as error:
        c_type = operation.word.c_type
        if not rig.has_ptx and c_type in _OPTIONAL_TYPES and re.search(rf"'{c_type}'|cl_khr_fp", str(error)):
            raise Unsupported(f"the driver has no arithmetic on {c_type}") from None
        raise


def _time(rig: Rig, operation: Operation, kernel: Kernel) -> Row:
    report, name = rig.report, operation.name
    warp = rig.block_threads(rig.info.warp_size or _DEFAULT_WARP_THREADS)
    rig.put("in", operation.inputs(rig.rng))

    def loop(chains: int, threads: int) -> Loop:
        """Counts the results of a block."""
        turns = max(_TIMED_STEPS // operation.unroll, 1)
        return Loop(
            entry(kernel, f"chains_{chains}"), ("in", "out"), operation.unroll * threads, turns, threads=threads
        )

    chain = replace(loop(1, warp), per_turn=operation.unroll)
    by_events = report.keep(f"{name} latency", rig.nanoseconds(chain))
    if by_events.each.value < _SHORTEST_CYCLE_NS:
        raise Refusal(f"a step took {by_events.each.value:.2g} ns, less than any cycle: the compiler merged the steps")
    row, best_chains = rounded(by_events.each, "latency_ns"), _CHAINS[-1]
    if rig.has_ptx:
        row["counted_mhz"] = round(rig.clock_mhz(by_events).value, 1)
        row |= rounded(report.keep(f"{name} latency", rig.cycles(chain)).each, "latency_cycles")
    if rig.info.kind != "CPU":
        curve = Curve(f"{name} scaling", "warps", "results per cycle" if rig.has_ptx else "results per ns")
        loops = {(c, w): loop(c, w * warp) for c in _CHAINS for w in _WARPS if w * warp <= rig.info.max_block_threads}
        rates = {(c, w): report.point(curve, w, rig.time(timed), f"ILP {c}") for (c, w), timed in loops.items()}
        best = max(rates, key=rates.__getitem__)
        best_chains = best[0]
        if rig.has_ptx:
            # From fresh samples, as the best of many is biased.
            row |= rounded(report.keep(f"{name} per SM", rig.cycles(loops[best])).rate, "results_per_cycle")
    blocks = rig.info.compute_units * (1 if rig.info.kind == "CPU" else _BLOCKS_PER_UNIT)
    block = loop(best_chains, rig.block_threads(_BLOCK_THREADS))
    whole = replace(block, blocks=blocks, per_turn=block.per_turn * blocks * operation.operations, steps=4)
    return row | rounded(report.keep(f"{name} throughput", rig.nanoseconds(whole)).rate, "throughput_gop_s")
