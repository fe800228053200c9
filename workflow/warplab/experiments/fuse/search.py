"""Finds each variant's fastest candidate: makes and builds them all, verifies and times each, and the best again."""

import os
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from statistics import median

import numpy as np

from warplab.backends.base import Device, Kernel, Launch, Plan, in_order
from warplab.backends.machine_code import CodeSize
from warplab.errors import BadInput, Refusal, WarplabError, WrongResult
from warplab.experiments.device_model import DeviceModel
from warplab.experiments.fuse.mix import Candidate, Mix
from warplab.experiments.fuse.pacing import Paces, find_paces
from warplab.experiments.fuse.seating import STATE, Pace, state_words
from warplab.experiments.fuse.variants import QUICK_VARIANTS, SEQUENCE_VARIANTS, VARIANTS, baselines
from warplab.experiments.prepare import raise_own_errors
from warplab.measure.bench import Bench
from warplab.measure.child import note_stage
from warplab.workload.model import Array

# Each is a program of its own to compile.
_MAX_FUSED_STEPS = 64
# After one sample of every candidate, each variant's best few get more.
_FINALISTS, _FINAL_ROUNDS = 2, 3


@dataclass
class Entry:
    """One variant in a search."""

    role: str
    # With their samples in nanoseconds.
    candidates: dict[Candidate, list[int]] = field(default_factory=dict)
    # Why it has no candidate, or that one gave a wrong result.
    error: WarplabError | None = None

    @property
    def best(self) -> Candidate:
        """A single sample may be luck."""
        most = max(map(len, self.candidates.values()))
        finalists = [candidate for candidate, samples in self.candidates.items() if len(samples) == most]
        return min(finalists, key=lambda candidate: median(self.candidates[candidate]))

    @property
    def best_ns(self) -> float:
        return median(self.candidates[self.best])


class Search:
    """Creating one does the host's work, which on NVIDIA's devices needs no lock. `run` does the rest.

    `lanes` are the launches of each workload, and `editable` the same in the form that the editors are to get.
    """

    def __init__(
        self,
        lanes: Plan,
        editable: Plan,
        device: Device,
        model: DeviceModel,
        *,
        is_quick: bool = False,
        resizable: Sequence[int] = (),
    ) -> None:
        started = time.perf_counter()
        self._device, self._model, self.editable = device, model, editable
        self._mix = Mix([lane[0] for lane in editable], device, model, resizable)
        self._is_sequence = any(len(lane) > 1 for lane in lanes)
        self._builds: dict[Kernel, Future[None]] = {}
        self.paces = [Paces(Pace(), Pace())] * len(lanes)
        self.entries = {
            name: Entry("baseline", {Candidate(plan): []}) for name, plan in baselines(lanes, is_quick).items()
        }
        names = [name for name in VARIANTS if name in QUICK_VARIANTS or not is_quick]
        self._pool = ThreadPoolExecutor(os.cpu_count())
        with self._pool:
            self._start_builds(editable)
            for name in names:
                if name in SEQUENCE_VARIANTS or not self._is_sequence:
                    self.entries[name] = Entry(VARIANTS[name].role)
                    if VARIANTS[name].pace != "prefetching":
                        self._nominate(name)
        self._prune()
        if not self.running("rewritten"):
            raise_own_errors(baselines(lanes, True)["serial"][0], device)
            raise self._failure()
        self.seconds = time.perf_counter() - started

    def running(self, role: str) -> list[str]:
        """The variants of this role that have a candidate, fastest first once they have been timed."""
        entries = {name: own for name, own in self.entries.items() if own.role == role and own.candidates}
        is_timed = all(any(entry.candidates.values()) for entry in entries.values())
        return sorted(entries, key=lambda name: entries[name].best_ns) if is_timed else list(entries)

    def run(self, bench: Bench, arrays: Mapping[str, Array]) -> None:
        started = time.perf_counter()
        self._clear_state(bench)
        if self.entries.get("persistent alone", Entry("")).candidates:
            self._pace(bench, arrays)
        self.entries = {name: entry for name, entry in self.entries.items() if entry.candidates or entry.error}
        for name, entry in self.entries.items():
            note_stage(f"the variant '{name}', though not the original")
            for candidate in list(entry.candidates):
                self._try(entry, candidate, bench)
            self._refine(name, bench)
        if not self.running("rewritten"):
            raise self._failure()
        note_stage("while timing")
        finalists = [
            (samples, candidate.plan)
            for entry in self.entries.values()
            for candidate, samples in sorted(entry.candidates.items(), key=lambda item: item[1])[:_FINALISTS]
        ]
        for samples, plan in finalists * _FINAL_ROUNDS:
            samples.append(bench.sample(plan))
        self.seconds += time.perf_counter() - started

    def resident_threads(self, candidate: Candidate, size: CodeSize) -> int:
        """On a compute unit, of a candidate that is one launch."""
        launch = candidate.plan[0][0]
        threads, shared_bytes = launch.geometry.block_threads, launch.local_bytes + size.static_shared_bytes
        blocks = self._model.resident_blocks(threads, size.registers, shared_bytes, candidate.barriers)
        return min(blocks, -(-launch.geometry.blocks // self._model.info.compute_units)) * threads

    def _failure(self) -> WarplabError:
        """That of the most general strategy."""
        error = self.entries["interleaved"].error
        assert error is not None
        return error

    def _nominate(self, name: str) -> None:
        entry, variant = self.entries[name], VARIANTS[name]
        try:
            if self._is_sequence:
                candidates = [self._in_step(name)]
            else:
                candidates = variant.strategy(self._mix.with_paces(self._paces_of(variant.pace)))
        except (Refusal, BadInput) as error:
            entry.error = error
            return
        entry.candidates = {candidate: [] for candidate in candidates}
        for candidate in candidates:
            self._start_builds(candidate.plan)

    def _in_step(self, name: str) -> Candidate:
        """The first launches of all workloads become one, then the second ones; what is left runs alone."""
        steps = [tuple(filter(None, step)) for step in zip_longest(*self.editable)]
        distinct = {step for step in steps if len(step) > 1}
        if len(distinct) > _MAX_FUSED_STEPS:
            raise Refusal(
                f"launches: these sequences need {len(distinct)} fused kernels, past the limit of {_MAX_FUSED_STEPS}"
            )
        strategy = VARIANTS[name].strategy
        fused = {step: strategy(Mix(step, self._device, self._model))[0].plan[0][0] for step in distinct}
        return Candidate(in_order(*(fused.get(step, step[0]) for step in steps)))

    def _start_builds(self, plan: Plan) -> None:
        for kernel in {launch.kernel for lane in plan for launch in lane} - self._builds.keys():
            self._builds[kernel] = self._pool.submit(self._device.assemble, kernel)

    def _prune(self) -> None:
        """Drops what did not build, and what has come out too large to launch."""
        for entry in (own for own in self.entries.values() if own.role != "baseline" and own.candidates):
            errors = {candidate: self._obstacle(candidate) for candidate in entry.candidates}
            entry.candidates = {candidate: [] for candidate, error in errors.items() if error is None}
            entry.error = None if entry.candidates else next(iter(errors.values()))

    def _obstacle(self, candidate: Candidate) -> WarplabError | None:
        launches: list[Launch] = [launch for lane in candidate.plan for launch in lane]
        for launch in launches:
            try:
                self._builds[launch.kernel].result()
                self._device.check_limits(launch)
            except (Refusal, BadInput) as error:
                return error
            size = self._device.code_size(launch.kernel) if launch.kernel.is_ptx else None
            if size and not self._model.resident_blocks(launch.geometry.block_threads, size.registers):
                return Refusal(f"{launch.geometry.block_threads} threads of {size.registers} registers do not fit")
            if candidate.moves_registers and (size is None or size.registers != candidate.max_registers):
                return Refusal("the assembler does not give the kernel the registers that its warps would share out")
        return None

    def _pace(self, bench: Bench, arrays: Mapping[str, Array]) -> None:
        """Paces are arguments, so the candidates are made again from the kernels that were built."""
        note_stage("a kernel made persistent, though not the original")
        try:
            self.paces = [find_paces(self._mix, index, bench, arrays) for index in range(len(self.paces))]
        except (Refusal, BadInput, WrongResult):
            # Each variant that fails for the same cause will say so.
            self._clear_state(bench)
        gains = any(pace.prefetches for own in self.paces for pace in own.others)
        for name in self.entries:
            if name in VARIANTS and (VARIANTS[name].pace == "plain" or (VARIANTS[name].pace and gains)):
                self._nominate(name)
        self._prune()

    def _refine(self, name: str, bench: Bench) -> None:
        """Tries the best candidate with other paces, one part at a time."""
        entry, kind = self.entries[name], VARIANTS[name].pace if name in VARIANTS else None
        for index, own in enumerate(self.paces if kind else ()):
            for pace in (other for other in own.others if kind == "prefetching" or not other.prefetches):
                if entry.candidates and (best := entry.best).in_mix:
                    paces = (*best.paces[:index], pace, *best.paces[index + 1 :])
                    candidate = replace(best, plan=best.in_mix(self._mix.with_paces(paces)), paces=paces)
                    if not entry.candidates.setdefault(candidate, []):
                        self._try(entry, candidate, bench)

    def _paces_of(self, kind: str | None) -> list[Pace]:
        return [own.prefetching if kind == "prefetching" else own.plain for own in self.paces]

    def _clear_state(self, bench: Bench) -> None:
        bench.memory.add_zeroed(STATE, np.dtype(np.uint32), (state_words(len(self.paces)),))

    def _try(self, entry: Entry, candidate: Candidate, bench: Bench) -> None:
        if candidate not in entry.candidates:
            return
        try:
            entry.candidates[candidate].append(bench.try_out(candidate.plan))
        except WrongResult as error:
            if entry.role == "baseline":
                raise
            # The strategy does not suit these kernels, and its other candidates may be right only by luck.
            entry.candidates, entry.error = {}, error
            self._clear_state(bench)
        except (Refusal, BadInput) as error:
            if entry.role == "baseline":
                raise
            del entry.candidates[candidate]
            entry.error = None if entry.candidates else error
