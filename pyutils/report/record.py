"""What the report is told of the run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import JsonValue

from pyutils.encoders.recipe import Encoder


@dataclass(frozen=True)
class RunRecord:
    """It holds no time or run name, so an unchanged run leaves the report cached."""

    parameters: Mapping[str, JsonValue]  # all of them, by name
    given: Sequence[str]
    warnings: Sequence[str]
    skipped: Mapping[str, str | None]  # by analysis, why it did not run
    inputs: Mapping[str, Mapping[str, str]]  # each table's `file` and `sha256`
    expression_scale: str | None
    encoders: Sequence[Encoder]
    slide_encoders: Sequence[Encoder]
    imported: Sequence[str]
    shipped_concepts: bool
    versions: Mapping[str, str | None] = field(default_factory=dict)
