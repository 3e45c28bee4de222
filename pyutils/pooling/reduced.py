"""Each slide as a few rows: all that the steps which need the whole cohort see of its tiles."""

import json
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pyutils.pooling.methods import METHODS, NoPositions, read_tiles
from pyutils.pooling.settings import ReductionJob
from pyutils.slides.grid import seeded_sample
from pyutils.tables.features import Recipe, feature_stamp
from pyutils.tables.names import BUDGETS, SAMPLE
from pyutils.tables.parquet import Table

# How many samples are drawn for each tile budget.
SEEDS = 3


@dataclass(frozen=True)
class ReducedSlide:
    slide_id: str
    recipe: str  # as JSON
    embedding: np.ndarray | None  # None where the method needs tile positions and the slide has none
    squared_error: float | None = None  # of a sampled slide's mean


REDUCED = Table("reduced_slides", ReducedSlide)


@dataclass(frozen=True)
class Reduced:
    """One method's vector and the features' recipe, by slide."""

    vectors: dict[str, np.ndarray | None]
    recipes: dict[str, Recipe]
    squared_errors: dict[str, float] = field(default_factory=dict)

    @property
    def reliability(self) -> float | None:
        """Of sampled slides' means: the share of their variance that is not the error of sampling."""
        if len(self.squared_errors) < 2 or not any(self.squared_errors.values()):
            return None
        variance = np.var(np.array([self.vectors[slide] for slide in self.squared_errors]), axis=0, ddof=1).sum()
        return max(0.0, float(1 - np.mean(list(self.squared_errors.values())) / variance)) if variance else 0.0


def reduce_slide(
    path: Path, *, poolings: Sequence[str], budgets: Sequence[int], seed: int, sample: int = 0
) -> dict[str, ReducedSlide]:
    """The slide's row for each pooling method. Others hold all of `sample_means`, and a `sample` of the tiles."""
    tiles = read_tiles(path)
    vectors: dict[str, np.ndarray | None] = {}
    for pooling in poolings:
        try:
            vectors[pooling] = METHODS[pooling](tiles, seed)
        except NoPositions:
            vectors[pooling] = None
    if budgets:
        vectors[BUDGETS] = sample_means(tiles.embeddings, path.stem, budgets=budgets, seed=seed).ravel()
    if sample:
        chosen = seeded_sample(len(tiles.embeddings), size=sample, seed=0, slide_id=path.stem)
        vectors[SAMPLE] = tiles.embeddings[chosen].ravel().astype(float)
    stamp = feature_stamp(path)
    recipe = json.dumps(stamp["recipe"], sort_keys=True)
    error = stamp["sample"]["squared_error"] if "sample" in stamp else None
    return {method: ReducedSlide(path.stem, recipe, vector, error) for method, vector in vectors.items()}


def sample_means(embeddings: np.ndarray, slide_id: str, *, budgets: Sequence[int], seed: int) -> np.ndarray:
    """`(budgets, SEEDS, dimensions)`. A slide with fewer tiles than the budget gives all that it has."""
    means = np.empty((len(budgets), SEEDS, embeddings.shape[1]))
    for at, budget in enumerate(budgets):
        for draw in range(SEEDS):
            # A mask, because indexing would copy a sample that may be as large as the slide.
            chosen = np.zeros((len(embeddings), 1), bool)
            chosen[seeded_sample(len(embeddings), size=budget, seed=seed + draw, slide_id=slide_id)] = True
            means[at, draw] = embeddings.mean(axis=0, dtype=float, where=chosen)
    return means


def reduce_batch(job: ReductionJob, files: Iterable[Path], out: Path) -> None:
    write_reduced([reduce_slide(path, **vars(job)) for path in sorted(files)], out)


def write_reduced(slides: Sequence[Mapping[str, ReducedSlide]], folder: Path) -> None:
    """One file for each method, from what `reduce_slide` gave for each slide."""
    for method in slides[0]:
        REDUCED.write(folder / f"{method}.parquet", [rows[method] for rows in slides])


def read_reduced(paths: Iterable[Path], usable: Container[str]) -> Reduced:
    """The rows of the `usable` slides, from one method's file of each batch."""
    reduced = Reduced({}, {})
    for path in paths:
        for row in REDUCED.rows(path):
            if row.slide_id in usable:
                reduced.vectors[row.slide_id], reduced.recipes[row.slide_id] = row.embedding, json.loads(row.recipe)
                if row.squared_error is not None and np.isfinite(row.squared_error):
                    reduced.squared_errors[row.slide_id] = row.squared_error
    return reduced
