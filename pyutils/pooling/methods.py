"""From a slide's tile features to one vector. To add a method, add a function to `METHODS`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.special import expit, softmax

from pyutils.tables.features import FEATURES
from pyutils.tables.parquet import as_matrix

ATTENTION_WIDTH, NEIGHBOURS, HOPS, TOP_K = 128, 8, 2, 50


class NoPositions(Exception):
    """The method needs tile positions, and the features have none."""


@dataclass(frozen=True)
class Tiles:
    embeddings: np.ndarray  # (tiles, dimensions)
    corners: np.ndarray | None = None  # (tiles, 2)
    slide_width: float | None = None

    def positions(self) -> np.ndarray:
        if self.corners is None:
            raise NoPositions
        return self.corners


def read_tiles(path: Path) -> Tiles:
    """Tiles with positions come row by row, so that the order in a file from elsewhere changes nothing."""
    table = FEATURES.read(path)
    width = FEATURES.provenance(path).get("slide", {}).get("bounds", {}).get("width")
    if table["x"].null_count:
        return Tiles(as_matrix(table["embedding"]))
    table = table.sort_by([("y", "ascending"), ("x", "ascending")])
    return Tiles(as_matrix(table["embedding"]), np.column_stack([table["x"], table["y"]]), width)


def mean(tiles: Tiles, seed: int) -> np.ndarray:
    return np.asarray(tiles.embeddings.mean(axis=0, dtype=float))


def gated_attention(tiles: Tiles, seed: int) -> np.ndarray:
    """Untrained: softmax of wᵀ(tanh(Vx) ⊙ sigmoid(Ux)), on tiles scaled to unit length."""
    v, u, w = attention_weights(tiles.embeddings.shape[1], seed)
    unit = _unit(tiles.embeddings)
    return _weighted(tiles.embeddings, softmax((np.tanh(unit @ v) * expit(unit @ u)) @ w))


def graph_attention(tiles: Tiles, seed: int) -> np.ndarray:
    """Each tile twice becomes the mean of itself and its nearest tiles, weighted by their cosines; then attention."""
    count = len(tiles.embeddings)
    ends = KDTree(tiles.positions()).query(tiles.positions(), range(1, min(NEIGHBOURS + 1, count) + 1))[1]
    unit = _unit(tiles.embeddings)
    weights = np.column_stack([np.einsum("ij,ij->i", unit, unit[column]) for column in ends.T]).clip(1e-6)
    weights /= weights.sum(axis=1, keepdims=True)
    step = csr_array((weights.ravel(), ends.ravel(), np.arange(0, ends.size + 1, ends.shape[1])), (count, count))
    smoothed = tiles.embeddings
    for _ in range(HOPS):
        smoothed = step @ smoothed
    return gated_attention(Tiles(smoothed), seed)


def top_k(tiles: Tiles, seed: int) -> np.ndarray:
    """The mean of the tiles whose norm lies farthest from the slide's mean norm."""
    norms = np.linalg.norm(tiles.embeddings, axis=1).astype(float)
    return mean(Tiles(tiles.embeddings[np.argsort(-np.abs(norms - norms.mean()), kind="stable")[:TOP_K]]), seed)


def spatial_kernel(tiles: Tiles, seed: int) -> np.ndarray:
    """Gaussian weights around the tissue's centroid. σ is a quarter of the slide's width, or else of the tissue's."""
    offsets = tiles.positions() - tiles.positions().mean(axis=0)
    sigma = (tiles.slide_width or np.ptp(offsets, axis=0).max() or 1) / 4
    return _weighted(tiles.embeddings, softmax(-np.square(offsets / sigma).sum(axis=1) / 2))


@cache
def attention_weights(dimensions: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """V, U and w, the same for every slide, scaled so that a unit vector gives activations and a score of order 1."""
    rng = np.random.default_rng([seed, 5])
    v, u = rng.standard_normal((2, dimensions, ATTENTION_WIDTH), np.float32)
    return v, u, rng.standard_normal(ATTENTION_WIDTH) * 3 / np.sqrt(ATTENTION_WIDTH)


def _unit(embeddings: np.ndarray) -> np.ndarray:
    return np.asarray(embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1e-12))


def _weighted(embeddings: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("i,ij->j", weights.astype(float), embeddings))


METHODS: dict[str, Callable[[Tiles, int], np.ndarray]] = {
    method.__name__: method for method in (mean, gated_attention, graph_attention, top_k, spatial_kernel)
}
