"""Searches the fusions of some kernels, as they are and specialized."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from warplab.backends.base import Device, Plan
from warplab.errors import BadInput, Refusal, WarplabError, WrongResult
from warplab.experiments.device_model import DeviceModel
from warplab.experiments.fuse.forms import make_forms
from warplab.experiments.fuse.mix import Candidate
from warplab.experiments.fuse.search import Search
from warplab.experiments.fuse.variants import baselines
from warplab.measure.bench import Bench
from warplab.measure.settings import Settings
from warplab.results.variants import GENERIC
from warplab.workload.model import Array


class FusionContest:
    """Creating one builds every candidate, and then runs the originals, which define the outputs."""

    def __init__(
        self,
        lanes: Plan,
        arrays: Mapping[str, Array],
        device: Device,
        model: DeviceModel,
        settings: Settings,
        *,
        is_quick: bool,
        with_specialized: bool,
        resizable: Sequence[int] = (),
    ) -> None:
        self.device, self.model, self._arrays = device, model, arrays
        # By form: the searches, and why there is none of the specialized kernels.
        self.searches: dict[str, Search] = {}
        self.failures: dict[str, WarplabError] = {}
        for name, form in make_forms(lanes, device, self.failures if with_specialized else None).items():
            with self._unless_it_fails(name):
                free = resizable if name == GENERIC else ()
                self.searches[name] = Search(*form, device, model, is_quick=is_quick, resizable=free)
        self.bench = Bench(device, baselines(lanes, is_quick)["serial"], arrays, settings)

    def run(self) -> None:
        for name, search in list(self.searches.items()):
            with self._unless_it_fails(name):
                search.run(self.bench, self._arrays)

    def best(self, form: str, role: str = "rewritten") -> Candidate:
        search = self.searches[form]
        return search.entries[search.running(role)[0]].best

    @contextmanager
    def _unless_it_fails(self, form: str) -> Iterator[None]:
        try:
            yield
        except (Refusal, BadInput, WrongResult) as error:
            if form == GENERIC:
                raise
            self.searches.pop(form, None)
            self.failures[form] = error
