"""The line, sector, associativity and stride families of one cache level, whose capacity is known."""

from dataclasses import dataclass

import numpy as np

from warplab.errors import Unresolved
from warplab.experiments.micro import patterns
from warplab.experiments.micro.chase import Chase
from warplab.experiments.micro.report import Curve, Reading, pooled
from warplab.inference.levels import Level
from warplab.inference.steps import first_after, last_before, step_down, step_up
from warplab.measure.statistics import Estimate

_LINE_STRIDES = patterns.powers_of_two(32, 512)
# Overflows the cache while every line is touched, and fits once only every second line is.
_LINE_SPAN = 1.5
_MIN_MISS_SHARE = 0.2
_LINE_STEP_SHARE = 0.45
# Few nodes land unevenly in the sets, so their places are drawn several times.
_FEW_NODES, _DRAWS = 2048, 3
_SECTOR_DISTANCES = patterns.powers_of_two(patterns.NODE_BYTES, 256)
# Shares of the way from a hit to a miss. A CPU's second load may wait for a line that is still arriving.
_SURELY_A_HIT, _SURELY_A_MISS = 0.25, 0.85
_MAX_WAYS = 32
# Where replacement is not LRU, one line too many makes only some loads miss.
_CONFLICT_SHARE = 0.2
_FAMILY_STRIDES = patterns.powers_of_two(16, 256)
_FAMILY_SPANS = (0.75, 2.25)


@dataclass(frozen=True)
class Cache:
    name: str
    chase: Chase
    level: Level
    beyond: Level

    @property
    def capacity(self) -> float:
        assert self.level.capacity_bytes
        return self.level.capacity_bytes.value

    def latency_at(self, miss_share: float) -> float:
        hit = self.level.latency.value
        return hit + miss_share * (self.beyond.latency.value - hit)

    def _point(self, curve: Curve, x: int, reading: Reading, series: str | None = None) -> float:
        return self.chase.rig.report.point(curve, x, reading, series).value

    def _check_room(self, span: float) -> int:
        if span > self.chase.route.nbytes:
            raise Unresolved(f"needs a working set of {span:.0f} bytes, past the end of the sweep")
        return int(span)

    def line(self, curve: Curve, series: str | None = None) -> Estimate:
        """What one tag covers: with one node to a stride, the longest stride at which a span still overflows."""
        span, rng = self._check_room(_LINE_SPAN * self.capacity), self.chase.rig.rng
        latencies = {}
        for stride in _LINE_STRIDES:
            draws = range(_DRAWS if span // stride < _FEW_NODES and self.chase.rig.has_ptx else 1)
            readings = [self.chase.latency(patterns.scattered(span, stride, patterns.NODE_BYTES, rng)) for _ in draws]
            latencies[stride] = self._point(curve, stride, pooled(readings), series)
        peak = max(latencies, key=latencies.__getitem__)
        if latencies[peak] < self.latency_at(_MIN_MISS_SHARE):
            raise Unresolved(f"{span} bytes hardly miss at any stride")
        hit = self.level.latency.value
        falling = {stride: latency for stride, latency in latencies.items() if stride >= peak}
        return last_before(step_down(falling, hit + _LINE_STEP_SHARE * (latencies[peak] - hit)))

    def sector(self, curve: Curve, line: int) -> Estimate:
        """What one miss fetches: the least distance from a load that missed at which the next load misses too."""
        span = min(4 * self.capacity, (self.beyond.first_bytes + self.beyond.last_bytes) / 2)
        block = 2 * max(line, _SECTOR_DISTANCES[-1])
        nodes = patterns.shuffled(self._check_room(span) // block * block, line, self.chase.rig.rng)
        latencies = {
            distance: self._point(curve, distance, self.chase.latency(patterns.in_pairs(nodes, distance)))
            for distance in _SECTOR_DISTANCES
        }
        hit, miss = self.level.latency.value, max(latencies.values())
        if miss < self.latency_at(_MIN_MISS_SHARE):
            raise Unresolved(f"{span:.0f} bytes hardly miss")
        # Every first load misses.
        second_misses = {distance: (2 * mean - miss - hit) / (miss - hit) for distance, mean in latencies.items()}
        if any(_SURELY_A_HIT < share < _SURELY_A_MISS for share in second_misses.values()):
            raise Unresolved("at some distances the second load neither hits nor misses")
        sector = first_after(step_up(second_misses, _SURELY_A_HIT))
        if sector.value > line and self.chase.rig.info.kind == "CPU":
            raise Unresolved("a prefetcher fetches more than a line")
        return sector

    def ways(self, curve: Curve) -> Estimate:
        """How many nodes of one set stay. Two strides must agree, which a hashed index or a TLB's sets would not."""
        longest = 1 << int(self.capacity).bit_length() - 1
        self._check_room(2 * longest)
        threshold, steps = self.latency_at(_CONFLICT_SHARE), set()
        for stride in (longest // 2, longest):
            latencies: dict[int, float] = {}
            for count in range(1, min(_MAX_WAYS + 2, self.chase.route.nbytes // stride) + 1):
                reading = self.chase.latency(patterns.shuffled(count * stride, stride, self.chase.rig.rng))
                latencies[count] = self._point(curve, count, reading, f"{stride} B apart")
                if min(latencies[count], latencies.get(count - 1, 0)) > threshold:
                    break
            if max(latencies.values()) <= threshold:
                raise Unresolved(f"{len(latencies)} nodes {stride} bytes apart all hit: more ways, or a hashed index")
            steps.add(step_up(latencies, threshold)[0])
        if len(steps) > 1:
            raise Unresolved(f"two strides give {min(steps)} and {max(steps)} ways")
        return Estimate(*[steps.pop()] * 3)

    def stride_families(self, curve: Curve) -> None:
        """Latency against span for nodes in sequence, as Wong et al. drew it."""
        strides, points = (_FAMILY_STRIDES[::2], 7) if self.chase.rig.is_quick else (_FAMILY_STRIDES, 19)
        for stride in strides:
            spans = np.linspace(*_FAMILY_SPANS, points) * self.capacity // stride * stride
            for span in np.unique(spans[(spans > 0) & (spans <= self.chase.route.nbytes)]).astype(int).tolist():
                self._point(curve, span, self.chase.latency(patterns.in_sequence(span, stride)), f"{stride} B")
