"""Runs every fusion strategy on small workloads, against outputs that the test worked out itself."""

import random

import numpy as np
from support import BRIEF, load
from warplab.backends.base import in_order
from warplab.backends.discovery import open_device
from warplab.errors import Refusal
from warplab.experiments.device_model import DeviceModel
from warplab.experiments.fuse.forms import make_forms
from warplab.experiments.fuse.mix import Mix
from warplab.experiments.fuse.seating import STATE, Pace, state_words
from warplab.experiments.fuse.variants import VARIANTS
from warplab.measure.bench import Bench


def thorough(info):
    """The preset with every variant, where builds are cheap."""
    return "quick" if info.kind == "CPU" else "paper"


class Fusion:
    """Arrays are named by their workload's place and their own name: `0out`."""

    def __init__(self, info, paths, device=None, as_source=False):
        self.device, self.arrays, self.originals, resizable = device or open_device(info), {}, [], []
        for index, path in enumerate(paths):
            _, workload, launch = load(info, path, self.device)
            self.originals.append(launch.with_buffers({name: f"{index}{name}" for name in workload.arrays}))
            self.arrays |= {f"{index}{name}": array for name, array in workload.arrays.items()}
            resizable += [index] * workload.block_may_change
        form = make_forms(tuple((launch,) for launch in self.originals), self.device)["generic"]
        launches = self.originals if as_source else [lane[0] for lane in form.editable]
        self.mix = Mix(launches, self.device, DeviceModel.of(info), resizable)

    def candidates(self, variant):
        return VARIANTS[variant].strategy(self.mix)

    def bench(self):
        bench = Bench(self.device, in_order(*self.originals), self.arrays, BRIEF)
        bench.memory.add_zeroed(STATE, np.dtype(np.uint32), (state_words(len(self.originals)),))
        return bench

    def check(self, expected, seed=0, most=3, variants=VARIANTS):
        """Of each variant, up to `most` candidates, twice each. Returns the refusals by variant."""
        rng, refusals, bench = random.Random(seed), {}, self.bench()
        for name in variants:
            prefetches = VARIANTS[name].pace == "prefetching"
            if prefetches and not self.mix.registers:
                continue
            streams = tuple((buffer, array.nbytes) for buffer, array in self.arrays.items())[:3] * prefetches
            self.mix.paces = [Pace(rng.choice([1, 3, 16]), streams, prefetches) for _ in self.originals]
            try:
                candidates = self.candidates(name)
            except Refusal as error:
                refusals[name] = str(error)
                continue
            for candidate in rng.sample(candidates, min(most, len(candidates))):
                self.device.build_ahead(candidate.plan)
                if self._fits(candidate):
                    # The second launch finds the counters as the first left them.
                    for _ in range(2):
                        outputs = bench.outputs(candidate.plan)
                        for array, values in expected.items():
                            np.testing.assert_array_equal(outputs[array].make(), values, f"{name}: {candidate.setting}")
        return refusals

    def _fits(self, candidate):
        launch = candidate.plan[0][0]
        size = self.device.code_size(launch.kernel)
        assert not candidate.moves_registers or size.registers == candidate.max_registers
        return size is None or self.mix.model.resident_blocks(launch.geometry.block_threads, size.registers)
