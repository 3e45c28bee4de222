import numpy as np
import pytest

from pyutils.stats.curvature import cloud_metric, scalar_curvature


def sheared(metric, matrix):
    """The same space in coordinates that mix the axes."""
    return lambda x: matrix.T @ metric(matrix @ x) @ matrix


@pytest.mark.parametrize(
    ("metric", "point", "expected"),
    [
        (lambda x: np.eye(2), [0.3, 1], 0),
        (lambda x: np.diag([1, x[0] ** 2]), [1.5, 1], 0),
        (lambda x: np.diag([1, np.sin(x[0]) ** 2]), [1, 0.2], 2),
        (lambda x: 9 * np.diag([1, np.sin(x[0]) ** 2]), [0.7, 2], 2 / 9),
        (lambda x: np.eye(2) / x[1] ** 2, [0.4, 1.3], -2),
        (lambda x: 4 * np.eye(3) / (1 + x @ x) ** 2, [0.1, 0.5, -0.3], 6),
    ],
    ids=["plane", "polar plane", "sphere", "sphere of radius 3", "hyperbolic plane", "3-sphere"],
)
def test_closed_forms_in_any_coordinates(metric, point, expected):
    matrix = np.eye(len(point)) + np.random.default_rng(0).uniform(-0.4, 0.4, (len(point),) * 2)
    assert scalar_curvature(metric, np.array(point), step=1e-4) == pytest.approx(expected, abs=1e-5)
    moved = np.linalg.solve(matrix, point)
    assert scalar_curvature(sheared(metric, matrix), moved, step=1e-4) == pytest.approx(expected, abs=1e-5)


def test_a_large_gaussian_cloud_is_flat_and_a_ring_is_not():
    cloud = np.random.default_rng(0).normal(size=(50_000, 2))
    ring = 0.2 * cloud + 1.5 * cloud / np.linalg.norm(cloud, axis=1, keepdims=True)
    flat, bent = (scalar_curvature(cloud_metric(c, bandwidth=1), np.zeros(2), step=0.05) for c in (cloud, ring))
    assert abs(flat) < 0.03 < 0.3 < abs(bent)
