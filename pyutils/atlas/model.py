"""The atlas itself: how it is built, saved, and given new patients."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from pyutils.atlas.charts import chart_directions, default_charts, home_charts, overlapping
from pyutils.atlas.geometry import chart_curvature, chart_graph, gaussian_curvature, local_metrics
from pyutils.atlas.orderings import placed_orderings, raw_orderings
from pyutils.atlas.settings import FEWEST_CHARTS, ORDERINGS, Settings, Skipped
from pyutils.atlas.tables import ATLAS, AtlasStamp, AtlasTables, StoredArray
from pyutils.stats.ridge import decompose
from pyutils.store.upgrades import atlas_settings

# The shared basis has the components that explain this much of the variance, within these limits.
EXPLAINED, FEWEST_COMPONENTS, MOST_COMPONENTS = 0.9, 3, 20
SMALLEST_GROUP = 5
SUMMARY = "summary."


@dataclass(frozen=True)
class Atlas:
    """Charts are numbered along the ordering."""

    patients: list[str]
    ordering: str
    mean: np.ndarray  # (dimensions,)
    basis: np.ndarray  # (dimensions, components)
    explained: np.ndarray  # (components,): shares of the variance
    coordinates: np.ndarray  # (patients, components)
    raw_orderings: np.ndarray  # (patients, orderings)
    distances: np.ndarray  # (patients,): to the home chart's centroid
    home: np.ndarray  # (patients,)
    directions: np.ndarray  # (charts, dimensions)
    centroids: np.ndarray  # (charts, dimensions), centred
    members: np.ndarray  # (charts, patients), with the overlap
    metrics: np.ndarray  # (charts, components, components)
    edges: np.ndarray  # (edges, 2)
    lengths: np.ndarray  # (edges,)
    curvature: np.ndarray  # (charts,)
    site_centre: np.ndarray | None = None  # (dimensions,): where hospitals' means were moved to, if not to `mean`
    # The atlas in `models/` has these in place of the arrays by patient that they are worked out from.
    summary: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [f"C{chart + 1:02d}" for chart in range(len(self.centroids))]

    @property
    def chart_ordering(self) -> np.ndarray:
        if self.summary:
            return self.summary["chart_ordering"]
        return chart_means(self.scaled(self.raw_orderings)[:, ORDERINGS.index(self.ordering)], self.home)

    @property
    def hotspots(self) -> np.ndarray:
        """The fifth of the charts whose curvature is largest in size."""
        return fifth(-np.abs(self.curvature))

    @property
    def ordering_limits(self) -> np.ndarray:
        """`(2, orderings)`: the lowest and the highest among the atlas's own patients."""
        return self.summary["ordering_limits"] if self.summary else np.quantile(self.raw_orderings, [0, 1], axis=0)

    @property
    def usual_distance(self) -> float:
        """Within this of their chart's centroid lie 99% of them."""
        return float(self.summary["usual_distance"][0] if self.summary else np.quantile(self.distances, 0.99))

    @property
    def overlap_sizes(self) -> np.ndarray:
        return self.summary["overlap_sizes"] if self.summary else self.members.sum(axis=1)

    def flat_curvature(self, *, seed: int) -> np.ndarray:
        """For each chart, the size of curvature that 5% of flat clouds reach."""
        if self.summary:
            return self.summary["flat_curvature"]
        clouds = gaussian_curvature(self.coordinates, self.centroids @ self.basis, seed=seed)
        return np.asarray(np.quantile(np.abs(clouds), 0.95, axis=0))

    def scaled(self, raw: np.ndarray) -> np.ndarray:
        """To [0, 1] for the atlas's own patients. New ones may lie outside."""
        lowest, highest = self.ordering_limits
        return np.asarray((raw - lowest) / (highest - lowest).clip(1e-12))

    def place(self, embeddings: pd.DataFrame) -> pd.DataFrame:
        """For each patient of `(patients, dimensions)`: the `home` chart, its `distance`, components and orderings."""
        centred = embeddings.to_numpy() - self.mean
        home, coordinates = home_charts(centred, self.directions), centred @ self.basis
        orderings = self.scaled(placed_orderings(coordinates, self.coordinates, self.raw_orderings))
        distance = np.linalg.norm(centred - self.centroids[home], axis=1)
        columns = {
            "home": home,
            "distance": distance,
            "unusual": distance > self.usual_distance,
            **{f"pc{number + 1}": coordinates[:, number] for number in range(FEWEST_COMPONENTS)},
            "ordering": orderings[:, ORDERINGS.index(self.ordering)],
            **{f"ordering_{name}": values for name, values in zip(ORDERINGS, orderings.T, strict=True)},
        }
        return pd.DataFrame(columns, embeddings.index)


def build_atlas(embeddings: pd.DataFrame, settings: Settings) -> Atlas:
    """From `(patients, dimensions)`, in any order."""
    embeddings = embeddings.sort_index()
    if len(embeddings) < (needed := FEWEST_CHARTS * settings.min_chart):
        raise Skipped(
            f"it needs {needed} patients ({FEWEST_CHARTS} charts of --atlas_min_chart {settings.min_chart}), "
            f"and there are {len(embeddings)}"
        )
    mean = embeddings.to_numpy().mean(axis=0)
    centred = embeddings.to_numpy() - mean
    basis, explained = _shared_basis(centred)
    coordinates = centred @ basis
    raw = raw_orderings(coordinates, seed=settings.seed)

    charts = min(settings.charts or default_charts(len(centred)), len(centred) // settings.min_chart)
    directions = chart_directions(centred, charts=charts, min_size=settings.min_chart, seed=settings.seed)
    if len(directions) < 2:
        raise Skipped(f"the patients do not fall into two charts of {settings.min_chart}; lower --atlas_min_chart")
    along = chart_means(raw[:, ORDERINGS.index(settings.ordering)], home_charts(centred, directions))
    directions = directions[np.argsort(along, kind="stable")]
    home = home_charts(centred, directions)
    centroids = chart_means(centred, home)
    distances = cdist(centroids, centred)
    members = overlapping(distances, home, overlap=settings.overlap, rule=settings.overlap_rule)
    metrics = local_metrics(coordinates, members)
    edges, lengths = chart_graph(centroids, centroids @ basis, metrics, neighbours=settings.neighbours)
    return Atlas(
        patients=list(embeddings.index),
        ordering=settings.ordering,
        mean=mean,
        basis=basis,
        explained=explained,
        coordinates=coordinates,
        raw_orderings=raw,
        distances=distances[home, np.arange(len(home))],
        home=home,
        directions=directions,
        centroids=centroids,
        members=members,
        metrics=metrics,
        edges=edges,
        lengths=lengths,
        curvature=chart_curvature(coordinates, centroids @ basis),
    )


def without_patients(atlas: Atlas, *, patients: list[str], flat_curvature: np.ndarray) -> Atlas:
    """With no row about one patient. It gives new patients the same charts, components and direct orderings.

    The orderings that exist only on the graph of patients are taken from the nearest small group's mean.
    """
    summary = {name: getattr(atlas, name) for name in ("chart_ordering", "ordering_limits", "overlap_sizes")}
    summary |= {"usual_distance": np.array([atlas.usual_distance]), "flat_curvature": flat_curvature}
    groups = list(_small_groups(atlas.coordinates, np.arange(len(atlas.coordinates))))
    return replace(
        atlas,
        patients=patients,
        coordinates=np.array([atlas.coordinates[group].mean(axis=0) for group in groups]),
        raw_orderings=np.array([atlas.raw_orderings[group].mean(axis=0) for group in groups]),
        distances=np.empty(0),
        home=np.empty(0, int),
        members=np.empty((len(atlas.centroids), 0), bool),
        summary=summary,
    )


def _small_groups(coordinates: np.ndarray, patients: np.ndarray) -> Iterator[np.ndarray]:
    """Halve the patients along their widest component, for as long as each half is large enough."""
    if len(patients) < 2 * SMALLEST_GROUP:
        yield patients
        return
    along = coordinates[patients, coordinates[patients].var(axis=0).argmax()]
    for half in np.array_split(patients[np.argsort(along, kind="stable")], 2):
        yield from _small_groups(coordinates, half)


def chart_means(values: np.ndarray, home: np.ndarray) -> np.ndarray:
    """`(charts, …)` from `(patients, …)`."""
    return np.array([values[home == chart].mean(axis=0) for chart in range(home.max() + 1)])


def fifth(values: np.ndarray) -> np.ndarray:
    """The positions of the lowest fifth, rounded up."""
    return np.sort(np.argsort(values, kind="stable")[: -(-len(values) // 5)])


def save_atlas(atlas: Atlas, path: Path, stamp: AtlasStamp) -> None:
    parts = vars(atlas) | {SUMMARY + name: part for name, part in atlas.summary.items()}
    arrays = [
        StoredArray(name, part.dtype.name, list(part.shape), part.ravel().astype(float))
        for name, part in parts.items()
        if isinstance(part, np.ndarray)
    ]
    ATLAS.write(path, arrays, {**stamp, "patients": atlas.patients, "ordering": atlas.ordering})


def load_atlas(path: Path) -> tuple[Atlas, AtlasStamp]:
    """The atlas, and what its file says of itself."""
    stamp = ATLAS.provenance(path)
    stamp["settings"] = atlas_settings(stamp.get("settings", {}))
    arrays = {row.name: row.values.astype(row.type).reshape(row.shape) for row in ATLAS.rows(path)}
    summary = {name.removeprefix(SUMMARY): arrays.pop(name) for name in list(arrays) if name.startswith(SUMMARY)}
    return Atlas(stamp.pop("patients"), stamp.pop("ordering"), **arrays, summary=summary), cast(AtlasStamp, stamp)


def save_for_applying(folder: Path, renamed: Callable[[Iterable[str]], list[str]], out: Path) -> None:
    """What --apply needs of a finished atlas's folder, with no row about one patient."""
    atlas, stamp = load_atlas(folder / "atlas.parquet")
    tables = AtlasTables.read(folder, "charts", "gene_summary")
    flat = np.array([chart.gaussian_95 for chart in tables.charts])
    save_atlas(
        without_patients(atlas, patients=renamed(atlas.patients), flat_curvature=flat), out / "atlas.parquet", stamp
    )
    AtlasTables.kinds()["gene_summary"].write(out / "gene_summary.parquet", tables.gene_summary)


def _shared_basis(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Principal axes, each signed so that its largest loading is positive, and their shares of the variance."""
    scores, variances = decompose(centred)
    if len(variances) < FEWEST_COMPONENTS:
        raise Skipped(f"the patients' embeddings differ in fewer than {FEWEST_COMPONENTS} directions")
    shares = variances / variances.sum()
    count = np.clip(np.searchsorted(shares.cumsum(), EXPLAINED) + 1, FEWEST_COMPONENTS, MOST_COMPONENTS)
    axes = centred.T @ scores[:, :count] / np.sqrt(variances[:count])
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)]), shares[:count]
