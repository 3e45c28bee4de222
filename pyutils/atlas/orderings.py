"""Ways of putting patients in one line, none of which sees a label."""

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.sparse.linalg import eigsh
from scipy.spatial import KDTree

NEIGHBOURS, DIFFUSION_COMPONENTS = 10, 10


def raw_orderings(coordinates: np.ndarray, *, seed: int) -> np.ndarray:
    """`(patients, ORDERINGS)`, not yet scaled. The endpoint is the patient farthest from the highest PC1."""
    graph = _patient_graph(coordinates)
    root = int(dijkstra(graph, indices=coordinates[:, 0].argmax()).argmax())
    random = np.random.default_rng([seed, 11]).random(len(coordinates))
    return np.column_stack([_direct(coordinates), _pseudotime(graph, root), dijkstra(graph, indices=root), random])


def placed_orderings(new: np.ndarray, coordinates: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """The same for new patients. What exists only on the graph is taken from the nearest patient of the atlas."""
    direct = _direct(new)
    return np.column_stack([direct, raw[KDTree(coordinates).query(new)[1], direct.shape[1] :]])


def _direct(coordinates: np.ndarray) -> np.ndarray:
    return np.column_stack([np.linalg.norm(coordinates[:, :3], axis=1), coordinates[:, :2]])


def _patient_graph(coordinates: np.ndarray) -> csr_array:
    """Symmetric distances to the nearest patients. Pieces are joined where they come closest."""
    count = len(coordinates)
    ends = KDTree(coordinates).query(coordinates, min(NEIGHBOURS + 1, count))[1]
    pairs = np.column_stack([np.repeat(np.arange(count), ends.shape[1]), ends.ravel()])
    while True:
        lengths = np.linalg.norm(coordinates[pairs[:, 0]] - coordinates[pairs[:, 1]], axis=1)
        graph = coo_array((lengths + 1e-9 * coordinates.std(), tuple(pairs.T)), (count, count)).tocsr()
        pieces, piece = connected_components(graph, directed=False)
        if pieces == 1:
            return graph.maximum(graph.T)
        inside, outside = np.flatnonzero(piece == 0), np.flatnonzero(piece != 0)
        gaps, nearest = KDTree(coordinates[outside]).query(coordinates[inside])
        pairs = np.vstack([pairs, [inside[gaps.argmin()], outside[nearest[gaps.argmin()]]]])


def _pseudotime(graph: csr_array, root: int) -> np.ndarray:
    """The distance from the root in diffusion components, each weighted by λ / (1 − λ)."""
    reach = graph.max(axis=1).toarray().ravel()
    edges = graph.tocoo()
    affinity = csr_array((np.exp(-np.square(edges.data) / (reach[edges.row] * reach[edges.col])), edges.coords))
    scale = diags_array(affinity.sum(axis=1) ** -0.5)
    components = min(DIFFUSION_COMPONENTS + 1, len(reach) - 1)
    # The start vector is given because ARPACK would draw its own.
    values, vectors = eigsh(scale @ affinity @ scale, components, which="LA", v0=np.cos(np.arange(len(reach))))
    spread = (scale @ vectors)[:, :-1] * values[:-1] / (1 - values[:-1]).clip(1e-9)
    return np.asarray(np.linalg.norm(spread - spread[root], axis=1))
