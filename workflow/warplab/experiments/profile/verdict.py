"""Names what bounds a kernel, and says why in a sentence or two."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from warplab.experiments.profile.ceilings import MODEL_GPU, Ceilings
from warplab.experiments.profile.demands import Demand, gpu_demands, source_demands
from warplab.experiments.profile.totals import Totals
from warplab.instrument.accesses.footprint import SECTOR_BYTES

# Of the time. A resource this busy with useful work is the bound, whatever else is estimated.
_SATURATED = 0.7
# Below this, no resource explains the time.
_BUSY = 0.5
# A fault explains it sooner: only its throughput is counted, and not the waiting that it adds.
_BUSY_WITH_A_FAULT = 0.15
_FAULT_BESIDE_THE_BUSIEST = 0.5
_FAULTS = ("uncoalesced", "bank_conflicts")
# With fewer of the launched lanes at work, a busy pipe is put down to divergence.
_DIVERGENT_LANES = 0.6
# Of the threads that the device holds. Fewer hardly hide any latency.
_FEW_THREADS = 0.25
# Past the noise of a ceiling's own measurement.
ABOVE_THE_ROOF = 1.05


@dataclass(frozen=True)
class Evidence:
    """Of all launches of one kernel."""

    time_ns: float
    # Of as many launches of a kernel that does nothing.
    empty_ns: float
    # In the mean launch.
    blocks: float
    block_threads: int
    occupancy: float | None
    # Whether its data may still be cached when a launch starts, and how much of that the workload has.
    is_warm: bool
    array_bytes: int
    totals: Totals = field(default_factory=Totals)
    # The line that has the most of each finding.
    places: Mapping[str, str] = field(default_factory=dict)


class Verdict(NamedTuple):
    bound: str
    text: str
    # Of the time, by bound.
    shares: dict[str, float]
    # The ceiling of the level that holds the footprint.
    memory: str = "dram"
    is_modelled: bool = False
    # False where the bound is only the lower roof, and something unknown keeps the kernel far below it.
    is_reached: bool = True


def judge(evidence: Evidence, ceilings: Ceilings) -> Verdict:
    return (_on_nvidia if ceilings.model.info.runs_ptx else _from_source)(evidence, ceilings)


def _leading(demands: Mapping[str, Demand], time_ns: float = math.inf) -> str:
    useful, fault, busiest = (max(own, key=demands.__getitem__) for own in (("bandwidth", "compute"), _FAULTS, demands))
    if demands[useful].ns >= _SATURATED * time_ns:
        # An estimate past the time itself has missed accesses that the assembler joined.
        return "on_chip" if demands[useful].ns < demands["on_chip"].ns <= time_ns else useful
    return fault if demands[fault].ns > _FAULT_BESIDE_THE_BUSIEST * demands[busiest].ns else busiest


def _lanes_at_work(evidence: Evidence) -> float:
    launched = evidence.block_threads / (-(-evidence.block_threads // 32) * 32)
    return evidence.totals["steps"] / evidence.totals["slots"] / launched if evidence.totals["slots"] else 1


def _fault(bound: str, evidence: Evidence) -> str:
    totals = evidence.totals
    if bound == "uncoalesced":
        needed = totals["uncoalesced_sectors"] - totals["excess_sectors"]
        text = (
            f"uncoalesced accesses touch {totals['uncoalesced_sectors'] / needed:.1f} times the sectors that they need"
        )
    elif bound == "bank_conflicts":
        text = f"bank conflicts make shared memory take {1 + totals['bank_conflicts'] / totals['shared_phases']:.1f}"
        text += " times the passes that it needs"
    else:
        text = f"divergence leaves {1 - _lanes_at_work(evidence):.0%} of the lanes idle"
    return text + (f", most of all at {evidence.places[bound]}" if bound in evidence.places else "")


def _on_nvidia(evidence: Evidence, ceilings: Ceilings) -> Verdict:
    totals, time_ns, rates = evidence.totals, evidence.time_ns, ceilings.rates
    rate = totals["footprint_bytes"] / time_ns
    fits = evidence.array_bytes <= (ceilings.last_cache_bytes or 0)
    memory = "l2" if evidence.is_warm and (fits or rate > ABOVE_THE_ROOF * rates["dram"]) else "dram"
    demands = gpu_demands(totals, rates, memory)
    shares = {bound: demand.ns / time_ns for bound, demand in demands.items()}
    bound = _leading(demands, time_ns)
    share, resource = shares[bound], demands[bound].resource
    busy = f"an estimated {share:.0%} of the time" if share < 1 else "all of the time, by estimate"
    if share < _BUSY and evidence.empty_ns >= _BUSY * time_ns:
        bound, text = "launch", f"Bound by launching: an empty kernel takes {evidence.empty_ns / time_ns:.0%} as long."
    elif share < (_BUSY_WITH_A_FAULT if bound in _FAULTS else _BUSY):
        bound, text = _unsaturated(evidence, ceilings, f"the busiest, {resource}, is needed for {busy}")
    elif bound in _FAULTS:
        text = f"Its {_fault(bound, evidence)}. The {resource} take {busy}."
    elif bound == "compute" and _lanes_at_work(evidence) < _DIVERGENT_LANES:
        bound, text = "divergence", f"Its {_fault('divergence', evidence)}, while {resource} takes {busy}."
    elif bound == "compute":
        text = f"Bound by computing: {resource} {'take' if resource.endswith('s') else 'takes'} {busy}."
    elif bound == "on_chip":
        bound = "cache" if resource == "L1" else "shared_memory"
        text = f"Bound by the bandwidth of {resource.replace('L1', 'the L1')}: its requests take {busy}."
    else:
        bound = "bandwidth" if memory == "dram" else "cache"
        text = f"Bound by {resource} bandwidth: its footprint moves at {rate:,.0f} of {rates[memory]:,.0f} GB/s."
        text += " Its data can stay in the L2 between launches." * (memory == "l2")
    return Verdict(bound, text, shares, memory)


def _unsaturated(evidence: Evidence, ceilings: Ceilings, busiest: str) -> tuple[str, str]:
    totals, rates, model = evidence.totals, ceilings.rates, ceilings.model
    units, moved = model.info.compute_units, SECTOR_BYTES * totals["sectors"]
    filled = evidence.blocks * evidence.block_threads / (units * model.threads)
    if evidence.blocks < units or filled < min(_FEW_THREADS, evidence.occupancy or 1):
        return "too_few_blocks", (
            f"Too few blocks: {evidence.blocks:,.0f} of {evidence.block_threads} threads for {units} SMs, which is "
            f"{filled:.1%} of the threads that they hold. No resource is saturated: {busiest}."
        )
    if moved >= 2 * totals["footprint_bytes"] > 0 and moved / evidence.time_ns >= _SATURATED * rates["dram"]:
        return "cache", (
            f"Probably bound by reading data again: it requests its footprint {moved / totals['footprint_bytes']:.1f} "
            f"times over, at {moved / evidence.time_ns:,.0f} GB/s. DRAM gives {rates['dram']:,.0f}, the L2 "
            f"{rates['l2']:,.0f} and the L1 {rates['shared']:,.0f}; which of them serves it cannot be counted."
        )
    suspects = ["chains of dependent loads or instructions", "barriers", "uneven blocks"]
    if evidence.occupancy and evidence.occupancy < _BUSY:
        suspects.insert(0, f"its occupancy of {evidence.occupancy:.0%}")
    if totals["atomics"] >= totals["global_requests"] > 0:
        suspects.insert(0, "atomics on the same addresses")
    return (
        "latency",
        f"Probably bound by latency, as no resource is saturated: {busiest}. Look at {', '.join(suspects)}.",
    )


def _from_source(evidence: Evidence, ceilings: Ceilings) -> Verdict:
    """A fault that would bound a GPU comes first. Otherwise the lower roof of the device itself is the bound."""
    demands = source_demands(evidence.totals, ceilings.rates, ceilings.model.info.kind == "CPU")
    shares = {bound: demand.ns / evidence.time_ns for bound, demand in demands.items()}
    bound = max(demands, key=demands.__getitem__)
    if not demands[bound].ns:
        return Verdict("launch", "It does no arithmetic and touches no argument: only launching takes time.", shares)
    roof = f"{'DRAM bandwidth' if bound == 'bandwidth' else demands[bound].resource}, of which it reaches"
    roof += f" {shares[bound]:.0%}" if shares[bound] >= 0.01 else " under 1%"
    on_a_gpu = gpu_demands(evidence.totals, MODEL_GPU)
    fault = _leading(on_a_gpu)
    fault = "divergence" if fault == "compute" and _lanes_at_work(evidence) < _DIVERGENT_LANES else fault
    if fault in (*_FAULTS, "divergence"):
        text = f"On a model of a GPU, its {_fault(fault, evidence)}. On this device its roof is {roof}."
        return Verdict(fault, text, shares, is_modelled=True)
    if shares[bound] >= _BUSY:
        return Verdict(bound, f"Bound by {roof}.", shares)
    rest = "barriers, latency, caches or code that is not vectorized"
    if evidence.blocks < ceilings.model.info.compute_units:
        rest = f"too few work-groups for its {ceilings.model.info.compute_units} compute units, {rest}"
    if evidence.empty_ns >= _BUSY_WITH_A_FAULT * evidence.time_ns:
        rest = f"launching, {rest}"
    return Verdict(
        bound, f"Its roof is {roof}. The device cannot tell what takes the rest: {rest}.", shares, is_reached=False
    )
