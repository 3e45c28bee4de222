"""What the user chooses about tissue types, and what their tasks are told."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from pyutils.task.parameter import parameter

# The first seven stay apart under colour blindness.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#882255", "#999933", "#44aa99", "#663300", "#aa4499", "#bbbbbb"),
    *("#117733", "#ffaabb", "#000000", "#99ddff", "#aaee66", "#666666"),
)
MOST_TYPES = len(COLOURS)
# Other representations end in these.
TAKEN = re.compile(r"(?i)|\d+(x|um)|random32|pca32|gecko.*|abmil|type_\d+")


@dataclass(frozen=True)
class TissueOptions:
    examples: str | None = parameter(
        None,
        "Your own tissue types: a table of example tiles, or a folder or quoted glob of classed QuPath annotations. "
        "Without it, unnamed types are found.",
        name="tissue_types",
        common=True,
    )
    count: int = parameter(12, "How many unnamed types are found.", between=(2, MOST_TYPES), name="tissue_count")
    pooled: Sequence[str] = parameter(
        (),
        "The named types that compete in the benchmark, each pooled alone. Separated by commas, or none. By "
        "default, all.",
        name="pooled_types",
    )


@dataclass(frozen=True)
class Fitting:
    encoder: str
    names: Sequence[str]  # none, if types are to be found
    count: int
    seed: int


def pooled_names(encoder: str, names: Sequence[str]) -> dict[str, str]:
    """What each type is called when it is pooled alone, such as `uni@immune_cells`. It is also a folder's name."""
    endings: list[str] = []
    for number, name in enumerate(names, 1):
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        plain = "_".join(re.findall(r"[A-Za-z0-9]+", letters))[:40]
        is_free = not TAKEN.fullmatch(plain) and plain.lower() not in map(str.lower, endings)
        endings.append(plain if is_free else f"type_{number}")
    return {name: f"{encoder}@{ending}" for name, ending in zip(names, endings, strict=True)}
