"""Runs the original kernel, checks other plans against it, and times only those that passed."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from warplab.backends.base import Device, Plan
from warplab.errors import UNREPEATABLE, Refusal, WrongResult
from warplab.measure import compare
from warplab.measure.compare import EXACT, Difference, Tolerances, difference, in_sorted_order, without_padding_lane
from warplab.measure.memory import EXPECTED, FLAG, INITIAL, DeviceArrays, check_fits, needs_files, total_bytes
from warplab.measure.settings import Settings
from warplab.measure.timing import Samples, Timer
from warplab.measure.utilities import Utilities
from warplab.workload.model import Array, Tolerance

Result = TypeVar("Result")

# Float atomics differ from run to run; a variant may differ by this multiple of what the original did.
_OWN_NOISE_FACTOR = 8
# Noise past this share of the values is a different result, not rounding.
_MAX_RELATIVE_NOISE = 1e-3
# More than this is never on the host whole, unless a reference needs it.
_MAX_WHOLE_BYTES = 2 << 30
_POCL_HINT = " (PoCL miscompiles some kernels with barriers; POCL_WORK_GROUP_METHOD=cbs may mend that)"


def fits_on_host(arrays: Mapping[str, Array], device: Device) -> bool:
    return total_bytes(arrays) <= _MAX_WHOLE_BYTES and not needs_files(arrays, device.info)


def held_if_small(arrays: Mapping[str, Array], device: Device) -> dict[str, Array]:
    """Makes them now, which is best done once and before the device is taken."""
    return {name: array.held() for name, array in arrays.items()} if fits_on_host(arrays, device) else dict(arrays)


class Bench:
    """Creating one makes the inputs, if they are small, before it opens the device. It runs `original` twice."""

    def __init__(self, device: Device, original: Plan, arrays: Mapping[str, Array], settings: Settings) -> None:
        check_fits(arrays, device.info)
        launches = [launch for lane in original for launch in lane]
        self._fits_on_host = fits_on_host(arrays, device)
        contents = held_if_small(arrays, device)
        for launch in launches:
            device.check_limits(launch)
            device.build(launch.kernel)
        self._device, self.settings = device, settings
        self._utilities = Utilities(device)
        self.memory = DeviceArrays(device, self._utilities, launches, needs_files(arrays, device.info))
        for name in arrays:
            self.memory.add(name, contents.pop(name))
        self.memory.snapshot(INITIAL, arrays)
        self._timer = Timer(device, self._utilities, self.memory, settings)
        self._names = list(arrays)
        self._compared = [name for name, array in arrays.items() if array.is_compared]
        self._tolerances = {
            name: compare.stated_tolerances(array.dtype, array.tolerance)
            for name, array in arrays.items()
            if array.tolerance
        }
        self._unordered = {name for name, array in arrays.items() if array.is_unordered}
        self._padded = {name for name, array in arrays.items() if array.has_padding_lane}
        self._unrepeatable: list[str] = []
        self._verified = {original}
        self._loaded = {launch.kernel for launch in launches}
        self._needs_restoring: list[str] = []
        self.written: list[str] = []
        self.warnings: list[str] = []

        self.written = self._needs_restoring = self.changed_by(original)
        self.memory.snapshot(EXPECTED, self.written)
        self.launch(original)
        for name in self.written:
            if name in self._compared:
                self._allow_for_own_noise(name)
        self._warn_if_vacuous()

    @property
    def can_verify(self) -> bool:
        return not self._unrepeatable

    def _tolerances_for(self, name: str, expected: Array) -> Tolerances:
        return self._tolerances.get(name) or compare.default_tolerances(expected, self.memory.array(name, INITIAL))

    def launch(self, plan: Plan) -> None:
        """Once, from the initial inputs."""
        self._reset_for_any(plan)
        self._device.time(plan, self.memory.buffers, self._utilities.gate(FLAG, 0))
        self._device.copy_out(plan, self.memory.buffers)

    def changed_by(self, plan: Plan) -> list[str]:
        self.launch(plan)
        return [name for name in self._names if self.memory.differs_from(INITIAL, name)]

    def outputs(self, plan: Plan) -> dict[str, Array]:
        """Good until the next launch."""
        self.launch(plan)
        return {name: self.memory.array(name) for name in self._names}

    def verify(self, plan: Plan) -> None:
        """Raises WrongResult unless `plan` leaves every array, inputs too, as the original does."""
        self._verify_after(plan, self.launch)

    def try_out(self, plan: Plan) -> int:
        """One sample, of the very launch that it verifies."""
        if not self._loaded >= (kernels := {launch.kernel for lane in plan for launch in lane}):
            # A driver that loads a kernel may wait for the device, and so for the gate.
            self._loaded |= kernels
            self.launch(plan)
        return self._verify_after(plan, self._sample_once)

    def sample(self, plan: Plan) -> int:
        assert plan in self._verified, "a plan must be verified before it is timed"
        return self._timer.once(plan, self._reset)

    def sample_launches(self, plan: Plan) -> Sequence[int]:
        """One sample of each launch in the plan's first lane."""
        assert plan in self._verified, "a plan must be verified before it is timed"
        return self._timer.each_launch(plan, self._reset)

    def _sample_once(self, plan: Plan) -> int:
        elapsed_ns = self._timer.once(plan, self._reset_for_any)
        self._device.copy_out(plan, self.memory.buffers)
        return elapsed_ns

    def _verify_after(self, plan: Plan, run: Callable[[Plan], Result]) -> Result:
        if not self.can_verify:
            raise Refusal(
                f"{UNREPEATABLE} in '{self._unrepeatable[0]}', so no rewrite of it can be checked; "
                "give that array a `tolerance`, `compare: unordered`, or `compare: false`"
            )
        result = run(plan)
        for name in self._compared:
            copy = EXPECTED if name in self.written else INITIAL
            if self.memory.differs_from(copy, name):
                self._compare(name, self.memory.array(name, copy))
        self._verified.add(plan)
        # The inputs that were compared are known to be intact.
        self._needs_restoring = [name for name in self._names if name in self.written or name not in self._compared]
        return result

    def verify_against(self, plan: Plan, other: Plan) -> None:
        """Like `verify`, with `other` in the original's place. That does not make `plan` fit to be timed."""
        expected = {name: array.held() for name, array in self.outputs(other).items()}
        self.launch(plan)
        for name in self._compared:
            self._compare(name, expected[name])

    def _compare(self, name: str, expected: Array) -> None:
        if found := self.difference_from(name, expected):
            hint = _POCL_HINT if self._device.info.is_pocl else ""
            raise WrongResult(f"'{name}' is not what the original kernel gives: {found.description}{hint}")

    def difference_from(self, name: str, expected: Array) -> Difference | None:
        """Of the array as the last launch left it."""
        actual, tolerances = self._comparable(name, self.memory.array(name)), self._tolerances_for(name, expected)
        return difference(actual, self._comparable(name, expected), tolerances)

    def _comparable(self, name: str, array: Array) -> Array:
        array = without_padding_lane(array) if name in self._padded else array
        return in_sorted_order(array) if name in self._unordered else array

    def time(self, plans: Mapping[str, Plan], max_rounds: int | None = None, *, by_kernel: bool = False) -> Samples:
        """`by_kernel` gives a series `PLAN: KERNEL` for the launches of each kernel together, and none for a plan."""
        assert self._verified.issuperset(plans.values()), "a plan must be verified before it is timed"
        samples = self._timer.sample(plans, self._reset, max_rounds, by_kernel)
        warning = "the host could not queue every launch ahead of the device, so its latency is in the time"
        if samples.waited_for_host and warning not in self.warnings:
            self.warnings.append(warning)
        return samples

    def _reset(self, plan: Plan) -> None:
        self.memory.restore(self._needs_restoring)
        self._needs_restoring = self.written
        self._device.copy_in(plan, self.memory.buffers)

    def _reset_for_any(self, plan: Plan) -> None:
        self._reset(plan)
        if plan not in self._verified:
            # A wrong plan may write anywhere.
            self._needs_restoring = self._names

    def _allow_for_own_noise(self, name: str) -> None:
        if not self.memory.differs_from(EXPECTED, name):
            return
        second, first = self.memory.array(name), self.memory.array(name, EXPECTED)
        tolerances = self._tolerances_for(name, first)
        second, first = self._comparable(name, second), self._comparable(name, first)
        noise = difference(second, first, EXACT)
        if noise is None or (name in self._tolerances and not difference(second, first, tolerances)):
            return
        sizes = compare.typical_sizes(self.memory.array(name, EXPECTED), self.memory.array(name, INITIAL))
        rounding = {path: Tolerance(0.0, _MAX_RELATIVE_NOISE * size) for path, size in sizes.items()}
        if self._fits_on_host and not difference(in_sorted_order(second), in_sorted_order(first), EXACT):
            self._unordered.add(name)
            self.warnings.append(f"the order of '{name}' changes between runs, so it is compared sorted")
        elif not difference(second, first, rounding):
            allowed = _OWN_NOISE_FACTOR * noise.max_error
            self._tolerances[name] = {
                path: Tolerance(old.rtol, max(old.atol, allowed)) for path, old in tolerances.items()
            }
            self.warnings.append(f"'{name}' varies between runs of the original, so it may differ by {allowed:.2g}")
        else:
            self._unrepeatable.append(name)
            self.warnings.append(f"'{name}' differs between runs of the original")

    def _warn_if_vacuous(self) -> None:
        outputs = [name for name in self.written if name in self._compared]
        if not outputs:
            self.warnings.append("the kernel changes no array that is compared, so the comparison proves nothing")
        for name in outputs:
            if not compare.is_informative(self.memory.array(name, EXPECTED)):
                self.warnings.append(f"'{name}' ends as all zero or NaN, so comparing it proves nothing")
