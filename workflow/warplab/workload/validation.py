"""Validates YAML against a model, with messages that name the file, the key and the nearest valid key."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator, ValidationError, model_validator

from warplab.errors import BadInput

Model = TypeVar("Model", bound=BaseModel)
Item = TypeVar("Item")


def suggestion(word: str, valid: Iterable[str]) -> str:
    """The end of a sentence about an unknown word."""
    by_lower_case = {choice.lower(): choice for choice in valid}
    nearest = difflib.get_close_matches(str(word).lower(), by_lower_case, n=1, cutoff=0.5)
    if nearest:
        return f"; did you mean '{by_lower_case[nearest[0]]}'?"
    return f"; choose from {', '.join(by_lower_case.values())}" if by_lower_case else ""


def choose(value: Any, choices: tuple[str, ...]) -> str:
    if str(value).lower() not in choices:
        raise ValueError(f"unknown value '{value}'{suggestion(str(value), choices)}")
    return str(value).lower()


def one_of(*choices: str) -> BeforeValidator:
    return BeforeValidator(lambda value: choose(value, choices))


def _as_expression(value: Any) -> int | float | str:
    if not isinstance(value, int | float | str):
        raise ValueError(f"expected a number or arithmetic, not {'nothing' if value is None else value}")
    return value


def _as_list(value: Any) -> list[Any]:
    if not isinstance(value, list | tuple):
        return [value]
    items: list[Any] = []
    for item in value:
        # YAML splits `[ceil_div(n, 256)]` at the comma.
        if items and isinstance(items[-1], str) and items[-1].count("(") > items[-1].count(")"):
            items[-1] += f", {item}"
        else:
            items.append(item)
    return items


Expression = Annotated[int | float | str, PlainValidator(_as_expression)]
OneOrMore = Annotated[list[Item], BeforeValidator(_as_list)]


class Section(BaseModel):
    """A mapping in a YAML file. It takes no unknown key; a key left empty has its default."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if isinstance(data, cls):
            return data
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        if not isinstance(data, dict):
            raise ValueError(f"expected keys out of {', '.join(fields)}, not '{data}'")
        for key in data:
            if key not in fields:
                raise ValueError(f"unknown key '{key}'{suggestion(str(key), fields)}")
        return {key: value for key, value in data.items() if value is not None or fields[key].default is None}


def validate(model: type[Model], data: Any, origin: Path | str) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [_describe(origin, problem["loc"], problem["msg"]) for problem in error.errors()]
        raise BadInput("\n".join(problems[:10])) from None


def _describe(origin: Path | str, location: tuple[int | str, ...], message: str) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).removeprefix(".")
    cause = message.removeprefix("Value error, ").replace("Field required", "this key is required")
    return f"{origin}: {key}: {cause}" if key else f"{origin}: {cause}"


@contextmanager
def blaming(origin: Path | str, key: str) -> Iterator[None]:
    """Turns a ValueError into a message that names the file and the key."""
    try:
        yield
    except ValueError as error:
        raise BadInput(f"{origin}: {key}: {error}") from None
