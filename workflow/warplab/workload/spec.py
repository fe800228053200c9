"""The keys of a workload file, validated but not yet evaluated."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from warplab.workload.validation import Expression, OneOrMore, Section, one_of

PRESETS = ("quick", "paper")
FINDING_KINDS = ("out_of_bounds", "misaligned", "uninitialized", "race", "barrier_divergence", "non_finite", "timeout")

Dimensions = Annotated[OneOrMore[Expression], Field(min_length=1, max_length=3)]
Sweep = dict[str, Annotated[OneOrMore[Expression], Field(min_length=1)]]


class _OptionsByLanguage(Section):
    cuda: OneOrMore[str] = Field(default_factory=list)
    opencl: OneOrMore[str] = Field(default_factory=list)


def _for_both_languages(value: Any) -> Any:
    return {"cuda": value, "opencl": value} if isinstance(value, list | str) else value


CompilerOptions = Annotated[
    _OptionsByLanguage, BeforeValidator(_for_both_languages), Field(default_factory=_OptionsByLanguage)
]


def _word_as(key: str) -> BeforeValidator:
    """Lets a plain word stand for a mapping with only this key."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


class SourceSpec(Section):
    path: str
    git: str | None = Field(None, min_length=1)
    commit: str | None = None
    include_dirs: OneOrMore[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_pin(self) -> Self:
        if (self.git is None) != (self.commit is None):
            raise ValueError("a source from git needs both 'git' and 'commit'")
        return self


class ToleranceSpec(Section):
    rtol: float = Field(0.0, ge=0)
    atol: float = Field(0.0, ge=0)


class ViewSpec(Section):
    of: str
    offset: Expression = 0


class SamplerSpec(Section):
    filter: Annotated[str, one_of("nearest", "linear")] = "nearest"
    address: Annotated[str, one_of("edge", "border", "repeat", "mirror")] = "edge"
    normalized_coords: bool = False

    @model_validator(mode="after")
    def _check_address(self) -> Self:
        if self.address in ("repeat", "mirror") and not self.normalized_coords:
            raise ValueError(f"'address: {self.address}' needs 'normalized_coords: true'")
        return self


class ImageSpec(SamplerSpec):
    normalized_values: bool = False
    write: bool = False
    over_buffer: bool = False


_ARRAY_KEYS = {"dtype", "shape", "tolerance", "compare", "shared", "image"}
# The key that tells an argument's form, and the keys that may stand with it.
_ARGUMENT_FORMS = {
    "use": set(),
    "local_bytes": set(),
    "sampler": set(),
    "view": set(),
    "value": {"dtype"},
    "file": {*_ARRAY_KEYS, "key", "by_value"},
    "fill": {*_ARRAY_KEYS, "range", "by_value"},
}
_TrueAsDefaults = BeforeValidator(lambda value: {} if value is True else value)


class ArgumentSpec(Section):
    name: str = Field(min_length=1)
    dtype: str | None = None
    shape: OneOrMore[Expression] | None = None
    fill: Expression | None = None
    range: Annotated[OneOrMore[Expression], Field(min_length=2, max_length=2)] | None = None
    file: str | None = None
    key: str | None = None
    tolerance: ToleranceSpec | None = None
    compare: Annotated[str, one_of("true", "false", "unordered")] = "true"
    shared: str | None = None
    by_value: bool = False
    image: Annotated[ImageSpec | None, _TrueAsDefaults] = None
    value: Any = None
    view: ViewSpec | None = None
    local_bytes: Expression | None = None
    sampler: Annotated[SamplerSpec | None, _TrueAsDefaults] = None
    # The name of one of `arrays`; a plain word in a list of arguments means this.
    use: str | None = None

    @property
    def has_contents(self) -> bool:
        return self.fill is not None or self.file is not None

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        # `value: null` is a null pointer; any other empty key counts as absent.
        given = {key for key in self.model_fields_set - {"name"} if key == "value" or getattr(self, key) is not None}
        form = next((key for key in _ARGUMENT_FORMS if key in given), None)
        if form is None:
            raise ValueError(f"'{self.name}' needs one of the keys {', '.join(reversed(_ARGUMENT_FORMS))}")
        if extra := given - {form} - _ARGUMENT_FORMS[form]:
            raise ValueError(f"'{self.name}' has '{form}', so it cannot have '{min(extra)}'")
        if self.value is not None and self.dtype is None:
            raise ValueError(f"'{self.name}' has a value, so it needs a 'dtype'")
        if form == "fill" and self.fill != "generated" and (missing := {"dtype", "shape"} - given):
            raise ValueError(f"'{self.name}' is an array, so it needs a '{min(missing)}'")
        if self.range is not None and str(self.fill).lower() != "random":
            raise ValueError(f"'{self.name}' has a range, so it needs 'fill: random'")
        return self


_Arguments = list[
    Annotated[
        ArgumentSpec, BeforeValidator(lambda word: {"name": word, "use": word} if isinstance(word, str) else word)
    ]
]


class LaunchSpec(Section):
    """One launch, or with `for` a loop over several. What it leaves out, it takes from the level above."""

    kernel: str | None = None
    grid: Dimensions | None = None
    global_size: Dimensions | None = Field(None, alias="global")
    block: Dimensions | None = None
    args: _Arguments | None = None
    loop: dict[str, Dimensions] | None = Field(None, alias="for", min_length=1, max_length=1)
    launches: list["LaunchSpec"] | None = Field(None, min_length=1)

    @model_validator(mode="after")
    def _check_launch(self) -> Self:
        if self.grid is not None and self.global_size is not None:
            raise ValueError("give either 'grid' (in blocks) or 'global' (in threads)")
        names = [argument.name for argument in self.args or [] if argument.use is None]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"args: two arguments are named '{repeated[0]}'")
        return self

    def over(self, outer: "LaunchSpec") -> dict[str, Any]:
        """The keys of a launch, each from here if it is given here."""
        sizes = self if self.grid is not None or self.global_size is not None else outer
        keys = {
            key: getattr(self if getattr(self, key) is not None else outer, key) for key in ("kernel", "block", "args")
        }
        return {**keys, "grid": sizes.grid, "global_size": sizes.global_size}


class Suppression(Section):
    """It covers the findings of `check` that agree with every key that is given."""

    kind: Annotated[str, one_of(*FINDING_KINDS)]
    reason: str = Field(pattern=r"\S")
    file: str | None = None
    line: int | None = Field(None, ge=1)
    argument: str | None = None


class LanguageSpec(LaunchSpec):
    """The keys that may differ between CUDA and OpenCL."""

    source: OneOrMore[Annotated[SourceSpec, _word_as("path")]] = Field(default_factory=list)
    prelude: OneOrMore[str] = Field(default_factory=list)
    defines: dict[str, Expression | None] = Field(default_factory=dict)
    include_dirs: OneOrMore[str] = Field(default_factory=list)
    options: CompilerOptions
    params: dict[str, Expression] = Field(default_factory=dict)
    cpu_params: dict[str, Expression] = Field(default_factory=dict)
    sweep: Sweep = Field(default_factory=dict)
    structs: dict[str, dict[str, Any] | None] = Field(default_factory=dict)
    arrays: list[ArgumentSpec] = Field(default_factory=list)
    symbols: list[ArgumentSpec] = Field(default_factory=list)
    generator: str | None = None
    reference: str | None = None
    size_param: str | None = None
    block_may_change: bool | None = None
    suppress: list[Suppression] = Field(default_factory=list)


class WorkloadSpec(LanguageSpec):
    name: str | None = None
    presets: OneOrMore[Annotated[str, one_of(*PRESETS)]] = Field(default_factory=lambda: list(PRESETS))
    cuda: LanguageSpec | None = None
    opencl: LanguageSpec | None = None
