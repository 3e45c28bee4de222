"""Prediction from neighbours on a graph of patients, whose edges are measured by local metrics."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from pyutils.stats.ridge import Scaling, decompose

COMPONENTS, METRIC_NEIGHBOURS, GRAPH_NEIGHBOURS, VOTERS = 16, 32, 8, 15
SHRINKAGE = 0.5


class CrossValidatedGraph:
    """The same interface as `CrossValidatedRidge`. The weights depend on no target, so a permutation is one product."""

    def __init__(self, features: np.ndarray, folds: np.ndarray) -> None:
        weights = np.zeros((len(features), len(features)))
        for test in (folds == fold for fold in np.unique(folds)):
            scaling = Scaling(features[~test])
            train = scaling.apply(features[~test])
            basis, eigenvalues = decompose(train, components=COMPONENTS)
            axes = train.T @ basis / np.sqrt(eigenvalues)
            votes = _vote_weights(train @ axes, scaling.apply(features[test]) @ axes) if axes.size else 1 / len(train)
            weights[np.ix_(test, ~test)] = votes
        self._weights = csr_array(weights)

    def predict(self, targets: np.ndarray, together: int = 1) -> np.ndarray:
        return np.asarray(self._weights @ targets)


def _vote_weights(train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """`(test, train)`: inverse geodesic distances to the nearest training patients, summing to 1."""
    tree, dimensions = KDTree(train), train.shape[1]

    def nearest(points: np.ndarray, count: int) -> np.ndarray:
        return np.asarray(tree.query(points, range(1, min(count, len(train)) + 1))[1])

    def metrics(points: np.ndarray) -> np.ndarray:
        """The inverse of each neighbourhood's covariance, shrunk towards a sphere."""
        around = train[nearest(points, METRIC_NEIGHBOURS)]
        around = around - around.mean(axis=1, keepdims=True)
        covariance = around.mT @ around / around.shape[1]
        sphere = (np.trace(covariance, axis1=1, axis2=2) / dimensions + 1e-9)[:, None, None] * np.eye(dimensions)
        return np.linalg.inv((1 - SHRINKAGE) * covariance + SHRINKAGE * sphere)

    train_metrics = metrics(train)

    def edges(points: np.ndarray, point_metrics: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        ends = nearest(points, count)
        steps = train[ends] - points[:, None]
        squared = np.einsum("pki,pkij,pkj->pk", steps, (point_metrics[:, None] + train_metrics[ends]) / 2, steps)
        return ends, np.sqrt(squared) + 1e-9

    ends, lengths = edges(train, train_metrics, GRAPH_NEIGHBOURS + 1)
    graph = csr_array((lengths.ravel(), ends.ravel(), np.arange(0, ends.size + 1, ends.shape[1])), (len(train),) * 2)
    geodesics = dijkstra(graph, directed=False)
    # A test patient is joined to the graph but is never part of it, so no path runs through one.
    ends, lengths = edges(test, metrics(test), GRAPH_NEIGHBOURS)
    distances = np.array(
        [(first[:, None] + geodesics[row]).min(axis=0) for row, first in zip(ends, lengths, strict=True)]
    )
    farthest = np.sort(distances, axis=1)[:, min(VOTERS, len(train)) - 1, None]
    weights = np.where(distances <= farthest, 1 / distances, 0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
