"""Stands in for a kernel, learns which of its arguments are stable, and sends each call to the right variant."""

from collections.abc import Iterable, Sequence
from typing import Any

from warplab.backends.live import LiveKernel, RawCall
from warplab.backends.standin import StandIn, api_of
from warplab.errors import BadInput
from warplab.launcher.candidate import Candidate, Shared
from warplab.launcher.dormant import DORMANT_S, Dormant
from warplab.launcher.keys import GRID, VALUE_TYPES, KeyReader, bits_of, key_reader

# An argument may take this many values, such as the two colours of a sweep, and still count as stable.
_MAX_STABLE_VALUES = 4
_MAX_WATCHED = 64

Arguments = Iterable[str | int] | str | int
_Lookup = tuple[KeyReader, dict[Any, Candidate]]


def make_launcher(dormant: Dormant, bind: Arguments, unbound: Arguments, always: bool) -> "Launcher":
    kernel, source = dormant._kernel, dormant._source
    if api_of(kernel, "specialize") == "cuda":
        from warplab.backends.cuda_live import CudaKernel

        return CudaLauncher(CudaKernel(kernel, source), dormant, bind, unbound, always)
    from warplab.backends.opencl_live import OpenCLKernel

    return OpenCLLauncher(OpenCLKernel(kernel, source), dormant, bind, unbound, always)


class _Form:
    """The calls whose arguments have the same Python types."""

    def __init__(self, live: LiveKernel, types: Sequence[type], forbidden: set[int]) -> None:
        self._live, self._types = live, types
        self._conversions = live.conversions(types)
        self.values = [index for index, kind in enumerate(types) if issubclass(kind, VALUE_TYPES)]
        self.seen: dict[int, set[Any]] = {index: set() for index in [GRID, *self.values]}
        self.unbound = dict.fromkeys(forbidden, "listed in `unbound`")
        # One attribute, so that no thread looks a new key up among old ones.
        self.lookup: _Lookup = (key_reader(live, types, self._conversions, self.unbound), {})

    def unbind(self, reasons: dict[int, str]) -> list[Candidate]:
        """Returns the candidates so far, which no call will find again."""
        earlier = self.lookup[1]
        retired = list(earlier.values())
        earlier.clear()
        self.unbound = self.unbound | reasons
        self.lookup = (key_reader(self._live, self._types, self._conversions, self.unbound), {})
        return retired


class Launcher(StandIn):
    def __init__(self, live: LiveKernel, dormant: Dormant, bind: Arguments, unbound: Arguments, always: bool) -> None:
        self._kernel, self._live = live.kernel, live
        self._forced, self._forbidden = self._positions("bind", bind), self._positions("unbound", unbound)
        if both := self._forced & self._forbidden:
            raise BadInput(f"argument {min(both)} of {live.name} is in both `bind` and `unbound`")
        self._shared = Shared(live, always, dormant._wrapped_at, dormant._folder)
        self._forms: dict[tuple[type, ...], _Form] = {}
        # That of the last call's form.
        self._lookup: _Lookup = (lambda *_: (None, ()), {})
        self._early = Candidate(self._shared, {}, {})
        self._early.settle("generic", f"the launches of the first {DORMANT_S} s are only passed on")
        self._early.launches = dormant._launches[0]
        self._candidates: list[Candidate] = []
        self._surplus = Candidate(self._shared, {}, {})
        self._surplus.settle("generic", f"more than {_MAX_WATCHED} kinds of launch were seen")
        self._unreadable = Candidate(self._shared, {}, {})
        self._unreadable.settle("generic", "the sizes are not plain numbers")
        self._lock = dormant._lock

    def explain(self) -> list[dict[str, Any]]:
        """What became of each kind of launch, and why."""
        with self._lock:
            candidates = [self._early, *self._candidates, self._surplus, self._unreadable]
            return [candidate.explain() for candidate in candidates if candidate.launches]

    def _positions(self, key: str, arguments: Arguments) -> set[int]:
        positions = set()
        for argument in (
            arguments if isinstance(arguments, Iterable) and not isinstance(arguments, str) else [arguments]
        ):
            if isinstance(argument, int) and argument >= 0:
                positions.add(argument)
            elif argument in (names := self._live.parameter_names()):
                positions.add(names.index(argument))
            else:
                known = f"it has {', '.join(names)}" if names else "its names cannot be read, so give a position"
                raise BadInput(f"{key}: {self._live.name} has no parameter {argument!r}; {known}")
        return positions

    def _find(self, call: RawCall) -> tuple[Candidate, Sequence[Any]]:
        """For a call that is new, or of another form than the last one. Its arguments come back converted."""
        types = tuple(map(type, call.args))
        form = self._forms.get(types) or self._new_form(types)
        read, candidates = self._lookup = form.lookup
        key, args = read(*call)
        return candidates.get(key) or self._meet(form, call, args), args

    def _new_form(self, types: tuple[type, ...]) -> _Form:
        for key, positions in (("bind", self._forced), ("unbound", self._forbidden)):
            for index in positions:
                if index >= len(types) or not issubclass(types[index], VALUE_TYPES):
                    raise BadInput(f"{key}: argument {index} of {self._live.name} is not a value in this call")
        return self._forms.setdefault(types, _Form(self._live, types, self._forbidden))

    def _meet(self, form: _Form, call: RawCall, args: Sequence[Any]) -> Candidate:
        if len(form.lookup[1]) >= _MAX_WATCHED:
            return self._surplus
        with self._lock:
            limit = 1 if self._shared.always else _MAX_STABLE_VALUES
            changing = {}
            for index in form.seen.keys() - form.unbound.keys() - self._forced:
                form.seen[index].add(tuple(call.grid) if index == GRID else bits_of(args[index]))
                if len(form.seen[index]) > limit:
                    changing[index] = f"it took {limit + 1} values"
            if changing:
                retired = form.unbind(changing)
                self._candidates = [old for old in self._candidates if old not in retired or old.retire()]
            read, candidates = self._lookup = form.lookup
            key, _ = read(*call)
            if key not in candidates:
                bound = {index: args[index] for index in form.values if index not in form.unbound}
                candidates[key] = Candidate(self._shared, bound, form.unbound)
                self._candidates.append(candidates[key])
            return candidates[key]


# Both calls are written out, as each further function call costs a share of the 3 us that a launch may add.


class CudaLauncher(Launcher):
    def __call__(self, grid: Any, block: Any, args: Sequence[Any], **options: Any) -> None:
        read, candidates = self._lookup
        key, converted = read(None, grid, block, args, options)
        candidate = candidates.get(key)
        if candidate is None:
            candidate, converted = self._find(RawCall(None, grid, block, args, options))
        candidate.launches += 1
        if candidate.launches >= candidate.next_look:
            with self._lock:
                return candidate.look(RawCall(None, grid, block, converted, options))
        return candidate.kernel(grid, block, converted, **options)


class OpenCLLauncher(Launcher):
    def __call__(self, queue: Any, global_size: Any, local_size: Any, *args: Any, **options: Any) -> Any:
        read, candidates = self._lookup
        try:
            # PyOpenCL takes any iterable, such as an array or one that can be read only once.
            global_size = tuple(global_size)
            if local_size is not None:
                local_size = tuple(local_size)
            candidate = candidates.get(read(queue, global_size, local_size, args, options)[0])
            if candidate is None:
                candidate, _ = self._find(RawCall(queue, global_size, local_size, args, options))
        except (TypeError, ZeroDivisionError):
            # These sizes make no key. Whether they make a launch is for PyOpenCL to say.
            candidate = self._unreadable
        # An OpenCL kernel holds its arguments between setting them and the launch.
        with self._lock:
            candidate.launches += 1
            try:
                if candidate.launches >= candidate.next_look:
                    return candidate.look(RawCall(queue, global_size, local_size, args, options))
                return candidate.kernel(queue, global_size, local_size, *args, **options)
            except self._live.launch_errors:
                # Nothing was queued. The user's kernel may have been told to convert numbers in a way of its own.
                if candidate.kernel is self._kernel:
                    raise
            return self._kernel(queue, global_size, local_size, *args, **options)
