"""The scalar curvature of a metric field, and the field that a cloud of points defines."""

from collections.abc import Callable

import numpy as np

Field = Callable[[np.ndarray], np.ndarray]

# The share of a local covariance that is replaced by a sphere of the same trace.
SHRINKAGE = 0.1


def scalar_curvature(metric: Field, point: np.ndarray, *, step: float) -> float:
    """`metric` gives the `(d, d)` tensor at a `(d,)` point. All derivatives are central differences."""

    def gradient(field: Field, at: np.ndarray) -> np.ndarray:
        return np.array([(field(at + shift) - field(at - shift)) / (2 * step) for shift in step * np.eye(len(at))])

    def christoffel(at: np.ndarray) -> np.ndarray:
        # Γᵃ_bc = ½ gᵃᵈ (∂_b g_dc + ∂_c g_db − ∂_d g_bc)
        dg = gradient(metric, at)
        return np.asarray(
            np.tensordot(np.linalg.inv(metric(at)), dg.transpose(1, 0, 2) + dg.T.swapaxes(0, 1) - dg, 1) / 2
        )

    gamma = christoffel(point)
    # Rᵃ_bcd = ∂_c Γᵃ_db + Γᵃ_ce Γᵉ_db, less the same with c and d exchanged
    half = np.einsum("cadb->abcd", gradient(christoffel, point)) + np.einsum("ace,edb->abcd", gamma, gamma)
    return float(np.einsum("bd,abad->", np.linalg.inv(metric(point)), half - half.swapaxes(2, 3)))


def cloud_metric(points: np.ndarray, *, bandwidth: float) -> Field:
    """The inverse of the shrunk covariance of `(points, d)`, weighted by a Gaussian kernel around the position."""

    columns, identity = np.ascontiguousarray(points.T), np.eye(points.shape[1])

    def metric(at: np.ndarray) -> np.ndarray:
        offsets = columns - at[:, None]
        squared = np.einsum("ij,ij->j", offsets, offsets) / bandwidth**2
        weights = np.exp((squared.min() - squared) / 2)
        weights /= weights.sum()
        # np.cov spends longer on its checks than on this.
        offsets -= (offsets @ weights)[:, None]
        covariance = (offsets * weights) @ offsets.T
        sphere = (covariance.trace() / len(at) + 1e-9 * bandwidth**2) * identity
        return np.linalg.inv((1 - SHRINKAGE) * covariance + SHRINKAGE * sphere)

    return metric
