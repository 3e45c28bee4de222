"""Parameters by the names that users type: from those to the records, and back."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, get_args, get_origin

from pydantic import JsonValue, TypeAdapter, ValidationError

from pyutils.run.parameters import Parameters
from pyutils.task.errors import InputError
from pyutils.task.parameter import Described, Rules


@dataclass(frozen=True)
class Parameter:
    group: str
    title: str
    field: str
    kind: Any  # the field's type
    default: object
    description: str
    rules: Rules

    @property
    def is_list(self) -> bool:
        return get_origin(self.kind) is Sequence

    @property
    def typed_as(self) -> type:
        """On the command line."""
        return str if self.is_list else (*get_args(self.kind), self.kind)[0]


PARAMETERS = {
    text.rules.get("name", field.name): Parameter(
        group.name, group.metadata["title"], field.name, field.type, field.default, text.description, text.rules
    )
    for group in fields(Parameters)
    if group.metadata
    for field in fields(getattr(Parameters(), group.name))
    if (text := field.metadata.get(Described))
}


def by_name(parameters: Parameters) -> dict[str, JsonValue]:
    values = {name: getattr(getattr(parameters, spec.group), spec.field) for name, spec in PARAMETERS.items()}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


def changed(parameters: Parameters, values: Mapping[str, object]) -> Parameters:
    """With these values, which are taken as they are."""
    for name, value in values.items():
        spec = PARAMETERS[name]
        group = replace(getattr(parameters, spec.group), **{spec.field: value})
        parameters = replace(parameters, **{spec.group: group})
    return parameters


def from_names(typed: Mapping[str, object]) -> Parameters:
    """The defaults, with what the user has set. Raises `InputError` with every value that is not allowed."""
    values, problems = {}, []
    for name, value in typed.items():
        try:
            values[name] = _checked(name, value)
        except ValidationError as error:
            problems.append(f"{name}: {value!r} is not allowed. {error.errors()[0]['msg']}.")
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems)
    return changed(Parameters(given=tuple(typed)), values)


def _checked(name: str, typed: object) -> object:
    if not (spec := PARAMETERS.get(name)):
        close = "".join(f" Did you mean {other}?" for other in difflib.get_close_matches(name, PARAMETERS, 1))
        raise InputError(f"{name}: unknown parameter.{close}")
    if spec.is_list and isinstance(typed, Iterable):
        items = map(str.strip, typed.split(",")) if isinstance(typed, str) else map(str, typed)
        # Parts of a column's name may repeat, if that has commas.
        typed = list((list if name in ("targets", "survival") else dict.fromkeys)(filter(None, items)))
    value, rules = TypeAdapter(spec.kind).validate_python(typed), spec.rules
    text = ",".join(map(str, value)) if spec.is_list else str(value)
    if "between" in rules and not rules["between"][0] <= value <= rules["between"][1]:
        raise InputError(f"{name}: {value} is not from {rules['between'][0]} to {rules['between'][1]}.")
    if "choices" in rules and value not in rules["choices"]:
        raise InputError(f"{name}: '{value}' is not known. Choose from {', '.join(rules['choices'])}.")
    if "pattern" in rules and text and not re.search(rules["pattern"], text):
        raise InputError(f"{name}: '{text}' is not allowed. {spec.description}")
    return value


def refused(parameters: Parameters, names: Iterable[str], why: str) -> list[str]:
    """A message for each of these parameters that the user set."""
    values = by_name(parameters)
    return [f"--{name}: {why}" for name in names if values[name] and name in parameters.given]
