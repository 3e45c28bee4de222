"""Tissue types that are found without examples: k-means that allows each slide an offset.

A laboratory's stain and scanner move all of a slide's tiles together, and plain k-means then finds hospitals. Here a
tile is its type's centre, plus its slide's offset, plus noise. Types and offsets are worked out in turn.
"""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pyutils.stats.groups import group_means

AXES, STARTS, ROUNDS = 32, 4, 6
# Neighbouring tiles are alike, so however many a slide has, they tell its offset as well as this many separate ones.
MOST_EVIDENCE = 16


@dataclass(frozen=True)
class FoundTypes:
    """The `axes` are scaled so that a tile's noise has a variance of about 1 along each."""

    names: list[str]
    origin: np.ndarray  # (dimensions,)
    axes: np.ndarray  # (dimensions, axes)
    centres: np.ndarray  # (types, axes)
    offset_variance: np.ndarray  # (axes, axes)
    named: ClassVar[bool] = False

    def assign(self, features: np.ndarray) -> np.ndarray:
        """The type of each of one slide's `(tiles, dimensions)`."""
        points = (features @ self.axes - self.origin @ self.axes).astype(float)
        return _place_slides(points, np.zeros(len(points), int), self.centres, self.offset_variance)[0]


def find_types(features: np.ndarray, slides: np.ndarray, *, count: int, seed: int) -> FoundTypes:
    """From a sample's `(tiles, dimensions)`, whose `slides` are numbered from 0. The commonest type comes first."""
    means, rng = group_means(features, slides), np.random.default_rng([seed, 30])
    inside, origin = features - means[slides], means.mean(axis=0)
    axes = np.linalg.eigh((inside.T @ inside).astype(float))[1][:, -AXES:]
    points = (features - origin) @ axes
    noise, variance, centres = min(
        (_cluster(points, slides, count, rng) for _ in range(STARTS)), key=lambda fit: fit[0]
    )
    names = [f"type {number}" for number in range(1, len(centres) + 1)]
    return FoundTypes(names, origin, (axes / noise).astype(np.float32), centres / noise, variance)


def _cluster(
    points: np.ndarray, slides: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[float, np.ndarray, np.ndarray]:
    """The deviation of tiles around their types, the variance of the slides' offsets in that unit, and the centres."""
    # Not at the top, since each batch's task would import it only to give tiles their types.
    from scipy.cluster.vq import kmeans2

    def spread(residuals: np.ndarray) -> tuple[float, np.ndarray]:
        means = group_means(residuals, slides)
        noise = max(float(np.sqrt(np.square(residuals - means[slides]).mean())), 1e-6 * points.std())
        return noise, means.T @ means / len(means) / noise**2

    inside = points - group_means(points, slides)[slides]
    # It warns of a cluster that ends empty, which is dropped below.
    with warnings.catch_warnings(action="ignore"):
        centres, nearest = kmeans2(inside, min(count, len(np.unique(inside[:, -1]))), iter=15, minit="++", rng=rng)
    for _ in range(ROUNDS):
        noise, variance = spread(points - centres[nearest])
        nearest, offsets = _place_slides(points / noise, slides, centres / noise, variance)
        nearest = np.unique(nearest, return_inverse=True)[1]
        centres = group_means(points - noise * (offsets - offsets.mean(axis=0))[slides], nearest)
    return *spread(points - centres[nearest]), centres[np.argsort(-np.bincount(nearest), kind="stable")]


def _place_slides(
    points: np.ndarray, slides: np.ndarray, centres: np.ndarray, offset_variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest centre, and each slide's offset.

    The search starts from no offset, and again from the slide's mean. Each slide keeps the likelier outcome.
    """
    sizes, means = np.bincount(slides), group_means(points, slides)
    variances, directions = np.linalg.eigh(offset_variance)
    believed = variances.clip(0) / (variances.clip(0) + 1 / np.minimum(sizes, MOST_EVIDENCE)[:, None])
    # Distances differ only by these products, so the rounds need not touch the points again.
    closeness, outcomes = points @ centres.T - np.square(centres).sum(axis=1) / 2, []
    for offsets in (np.zeros_like(means), means):
        for _ in range(ROUNDS):
            nearest = (closeness - (offsets @ centres.T)[slides]).argmax(axis=1)
            counts = np.bincount(slides * len(centres) + nearest, minlength=len(sizes) * len(centres))
            along = (means - counts.reshape(len(sizes), -1) / sizes[:, None] @ centres) @ directions
            offsets = (believed * along) @ directions.T
        fit = 2 * np.bincount(slides, closeness[np.arange(len(points)), nearest]) / sizes
        outcomes.append((fit + (believed * np.square(along)).sum(axis=1), nearest, offsets))
    (first, *from_zero), (second, *from_mean) = outcomes
    better = second > first
    return np.where(better[slides], from_mean[0], from_zero[0]), np.where(better[:, None], from_mean[1], from_zero[1])
