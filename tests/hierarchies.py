"""Latency curves of made-up memory hierarchies, whose true levels are known."""

from dataclasses import dataclass

import numpy as np

# The share of accesses that miss a cache, by working set over capacity; and the octaves that the ramp takes.
RAMPS = {
    "step": (lambda fill: (fill > 1).astype(float), 0.0),
    "lru": (lambda fill: np.clip((fill - 1) / 0.25, 0, 1), 0.33),
    "slow": (lambda fill: np.clip(fill - 1, 0, 1), 1.0),
    "random": (lambda fill: np.clip(1 - 1 / fill, 0, 1), 2.0),
}


@dataclass
class Hierarchy:
    capacities: list
    latencies: list
    ramps: list

    def latency(self, sizes):
        steps = zip(self.capacities, np.diff(self.latencies), self.ramps, strict=True)
        sizes = np.asarray(sizes, float)
        return sum((step * RAMPS[ramp][0](sizes / size) for size, step, ramp in steps), self.latencies[0] + 0 * sizes)

    def measure(self, sizes, rng, noise=0.0, outliers=0.0):
        disturbed = np.where(rng.random(len(sizes)) < outliers, rng.uniform(1.3, 4, len(sizes)), 1)
        return self.latency(sizes) * np.exp(rng.normal(0, noise, len(sizes))) * disturbed

    def sizes(self, per_octave):
        return sweep(self.capacities[0] / 8, self.capacities[-1] * 32, per_octave) * 1.013


def sweep(first, last, per_octave):
    return 2 ** np.arange(np.floor(np.log2(first)), np.log2(last) + 1e-9, 1 / per_octave)


def random_hierarchy(rng, ramps=tuple(RAMPS)):
    """Two to five levels, each 1.4 to 6 times slower than the last, on plateaus of one to five octaves."""
    chosen = [str(ramp) for ramp in rng.choice(ramps, rng.integers(1, 5))]
    octaves = np.cumsum([rng.uniform(11, 17), *(RAMPS[ramp][1] + rng.uniform(1, 5) for ramp in chosen[:-1])])
    steps = np.exp(rng.uniform(np.log(1.4), np.log(6), len(chosen)))
    return Hierarchy(list(2**octaves), list(np.cumprod([rng.uniform(1, 130), *steps])), chosen)
