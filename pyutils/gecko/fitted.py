"""A method once it has seen its training bags: all that it takes to embed whole slides and to evaluate them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pyutils.gecko.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from pyutils.gecko.evaluation import Split, read_split
from pyutils.tables.arrays import read_arrays, write_arrays
from pyutils.tables.parquet import Row
from pyutils.task.files import write_json

VECTORS = "gecko_vectors"
DESCRIBED = ("history", "trained_on", "skipped")

# What a vector is (`embedding`, `scores`, `attended` or `range`), its method, and which of that method's it is.
VectorName = tuple[str, str, str]
# By that name, and then by slide.
SlideVectors = dict[VectorName, dict[str, np.ndarray]]


@dataclass(frozen=True)
class Fitted:
    """`model` has no probes yet, unless it is a finished run's. PANTHER's only weights are its prototypes."""

    model: Checkpoint
    split: Split
    history: list[Row] = field(default_factory=list)
    trained_on: list[str] = field(default_factory=list)  # slides
    skipped: str | None = None  # why it could not be trained


def write_fitted(fitted: Fitted, folder: Path) -> None:
    save_checkpoint(fitted.model, folder / "model.safetensors")
    fitted.split.write(folder)
    write_json(folder / "fitted.json", {name: getattr(fitted, name) for name in DESCRIBED})


def read_fitted(folder: Path) -> Fitted:
    (split,) = folder.glob("*.parquet")
    described = json.loads((folder / "fitted.json").read_bytes())
    return Fitted(load_checkpoint(folder / "model.safetensors"), read_split(split), **described)


def write_vectors(by_method: Mapping[str, SlideVectors], path: Path) -> None:
    """What each fitted method of one split made of one batch of slides."""
    parts = [(method, name, own) for method, vectors in by_method.items() for name, own in vectors.items()]
    arrays = {str(at): np.array(list(own.values())) for at, (_, _, own) in enumerate(parts)}
    write_arrays(path, VECTORS, arrays, {"parts": [[method, name, list(own)] for method, name, own in parts]})


def read_vectors(paths: Sequence[Path]) -> dict[str, SlideVectors]:
    """The inverse, for all batches together."""
    by_method: dict[str, SlideVectors] = {}
    for path in paths:
        arrays, about = read_arrays(path, VECTORS)
        for at, (method, name, slides) in enumerate(about["parts"]):
            own = by_method.setdefault(method, {}).setdefault(tuple(name), {})
            own.update(zip(slides, arrays[str(at)], strict=True))
    return by_method
