"""What the atlas asks of a gene. Every contrast is over patients, each in one home chart."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyutils.atlas.confounders import UNADJUSTED, Confounders
from pyutils.atlas.model import Atlas
from pyutils.atlas.paths import geodesics
from pyutils.stats.rank_tests import RankTests, rank_tests

TESTS = ("transition", "monotonic", "pc1", "ordering", "chart", "hotspot")
TWO_GROUPS = ("transition", "chart", "hotspot")
# Genes are worked through in pieces of about this many values, which stay in the cache.
PIECE = 400_000


@dataclass(frozen=True)
class Contrast:
    """A positive effect means more expression in the group scored 1, or at higher scores."""

    test: str
    name: str
    patients: np.ndarray  # positions in the cohort
    scores: np.ndarray


@dataclass(frozen=True)
class Block:
    """Contrasts over the same patients, who are then ranked once."""

    rows: np.ndarray  # positions in the list of contrasts
    patients: np.ndarray
    scores: np.ndarray  # (contrasts, patients)
    two_groups: np.ndarray

    def pieces(self, values: np.ndarray, *, fewest: int = 256) -> Iterator[tuple[slice, np.ndarray]]:
        size = max(PIECE // max(len(self.patients), 1), fewest)
        for genes in (slice(start, start + size) for start in range(0, len(values), size)):
            yield genes, values[genes].take(self.patients, axis=1)


def atlas_contrasts(atlas: Atlas, placed: pd.DataFrame, tests: Sequence[str] = TESTS) -> list[Contrast]:
    """For the patients of `Atlas.place`, whether or not the atlas was built on them."""
    home, everyone, names = placed["home"].to_numpy(), np.arange(len(placed)), atlas.names

    def along(test: str, name: str, charts: Sequence[int]) -> Contrast:
        position = np.full(len(names), -1.0)
        position[charts] = np.arange(len(charts))
        patients = np.flatnonzero(position[home] >= 0)
        return Contrast(test, name, patients, position[home[patients]])

    contrasts = [
        *(along("transition", f"{names[a]}-{names[b]}", [a, b]) for a, b in atlas.edges),
        *(along("monotonic", path.name, path.charts) for path in geodesics(atlas) if path.charts),
        *(Contrast(axis, axis, everyone, placed[axis].to_numpy()) for axis in ("pc1", "ordering")),
        *(Contrast("chart", name, everyone, 1.0 * (home == chart)) for chart, name in enumerate(names)),
        Contrast("hotspot", "hotspot", everyone, 1.0 * np.isin(home, atlas.hotspots)),
    ]
    return [contrast for contrast in contrasts if contrast.test in tests]


def for_blocks(work: Callable[[Block], None], contrasts: Sequence[Contrast], *, threads: int) -> None:
    shared = defaultdict(list)
    for row, contrast in enumerate(contrasts):
        shared[contrast.patients.tobytes()].append(row)
    blocks = [
        Block(
            np.array(rows),
            contrasts[rows[0]].patients,
            np.array([contrasts[row].scores for row in rows]),
            np.array([contrasts[row].test in TWO_GROUPS for row in rows]),
        )
        for rows in shared.values()
    ]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, sorted(blocks, key=lambda block: -block.scores.size)))


def run_contrasts(
    values: np.ndarray, contrasts: Sequence[Contrast], confounders: Confounders = UNADJUSTED, *, threads: int = 1
) -> RankTests:
    """Test `(genes, patients)`, within the patients' sites and given their depth, if there are any."""
    results = np.empty((len(RankTests._fields), len(contrasts), len(values)))

    def work(block: Block) -> None:
        stepped = np.array([contrasts[row].test == "monotonic" for row in block.rows])
        compared = confounders.take(block.patients)
        strata = compared.strata
        for genes, piece in block.pieces(values):
            results[:, block.rows, genes] = rank_tests(
                piece, block.scores, block.two_groups, strata=strata, stepped=stepped, covariate=compared.depth
            )

    for_blocks(work, contrasts, threads=threads)
    return RankTests(*results)


def rows_by_test(contrasts: Sequence[Contrast]) -> dict[str, np.ndarray]:
    tests = np.array([contrast.test for contrast in contrasts])
    return {test: np.flatnonzero(tests == test) for test in TESTS if test in tests}
