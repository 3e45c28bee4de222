"""How a field of a record becomes a parameter of the pipeline and of the Python API.

    min_chart: int = parameter(15, "A chart with fewer patients is dissolved.", between=(3, 10_000))

`make docs` writes `nextflow_schema.json` and `docs/parameters.md` from these.
"""

from dataclasses import dataclass, field
from typing import TypedDict, TypeVar, Unpack

Default = TypeVar("Default")
# What a path may name.
FILE, FOLDER, FILES = "file-path", "directory-path", "file-path-pattern"


class Rules(TypedDict, total=False):
    between: tuple[float, float]  # every number has limits
    choices: tuple[str, ...]
    pattern: str
    path: str
    named: bool  # whether it also takes several values by name, as --input.uni does
    name: str  # on the command line, if that is not the field's
    common: bool  # whether --help shows it
    derived: bool  # whether the plan works out the default that users get


@dataclass(frozen=True)
class Described:
    description: str
    rules: Rules


def parameter(default: Default, description: str, **rules: Unpack[Rules]) -> Default:
    """A field whose type is a sequence is given as text, with commas between its items."""
    return field(default=default, metadata={Described: Described(description, rules)})
