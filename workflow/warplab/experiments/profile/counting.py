"""Counts every kernel of a workload, in runs whose outputs are checked against the original's."""

from collections.abc import Mapping

from warplab.backends.base import Device, Kernel, Launch, by_kernel, in_order
from warplab.errors import Refusal, Unsupported
from warplab.experiments.prepare import Launches
from warplab.instrument.accesses.footprint import Footprint
from warplab.instrument.tally.base import Tallier, Tally
from warplab.measure.bench import Bench
from warplab.measure.child import note_stage
from warplab.workload.model import Array


class Counting:
    """Creating one instruments the kernels. One that cannot be counted runs as it is, and has a reason."""

    def __init__(self, launches: Launches, arrays: Mapping[str, Array], device: Device) -> None:
        self._launches = launches
        self._talliers: dict[Kernel, Tallier] = {}
        self.reasons: dict[Kernel, str] = {}
        for number, (kernel, own) in enumerate(by_kernel(launches).items()):
            try:
                tallier = _tallier_for(device)(own, device, Footprint(arrays), f"\0profile {number} ")
                device.build_ahead(in_order(*tallier.instrumented()))
                self._talliers[kernel] = tallier
            except (Refusal, Unsupported) as error:
                self.reasons[kernel] = str(error)

    def run(self, bench: Bench) -> dict[Kernel, Tally]:
        note_stage("with counters, though not without")
        for tallier in self._talliers.values():
            tallier.allocate(bench)
        try:
            for number in range(max((tallier.passes for tallier in self._talliers.values()), default=0)):
                bench.verify(in_order(*(new for old in self._launches for new in self._counted(bench, number, old))))
        except Refusal as error:
            self.reasons |= dict.fromkeys(self._talliers, str(error))
            return {}
        return {kernel: tallier.read(bench) for kernel, tallier in self._talliers.items()}

    def _counted(self, bench: Bench, number: int, launch: Launch) -> list[Launch]:
        tallier = self._talliers.get(launch.kernel)
        return tallier.launches(bench, number, launch) if tallier else [launch]


def _tallier_for(device: Device) -> type[Tallier]:
    # Imported here: libclang is slow to load, and PTX never needs it.
    if device.info.runs_ptx:
        from warplab.instrument.tally.ptx import PtxTallier

        return PtxTallier
    from warplab.instrument.tally.source import SourceTallier

    return SourceTallier
