"""Local metrics, the graph of charts, and curvature."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.covariance import oas

from pyutils.stats.curvature import cloud_metric, scalar_curvature

MOST_NEIGHBOURS, FEWEST_NEIGHBOURS = 8, 2
# Second derivatives of a covariance need far more patients than a cohort has for every further dimension.
CURVATURE_DIMENSIONS = 3
GAUSSIAN_CLOUDS = 20


def local_metrics(coordinates: np.ndarray, members: np.ndarray) -> np.ndarray:
    """`(charts, components, components)`: the inverse of each chart's shrunk covariance."""
    floor = 1e-9 * coordinates.var() * np.eye(coordinates.shape[1])
    return np.linalg.inv([oas(coordinates[inside])[0] + floor for inside in members])


def chart_graph(
    centroids: np.ndarray, positions: np.ndarray, metrics: np.ndarray, *, neighbours: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """`(edges, 2)` to each centroid's nearest, and their lengths between `positions` under the mean of two metrics."""
    charts = len(centroids)
    count = min(neighbours or max(min(MOST_NEIGHBOURS, charts // 3), FEWEST_NEIGHBOURS), charts - 1)
    nearest = np.argsort(cdist(centroids, centroids) + np.diag(np.full(charts, np.inf)), axis=1, kind="stable")
    pairs = np.column_stack([np.repeat(np.arange(charts), count), nearest[:, :count].ravel()])
    edges = np.unique(np.sort(pairs, axis=1), axis=0)
    steps = positions[edges[:, 1]] - positions[edges[:, 0]]
    return edges, np.sqrt(np.einsum("ei,eij,ej->e", steps, metrics[edges].mean(axis=1), steps))


def chart_curvature(coordinates: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """At each of `(charts, components)`. The kernel's width is the cloud's own, shrinking slowly with its size."""
    points = coordinates[:, :CURVATURE_DIMENSIONS]
    bandwidth = 2 * np.sqrt(points.var(axis=0).mean()) * len(points) ** (-1 / (CURVATURE_DIMENSIONS + 4))
    metric = cloud_metric(points, bandwidth=bandwidth)
    return np.array([scalar_curvature(metric, at[:CURVATURE_DIMENSIONS], step=bandwidth / 20) for at in positions])


def gaussian_curvature(coordinates: np.ndarray, positions: np.ndarray, *, seed: int) -> np.ndarray:
    """`(clouds, charts)`: the same estimate on Gaussian clouds of the same size and covariance, which are flat."""
    rng, deviations = np.random.default_rng([seed, 12]), coordinates.std(axis=0)
    return np.array(
        [chart_curvature(rng.normal(0, deviations, coordinates.shape), positions) for _ in range(GAUSSIAN_CLOUDS)]
    )
