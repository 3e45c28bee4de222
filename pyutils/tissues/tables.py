"""The tables of tissue types. `docs/outputs.md` explains those that are published."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, TypedDict

import numpy as np
import pyarrow as pa

from pyutils.tables.features import SlideFeatures, slides_in
from pyutils.tables.parquet import Table
from pyutils.tables.results import STATUS, SlideStatus

Vector = Annotated[np.ndarray, pa.list_(pa.float32())]
Integers = Annotated[np.ndarray, pa.list_(pa.int64())]
# It reads those of a batch's slides that it is asked for. Nextflow gives a folder of <slide>.parquet.
ReadSlides = Annotated[Callable[[Container[str]], Iterable[SlideFeatures]], lambda folder: partial(slides_in, folder)]


class TypesStamp(TypedDict):
    """Of the published tables, and of `LOOKS`."""

    features: str
    names: list[str]
    named: bool
    simulated: bool


@dataclass(frozen=True, kw_only=True)
class TypeSummary:
    type: str
    named: bool
    colour: str
    share: float
    patients: int
    examples: int | None
    examples_recognised: int | None
    site_variance: float | None
    follows_site: bool | None
    pooled_as: str | None


@dataclass(frozen=True)
class TypeShare:
    patient_id: str
    type: str
    share: float
    tiles: int


@dataclass(frozen=True, kw_only=True)
class GalleryTile:
    type: str
    rank: int = 0
    patient_id: str
    site: str | None
    slide_id: str
    row: int  # from 0, in the order of the slide's feature file
    x: int | None
    y: int | None
    side: int | None  # in level-0 pixels, as x and y are
    picture: str | None = None


@dataclass(frozen=True, kw_only=True)
class TargetTile:
    target: str
    class_: str | None
    end: str  # highest or lowest
    rank: int = 0
    score: float
    type: str
    patient_id: str
    site: str | None
    slide_id: str
    row: int
    x: int | None
    y: int | None
    side: int | None
    picture: str | None = None


@dataclass(frozen=True)
class TypeMap:
    slide_id: str
    side: int | None
    x: Integers | None
    y: Integers | None
    type: Annotated[np.ndarray, pa.list_(pa.int8())]  # each tile's position among the types' names


@dataclass(frozen=True)
class TypedSlide(TypeMap):
    means: Vector  # (types, dimensions), row by row
    typical: Integers  # of each type, the tile that is nearest to its mean


@dataclass(frozen=True)
class Example:
    type: str
    slide_id: str | None  # None for an image
    embedding: Vector


@dataclass(frozen=True)
class PatientLook:
    patient_id: str
    shares: np.ndarray
    means: Vector  # (types, dimensions), row by row


TYPES = Table("tissue_summary", TypeSummary)
SHARES = Table("tissue_shares", TypeShare)
MAPS = Table("tissue_maps", TypeMap)
GALLERY = Table("tissue_gallery", GalleryTile)
TARGET_TILES = Table("tissue_target_tiles", TargetTile)
# These pass between tasks.
EXAMPLES = Table("tissue_examples", Example)
TYPED = Table("tissue_typed", TypedSlide)
LOOKS = Table("tissue_looks", PatientLook)


def usable_rows(status: Path) -> dict[str, SlideStatus]:
    """Of the slides that did not fail, by their ids."""
    return {row.slide_id: row for row in STATUS.rows(status) if row.status == "ok"}
