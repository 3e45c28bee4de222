"""A method that is fitted on a split, and what it makes of slides, as the tasks hand them on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pyutils.gecko.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from pyutils.gecko.splits import Split, read_split
from pyutils.gecko.tables import Epoch
from pyutils.tables.arrays import read_arrays, write_arrays
from pyutils.task.records import read_record, write_record

VECTORS = "gecko_vectors"

# What a vector is (`embedding`, `scores`, `attended` or `range`), its method, and which of that method's it is.
VectorName = tuple[str, str, str]
# By that name, and then by slide.
SlideVectors = dict[VectorName, dict[str, np.ndarray]]


@dataclass(frozen=True)
class History:
    slides: list[str] = field(default_factory=list)  # that a network was trained on
    epochs: list[Epoch] = field(default_factory=list)
    skipped: str | None = None  # why it could not be trained


@dataclass(frozen=True)
class Fitted:
    """`model` has no probes yet, unless it is a finished run's."""

    model: Checkpoint
    split: Split
    history: History = field(default_factory=History)


def write_fitted(fitted: Fitted, folder: Path) -> None:
    save_checkpoint(fitted.model, folder / "model.safetensors")
    fitted.split.write(folder)
    write_record(folder / "history.json", fitted.history)


def read_fitted(folder: Path) -> Fitted:
    (split,) = folder.glob("*.parquet")
    history = read_record(History, folder / "history.json")
    return Fitted(load_checkpoint(folder / "model.safetensors"), read_split(split), history)


def fitted_folders(tasks: Iterable[Path]) -> list[Path]:
    """Each training task writes `<split>/<method>`. They come in the order of those names."""
    return sorted((folder for task in tasks for folder in task.glob("*/*")), key=lambda folder: folder.parts[-2:])


def write_vectors(by_method: Mapping[str, SlideVectors], path: Path) -> None:
    """What each fitted method of one split made of one batch of slides."""
    parts = [(method, name, slides) for method, vectors in by_method.items() for name, slides in vectors.items()]
    arrays = {str(at): np.array(list(slides.values())) for at, (_, _, slides) in enumerate(parts)}
    write_arrays(path, VECTORS, arrays, {"parts": [[method, name, list(slides)] for method, name, slides in parts]})


def read_vectors(paths: Iterable[Path]) -> dict[str, SlideVectors]:
    """The inverse, for all batches together."""
    by_method: dict[str, SlideVectors] = {}
    for path in paths:
        arrays, stamp = read_arrays(path, VECTORS)
        for at, (method, name, slides) in enumerate(stamp["parts"]):
            by_slide = by_method.setdefault(method, {}).setdefault(tuple(name), {})
            by_slide.update(zip(slides, arrays[str(at)], strict=True))
    return by_method
