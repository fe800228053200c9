"""The keys of a workload file, validated but not yet evaluated."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from warplab.errors import BadInput
from warplab.workload.model import Language
from warplab.workload.textfile import read_yaml
from warplab.workload.validation import Expression, OneOrMore, Section, one_of, suggestion, validate

PRESETS = ("quick", "paper")
LANGUAGE_OF_SUFFIX: dict[str, Language] = {".cu": "cuda", ".ptx": "cuda", ".cl": "opencl"}

Dimensions = Annotated[OneOrMore[Expression], Field(min_length=1, max_length=3)]


class _OptionsByLanguage(Section):
    cuda: OneOrMore[str] = Field(default_factory=list)
    opencl: OneOrMore[str] = Field(default_factory=list)


def _for_both_languages(value: Any) -> Any:
    return {"cuda": value, "opencl": value} if isinstance(value, list | str) else value


CompilerOptions = Annotated[
    _OptionsByLanguage, BeforeValidator(_for_both_languages), Field(default_factory=_OptionsByLanguage)
]


class ToleranceSpec(Section):
    rtol: float = Field(0.0, ge=0)
    atol: float = Field(0.0, ge=0)


class ViewSpec(Section):
    of: str
    offset: Expression = 0


# The key that tells an argument's form, and the keys that may stand with it.
_ARGUMENT_FORMS = {
    "local_bytes": set(),
    "view": set(),
    "value": {"dtype"},
    "file": {"dtype", "shape", "tolerance", "compare"},
    "fill": {"dtype", "shape", "range", "tolerance", "compare"},
}


class ArgumentSpec(Section):
    name: str = Field(min_length=1)
    dtype: str | None = None
    shape: OneOrMore[Expression] | None = None
    fill: Expression | None = None
    range: Annotated[OneOrMore[Expression], Field(min_length=2, max_length=2)] | None = None
    tolerance: ToleranceSpec | None = None
    compare: bool = True
    file: str | None = None
    value: Expression | None = None
    view: ViewSpec | None = None
    local_bytes: Expression | None = None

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


class WorkloadSpec(Section):
    name: str | None = None
    source: Annotated[OneOrMore[str], Field(min_length=1)]
    kernel: str
    presets: OneOrMore[Annotated[str, one_of(*PRESETS)]] = Field(default_factory=lambda: list(PRESETS))
    defines: dict[str, Expression | None] = Field(default_factory=dict)
    include_dirs: OneOrMore[str] = Field(default_factory=list)
    options: CompilerOptions
    params: dict[str, Expression] = Field(default_factory=dict)
    cpu_params: dict[str, Expression] = Field(default_factory=dict)
    generator: str | None = None
    reference: str | None = None
    grid: Dimensions | None = None
    global_size: Dimensions | None = Field(None, alias="global")
    block: Dimensions
    args: list[ArgumentSpec] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_launch(self) -> Self:
        if (self.grid is None) == (self.global_size is None):
            raise ValueError("give either 'grid' (in blocks) or 'global' (in threads)")
        names = [argument.name for argument in self.args]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"args: two arguments are named '{repeated[0]}'")
        return self


class WorkloadFile:
    """A workload file and the files that it names. Reading one is cheap: it makes no array and runs no code."""

    def __init__(self, path: Path) -> None:
        self.path = path / "workload.yaml" if path.is_dir() else path
        self.spec = validate(WorkloadSpec, read_yaml(self.path), self.path)
        default_name = self.path.resolve().parent.name if self.path.stem == "workload" else self.path.stem
        self.name = self.spec.name or default_name
        self.check_params(f"{self.path}: cpu_params", self.spec.cpu_params)
        self.sources: dict[Language, Path] = {}
        for source in self.spec.source:
            language = LANGUAGE_OF_SUFFIX.get(Path(source).suffix.lower())
            if language is None:
                raise BadInput(f"{self.path}: source: '{source}' must end in {', '.join(LANGUAGE_OF_SUFFIX)}")
            if language in self.sources:
                raise BadInput(f"{self.path}: source: more than one {language} source")
            self.sources[language] = self.locate("source", source)

    def check_params(self, where: str, names: Iterable[str]) -> None:
        """Only a param that the workload has can be replaced."""
        for name in names:
            if name not in self.spec.params:
                raise BadInput(f"{where}: '{name}' is not a param of {self.name}{suggestion(name, self.spec.params)}")

    def locate(self, key: str, relative: str) -> Path:
        path = self.path.parent / relative
        if not os.path.exists(path):  # noqa: PTH110  (Path.exists raises on a name that is too long)
            raise BadInput(f"{self.path}: {key}: {path} does not exist")
        return path
