"""Runs the original kernel, checks other plans against it, and times only those that passed."""

from collections.abc import Mapping

import numpy as np

from warplab.backends.base import Device, Plan
from warplab.errors import Refusal, WrongResult
from warplab.measure.compare import EXACT, default_tolerance, difference, is_informative, typical_size
from warplab.measure.memory import EXPECTED, FLAG, INITIAL, DeviceArrays, check_fits
from warplab.measure.settings import Settings
from warplab.measure.timing import Samples, Timer
from warplab.measure.utilities import Utilities
from warplab.workload.model import Array, Tolerance

# Float atomics differ from run to run; a variant may differ by this multiple of what the original did.
_OWN_NOISE_FACTOR = 8
# Noise past this share of the values is a different result, not rounding.
_MAX_RELATIVE_NOISE = 1e-3
_FIRST_LOOK_ELEMENTS = 1 << 18


class Bench:
    """Creating one makes the inputs, and only then opens the device. It runs `original` twice."""

    def __init__(self, device: Device, original: Plan, arrays: Mapping[str, Array], settings: Settings) -> None:
        check_fits(arrays, device.info)
        launches = [launch for lane in original for launch in lane]
        contents = {name: array.make() for name, array in arrays.items()}
        for launch in launches:
            device.check_limits(launch)
            device.build(launch.kernel)
        self._device = device
        self._utilities = utilities = Utilities(device)
        self.memory = DeviceArrays(device, utilities, launches)
        for name in arrays:
            self.memory.add(name, contents.pop(name))
        self.memory.snapshot(INITIAL, arrays)
        self._timer = Timer(device, utilities, self.memory, settings)
        self._tolerances = {name: array.tolerance for name, array in arrays.items()}
        self._unordered: set[str] = set()
        self._unrepeatable: list[str] = []
        self._compared = [name for name, array in arrays.items() if array.is_compared]
        self._verified = {original}
        self.warnings: list[str] = []

        self._run(original)
        self.written = [name for name in arrays if self.memory.differs_from(INITIAL, name)]
        self.memory.snapshot(EXPECTED, self.written)
        self._needs_restoring = list(self.written)
        self.launch(original)
        for name in self.written:
            if name in self._compared:
                self._allow_for_own_noise(name)
        self._warn_if_vacuous()

    @property
    def can_verify(self) -> bool:
        return not self._unrepeatable

    def tolerance(self, name: str, expected: np.ndarray) -> Tolerance:
        is_float = self.memory.dtype(name).kind in "fc"
        return self._tolerances[name] or (
            default_tolerance(expected, self.memory.read(name, INITIAL)) if is_float else EXACT
        )

    def launch(self, plan: Plan) -> None:
        """One launch from the initial inputs."""
        self._restore()
        if plan not in self._verified:
            # A wrong plan may write anywhere.
            self._needs_restoring = list(self._tolerances)
        self._run(plan)

    def outputs(self, plan: Plan) -> dict[str, np.ndarray]:
        self.launch(plan)
        return {name: self.memory.read(name) for name in self._tolerances}

    def verify(self, plan: Plan) -> None:
        """Raises WrongResult unless `plan` leaves every array, inputs too, as the original does."""
        if not self.can_verify:
            raise Refusal(
                f"the original gives another result each time in '{self._unrepeatable[0]}', so no rewrite of it can be "
                "checked; give that array a `tolerance`, or `compare: false` if it is scratch space"
            )
        self.launch(plan)
        for name in self._compared:
            copy = EXPECTED if name in self.written else INITIAL
            if self.memory.differs_from(copy, name):
                self._compare(name, self.memory.read(name), self.memory.read(name, copy))
        self._verified.add(plan)

    def verify_against(self, plan: Plan, other: Plan) -> None:
        """Like `verify`, with `other` in the original's place. That does not make `plan` fit to be timed."""
        expected = self.outputs(other)
        actual = self.outputs(plan)
        for name in self._compared:
            self._compare(name, actual[name], expected[name])

    def _compare(self, name: str, actual: np.ndarray, expected: np.ndarray) -> None:
        tolerance = self.tolerance(name, expected)
        if name in self._unordered:
            actual, expected = np.sort(actual, axis=None), np.sort(expected, axis=None)
        if found := difference(actual, expected, tolerance):
            raise WrongResult(f"'{name}' is not what the original kernel gives: {found.description}")

    def time(self, plans: Mapping[str, Plan], max_rounds: int | None = None) -> Samples:
        assert self._verified.issuperset(plans.values()), "a plan must be verified before it is timed"
        return self._timer.sample(plans, self._restore, max_rounds)

    def _run(self, plan: Plan) -> None:
        self._device.time(plan, self.memory.buffers, self._utilities.gate(FLAG, 0))

    def _restore(self) -> None:
        self.memory.restore(self._needs_restoring)
        self._needs_restoring = self.written

    def _allow_for_own_noise(self, name: str) -> None:
        if not self.memory.differs_from(EXPECTED, name):
            return
        second, first = self.memory.read(name), self.memory.read(name, EXPECTED)
        noise, tolerance = difference(second, first, EXACT), self.tolerance(name, first)
        if noise is None or (self._tolerances[name] and not difference(second, first, tolerance)):
            return
        if not difference(np.sort(second, axis=None), np.sort(first, axis=None), EXACT):
            self._unordered.add(name)
            self.warnings.append(f"the order of '{name}' changes between runs, so it is compared sorted")
        elif tolerance.rtol and noise.max_error <= _MAX_RELATIVE_NOISE * typical_size(
            first, self.memory.read(name, INITIAL)
        ):
            allowed = _OWN_NOISE_FACTOR * noise.max_error
            self._tolerances[name] = Tolerance(tolerance.rtol, max(tolerance.atol, allowed))
            self.warnings.append(f"'{name}' varies between runs of the original, so it may differ by {allowed:.2g}")
        else:
            self._unrepeatable.append(name)
            self.warnings.append(f"'{name}' differs between runs of the original")

    def _warn_if_vacuous(self) -> None:
        outputs = [name for name in self.written if name in self._compared]
        if not outputs:
            self.warnings.append("the kernel changes no array that is compared, so the comparison proves nothing")
        for name in outputs:
            first_look = self.memory.read(name, EXPECTED, _FIRST_LOOK_ELEMENTS)
            if not (is_informative(first_look) or is_informative(self.memory.read(name, EXPECTED))):
                self.warnings.append(f"'{name}' ends as all zero or NaN, so comparing it proves nothing")
