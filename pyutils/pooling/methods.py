"""From a slide's tile features to one vector. To add a method, add a function to `METHODS`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import scipy

from pyutils.tables.features import BLOCK_TILES, embedding_blocks, feature_stamp, read_corners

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
    width = feature_stamp(path).get("slide", {}).get("bounds", {}).get("width")
    corners, count = read_corners(path), pq.read_metadata(path).num_rows
    order = np.arange(count) if corners is None else np.lexsort(corners.T)
    places, start = np.argsort(order), 0
    embeddings = np.empty((count, 0), np.float32)
    # Each block goes straight to its place, so that the slide is in memory once.
    for block in embedding_blocks(path):
        if not start:
            embeddings = np.empty((count, block.shape[1]), np.float32)
        embeddings[places[start : start + len(block)]] = block
        start += len(block)
    return Tiles(embeddings) if corners is None else Tiles(embeddings, corners[order], width)


def mean(tiles: Tiles, seed: int) -> np.ndarray:
    return np.asarray(tiles.embeddings.mean(axis=0, dtype=float))


def gated_attention(tiles: Tiles, seed: int) -> np.ndarray:
    """Untrained: softmax of wᵀ(tanh(Vx) ⊙ sigmoid(Ux)), on tiles scaled to unit length."""
    return _weighted(tiles.embeddings, _attention((tiles.embeddings[rows] for rows in _blocks(tiles)), seed))


def graph_attention(tiles: Tiles, seed: int) -> np.ndarray:
    """Each tile twice becomes the mean of itself and its nearest tiles, weighted by their cosines; then attention."""
    count = len(tiles.embeddings)
    ends = scipy.spatial.KDTree(tiles.positions()).query(tiles.positions(), range(1, min(NEIGHBOURS + 1, count) + 1))[1]
    weights = np.vstack([_cosines(tiles.embeddings, rows, ends[rows]) for rows in _blocks(tiles)]).clip(1e-6)
    weights /= weights.sum(axis=1, keepdims=True)
    step = scipy.sparse.csr_array(
        (weights.ravel(), ends.ravel(), np.arange(0, ends.size + 1, ends.shape[1])), (count, count)
    )
    smoothing = scipy.sparse.linalg.matrix_power(step, HOPS)
    attention = _attention((smoothing[rows] @ tiles.embeddings for rows in _blocks(tiles)), seed)
    # Smoothing is linear, so the smoothed tiles need never be in memory together.
    return _weighted(tiles.embeddings, attention @ smoothing)


def top_k(tiles: Tiles, seed: int) -> np.ndarray:
    """The mean of the tiles whose norm lies farthest from the slide's mean norm."""
    norms = np.concatenate([np.linalg.norm(tiles.embeddings[rows], axis=1) for rows in _blocks(tiles)], dtype=float)
    return mean(Tiles(tiles.embeddings[np.argsort(-np.abs(norms - norms.mean()), kind="stable")[:TOP_K]]), seed)


def spatial_kernel(tiles: Tiles, seed: int) -> np.ndarray:
    """Gaussian weights around the tissue's centroid. σ is a quarter of the slide's width, or else of the tissue's."""
    offsets = tiles.positions() - tiles.positions().mean(axis=0)
    sigma = (tiles.slide_width or np.ptp(offsets, axis=0).max() or 1) / 4
    return _weighted(tiles.embeddings, scipy.special.softmax(-np.square(offsets / sigma).sum(axis=1) / 2))


@cache
def attention_weights(dimensions: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """V, U and w, the same for every slide, scaled so that a unit vector gives activations and a score of order 1."""
    rng = np.random.default_rng([seed, 5])
    v, u = rng.standard_normal((2, dimensions, ATTENTION_WIDTH), np.float32)
    return v, u, rng.standard_normal(ATTENTION_WIDTH) * 3 / np.sqrt(ATTENTION_WIDTH)


def _blocks(tiles: Tiles) -> Iterator[slice]:
    """Working through a slide in these keeps every intermediate small beside the slide itself."""
    return (slice(start, start + BLOCK_TILES) for start in range(0, len(tiles.embeddings), BLOCK_TILES))


def _attention(blocks: Iterable[np.ndarray], seed: int) -> np.ndarray:
    scores = []
    for unit in map(_unit, blocks):
        v, u, w = attention_weights(unit.shape[1], seed)
        scores.append((np.tanh(unit @ v) * scipy.special.expit(unit @ u)) @ w)
    return np.asarray(scipy.special.softmax(np.concatenate(scores)))


def _cosines(embeddings: np.ndarray, rows: slice, neighbours: np.ndarray) -> np.ndarray:
    """Of some tiles to their `(tiles, neighbours)` others."""
    unit = _unit(embeddings[rows])
    return np.column_stack([np.einsum("ij,ij->i", unit, _unit(embeddings[column])) for column in neighbours.T])


def _unit(embeddings: np.ndarray) -> np.ndarray:
    return np.asarray(embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1e-12))


def _weighted(embeddings: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("i,ij->j", weights.astype(float), embeddings))


METHODS: dict[str, Callable[[Tiles, int], np.ndarray]] = {
    method.__name__: method for method in (mean, gated_attention, graph_attention, top_k, spatial_kernel)
}
