"""What an analysis is given to check its own tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pyutils.encoders.catalogue import CATALOGUE
from pyutils.encoders.recipe import Encoder
from pyutils.readers.concepts import ConceptRow

# It brings scipy, which only the task that checks the tables needs.
if TYPE_CHECKING:
    from pyutils.cohort.checked import Inputs


@dataclass(frozen=True)
class Checking:
    """An analysis adds to the problems of `inputs`, to `images` and to `needed`, and stores its tables in `folder`."""

    files: Mapping[str, Path]  # by the table's name
    listed: Mapping[str, Sequence[Path]]  # the files of each table that stands for many
    inputs: "Inputs"
    encoders: list[Encoder]
    settings: Sequence[object]  # each analysis's `check_settings`
    folder: Path
    images: dict[str, list[ConceptRow]] = field(default_factory=dict)  # the rows that name one, by their table
    needed: list[Encoder] = field(default_factory=list)  # the models that must embed examples for imported features

    @property
    def models(self) -> dict[str, Encoder]:
        """Every model that is known, by name."""
        return CATALOGUE | {encoder.name: encoder for encoder in self.encoders}

    @property
    def imported(self) -> set[str]:
        """The names of the tile features that were made elsewhere."""
        return {row.encoder for row in self.inputs.rows if row.features and row.encoder} - set(self.inputs.embeddings)

    @property
    def tiled(self) -> set[str]:
        """The names of all tile features in this run."""
        has_slides = any(row.slide for row in self.inputs.rows)
        return self.imported | {encoder.name for encoder in self.encoders if has_slides}
