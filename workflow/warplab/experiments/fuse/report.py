"""Times the winners of the searches afresh, and makes the rows of one fusion."""

from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import median

from warplab.experiments.fuse.balance import Member
from warplab.experiments.fuse.contest import FusionContest
from warplab.experiments.fuse.demands import RESOURCES
from warplab.experiments.fuse.group import Group
from warplab.experiments.fuse.mix import Candidate
from warplab.experiments.fuse.search import Search
from warplab.experiments.fuse.seating import Pace
from warplab.experiments.task import Outcome, ok, unmeasured
from warplab.measure.statistics import ratio
from warplab.measure.timing import Samples
from warplab.results.records import Row
from warplab.results.variants import GENERIC

_ROUNDS_ALONE = 6


def _label(form: str, variant: str) -> str:
    return variant if form == GENERIC else f"{form} {variant}"


class Report:
    def __init__(self, contest: FusionContest, group: Group, members: Sequence[Member]) -> None:
        self._device, self._model, self._bench = contest.device, contest.model, contest.bench
        self._searches, self._failures, self._group, self._members = contest.searches, contest.failures, group, members

    def time_afresh(self, rounds: int) -> Outcome:
        plans = {
            _label(form, name): entry.best.plan
            for form, search in self._searches.items()
            for name, entry in search.entries.items()
            if entry.candidates
        }
        final = self._bench.time(plans, rounds)
        parts = list(self._part_rows())
        rows = [row for form in self._searches for row in self._variant_rows(form, final, parts)]
        rows += [
            {"variant": form, "form": form, "role": "rewritten", "best": False, **unmeasured(error)}
            for form, error in self._failures.items()
        ]
        tables = {"fuse": rows, "fuse_parts": parts, "fuse_search": list(self._search_rows())}
        searched = [
            {"variant": _label(form, name), "phase": "search", "elapsed_ns": entry.candidates[entry.best]}
            for form, search in self._searches.items()
            for name, entry in search.entries.items()
            if entry.candidates
        ]
        return Outcome(tables, searched + final.rows("final"), self._group.params)

    def ratio_rows(self, outcome: Outcome) -> list[Row]:
        rows = outcome.tables["fuse"]
        shared = {"pair": " + ".join(self._group.lanes), "time_ratio": rows[0]["time_ratio"]}
        return [row | shared for row in rows if row["role"] == "rewritten"]

    def _variant_rows(self, form: str, final: Samples, parts: Sequence[Row]) -> Iterator[Row]:
        search, elapsed_ns = self._searches[form], final.elapsed_ns
        winners = {role: search.running(role)[:1] for role in ("baseline", "control", "rewritten")}
        baseline = elapsed_ns[_label(form, winners["baseline"][0])]
        unfused = min(winners["baseline"] + winners["control"], key=lambda name: search.entries[name].best_ns)
        times = [part["time_us"] for part in parts if part["form"] == form]
        for name, entry in search.entries.items():
            label, is_fastest = _label(form, name), name in winners[entry.role]
            row: Row = {"variant": label, "form": form, "strategy": name, "role": entry.role, "fastest": is_fastest}
            row |= {"best": is_fastest and form == GENERIC and entry.role != "control"}
            row |= {"time_ratio": round(times[0] / times[1], 3)}
            if not entry.candidates:
                assert entry.error is not None
                yield row | unmeasured(entry.error)
                continue
            speedup = ratio(baseline, elapsed_ns[label])
            row |= speedup.columns("speedup") | final.columns(label) | ok(self._bench.warnings)
            if entry.role != "baseline":
                row |= {"setting": entry.best.setting or None, "candidates": len(entry.candidates)}
                row |= self._occupancy(search, entry.best)
            if entry.role == "rewritten":
                row["rank"] = search.running("rewritten").index(name) + 1
                # As a user's search would decide it, and so not from the samples that judge it.
                is_chosen = entry.best_ns < search.entries[winners["baseline"][0]].best_ns
                row["with_fallback"] = speedup.value if is_chosen else 1.0
            if entry.role == "rewritten" and is_fastest:
                generic_baseline = elapsed_ns[self._searches[GENERIC].running("baseline")[0]]
                row |= ratio(generic_baseline, elapsed_ns[label]).columns("combined_speedup")
                row |= ratio(elapsed_ns[_label(form, unfused)], elapsed_ns[label]).columns("over_controls")
                row["search_s"] = search.seconds
                if form == GENERIC:
                    row |= _ceiling([part for part in parts if part["form"] == form], baseline, speedup.value)
            yield row

    def _occupancy(self, search: Search, candidate: Candidate) -> Row:
        (launch, *later), *others = candidate.plan
        size = self._device.code_size(launch.kernel) if launch.kernel.is_ptx and not (later or others) else None
        if size is None:
            return {}
        threads = search.resident_threads(candidate, size)
        return {"registers": size.registers, "occupancy": round(threads / self._model.threads, 4)}

    def _part_rows(self) -> Iterator[Row]:
        for form, search in self._searches.items():
            serial, lanes = (search.entries[name].best.plan for name in ("serial", "streams"))
            # By their places, as two workloads' kernels may have one name.
            rounds = [self._bench.sample_launches(serial) for _ in range(_ROUNDS_ALONE)]
            launches_ns = (max(median(samples), 1) for samples in zip(*rounds, strict=True))
            paces = search.entries[search.running("rewritten")[0]].best.paces or [Pace()] * len(lanes)
            parts = zip(self._group.lanes, lanes, search.editable, self._members, paces, strict=True)
            for name, lane, editable, member, pace in parts:
                time_us = sum(islice(launches_ns, len(lane))) / 1e3
                row: Row = {"form": form, "part": name, "size_scale": member.scale, "time_us": time_us}
                row |= self._occupancy(search, Candidate((editable,)))
                streams = [buffer.rpartition(".")[2] for buffer, _ in pace.streams]
                row["prefetches"] = ", ".join(streams + ["in loops"] * pace.looks_ahead) or None
                if member.alone and member.alone.get("bound") and form == GENERIC:
                    # The work grows as the time does, and no estimate can be more than all of that.
                    growth = time_us / member.alone["time_us"]
                    row |= {key: min(member.alone[key] * growth, time_us) for key in RESOURCES}
                    row["bound"] = member.alone["bound"]
                yield row

    def _search_rows(self) -> Iterator[Row]:
        """One row of lists for each variant, which keeps the record small."""
        for form, search in self._searches.items():
            for name, entry in search.entries.items():
                if len(entry.candidates) > 1:
                    yield {
                        "form": form,
                        "strategy": name,
                        "share": [own.share and round(own.share, 3) for own in entry.candidates],
                        "max_registers": [own.max_registers for own in entry.candidates],
                        "elapsed_ns": [samples[0] for samples in entry.candidates.values()],
                    }


def _ceiling(parts: Sequence[Row], baseline_ns: Sequence[int], speedup: float) -> Row:
    if not all(any(part.get(key) for key in RESOURCES) for part in parts):
        return {}
    ceiling = median(baseline_ns) / 1e3 / max(sum(part[key] for part in parts) for key in RESOURCES)
    bounds = " + ".join(sorted((part["bound"] for part in parts), key=("memory", "compute", "mixed").index))
    return {"bounds": bounds, "ceiling": ceiling, "ceiling_share": speedup / ceiling}
