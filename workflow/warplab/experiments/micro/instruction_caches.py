"""The instruction caches: the time of an instruction against the length of the loop that it is in."""

from warplab.errors import Unresolved, Unsupported
from warplab.experiments.micro import patterns, sharing
from warplab.experiments.micro.audit import Claim
from warplab.experiments.micro.report import Curve
from warplab.experiments.micro.rig import Loop, Rig
from warplab.experiments.micro.sweep import sweep, tell_level
from warplab.inference.levels import Level, Rules

# As instruction_cache.cl lays them out.
_SEGMENT_INSTRUCTIONS, _SEGMENT_FMAS, _SEGMENTS, _MAX_VICTIM_SEGMENTS = 64, 62, 288, 96
_INSTRUCTION_BYTES = 16
_SEGMENT_BYTES = _SEGMENT_INSTRUCTIONS * _INSTRUCTION_BYTES
# In a shorter loop, the jump back shows.
_MIN_SEGMENTS = 6
_TIMED_SEGMENTS = 2048
# Near an edge, the loop's end comes to share a set with its start, which costs a little and is no level.
_RULES = Rules(min_ratio=1.3)
_HIDDEN = ("line", "sector", "ways")


def measure(rig: Rig) -> None:
    curve = Curve("instruction latency", "B")
    quantities = ("latency", "capacity", "bandwidth", *_HIDDEN, *sharing.QUANTITIES)
    with rig.report.about("instruction L1", *quantities, curve=curve):
        rig.need_ptx("machine code of a known length")
        if rig.capability < 70:
            raise Unsupported(f"instructions have {_INSTRUCTION_BYTES} bytes only from compute capability 7.0 on")
        claim = Claim("instruction cache", "fetch", r"fma\.", "FFMA", _SEGMENTS * _SEGMENT_FMAS)
        kernel = rig.build("instruction_cache.cl", "fetch", claims=[claim])

        def loop(nbytes: float, blocks: int = 1, threads: int = 32) -> Loop:
            segments = int(nbytes) // _SEGMENT_BYTES
            per_turn, turns = segments * _SEGMENT_INSTRUCTIONS, _TIMED_SEGMENTS // segments
            return Loop(kernel, (None, 0, 0, 0, segments, 0), per_turn, turns, 2, blocks, threads)

        sizes = patterns.geometric(_MIN_SEGMENTS * _SEGMENT_BYTES, _SEGMENTS * _SEGMENT_BYTES, 6)
        levels = sweep(rig, curve, lambda size: rig.cycles(loop(size)), sizes, _SEGMENT_BYTES, _RULES)
        for number, level in enumerate(levels, start=1):
            name = f"instruction L{number}"
            tell_level(rig.report, name, level, curve, "cycles")
            with rig.report.about(name, *_HIDDEN) as topic:
                # Every SM at once, with one warp for each of its schedulers, all at the same place in the loop.
                busy = rig.cycles(loop((level.first_bytes + level.last_bytes) / 2, rig.info.compute_units, 128))
                topic.rate("bandwidth", busy, "instructions per cycle and warp")
                raise Unresolved("instructions are fetched ahead, and PTX cannot place code at chosen addresses")
            if level.capacity_bytes:
                _tell_sharing(rig, loop(sizes[0]), name, level, levels[number])


def _tell_sharing(rig: Rig, plain: Loop, name: str, level: Level, beyond: Level) -> None:
    curve = Curve(f"{name} sharing", "rival")
    with rig.report.about(name, *sharing.QUANTITIES, curve=curve) as topic:
        segments = min(int(level.first_bytes + level.last_bytes) // 2 // _SEGMENT_BYTES, _MAX_VICTIM_SEGMENTS)

        def loop(seats: sharing.Seats, acts: bool) -> Loop:
            args = ("flags", *seats, segments, int(acts))
            return Loop(plain.kernel, args, segments * _SEGMENT_INSTRUCTIONS, 1, 2)

        sharing.tell_sharers(topic, sharing.Duel(rig, loop, beyond.latency.value - level.latency.value), curve)
