"""Home charts by spherical k-means, and the overlap that geometry adds to them."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import kmeans_plusplus
from sklearn.preprocessing import normalize

from pyutils.atlas.settings import FEWEST_CHARTS

RESTARTS, ITERATIONS = 10, 100
PATIENTS_PER_CHART, MOST_CHARTS = 25, 50


def default_charts(patients: int) -> int:
    return min(max(round(patients / PATIENTS_PER_CHART), FEWEST_CHARTS), MOST_CHARTS)


def chart_directions(centred: np.ndarray, *, charts: int, min_size: int, seed: int) -> np.ndarray:
    """`(charts, dimensions)` unit vectors, each the nearest to at least `min_size` of `(patients, dimensions)`.

    A chart that stays smaller is dissolved, so there may be fewer than were asked for.
    """
    unit = normalize(centred)

    def attempt(state: int) -> np.ndarray:
        directions = kmeans_plusplus(unit, charts, random_state=state)[0]
        while True:
            directions = _settled(unit, directions)
            sizes = np.bincount(home_charts(unit, directions), minlength=len(directions))
            if sizes.min() >= min_size:
                return directions
            directions = np.delete(directions, sizes.argmin(), axis=0)

    attempts = map(attempt, np.random.default_rng([seed, 10]).integers(2**31, size=RESTARTS))
    return max(attempts, key=lambda directions: (unit @ directions.T).max(axis=1).sum())


def home_charts(centred: np.ndarray, directions: np.ndarray) -> np.ndarray:
    return np.asarray((centred @ directions.T).argmax(axis=1))


def overlapping(distances: np.ndarray, home: np.ndarray, *, overlap: float, rule: str) -> np.ndarray:
    """`(charts, patients)` bool, from their distances to the centroids.

    `nearest` adds that share of outsiders. `radius` takes everyone within 1 + `overlap` of the farthest member.
    """
    members = home == np.arange(len(distances))[:, None]
    for inside, distance in zip(members, distances, strict=True):
        if rule == "radius":
            inside |= distance <= (1 + overlap) * distance[inside].max()
        else:
            outsiders = np.flatnonzero(~inside)
            inside[outsiders[np.argsort(distance[outsiders], kind="stable")[: int(overlap * inside.sum() + 1e-9)]]] = (
                True
            )
    return np.asarray(members)


def _settled(unit: np.ndarray, directions: np.ndarray) -> np.ndarray:
    before = None
    for _ in range(ITERATIONS):
        home = home_charts(unit, directions)
        if np.array_equal(home, before):  # type: ignore[arg-type]
            break
        membership = csr_array((np.ones(len(home)), (home, np.arange(len(home)))), (len(directions), len(home)))
        directions, before = normalize(membership @ unit), home
    return directions
