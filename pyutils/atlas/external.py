"""An external cohort that has expression and no slides."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import zscore
from sklearn.preprocessing import normalize

from pyutils.atlas.model import chart_means
from pyutils.atlas.replication import MIN_PATIENTS, SHUFFLES, beside_chance
from pyutils.atlas.settings import ALPHA, Skipped
from pyutils.cohort.genes import symbols, variable_genes, with_expression
from pyutils.stats.rank_tests import centred_ranks

MIN_GENES = 20


def concordance_rows(
    expression: pd.DataFrame, pc1_q: np.ndarray, placed: pd.DataFrame, external: pd.DataFrame, *, seed: int
) -> Iterator[dict[str, Any]]:
    """Half of the genes place each external patient in a chart, and so on PC1. The other half are tested against it.

    `expression` is the atlas's `(genes, patients)`, with each gene's q for PC1, and `external` is `(patients, genes)`.
    Genes that vary together would agree under any atlas, so the second row's chance level shuffles the atlas itself.
    """
    patients = sorted(set(with_expression(external)) - set(placed.index))
    if len(patients) < MIN_PATIENTS:
        raise Skipped(f"it has {len(patients)} patients who are not in the atlas, and needs {MIN_PATIENTS}")
    theirs = variable_genes(external, patients, limit=external.shape[1], scope="external")[0]
    ours_at, theirs_at = matched_genes(expression.index, theirs.index)
    if len(ours_at) < MIN_GENES:
        raise Skipped(f"it has {len(ours_at)} of the tested genes, and needs {MIN_GENES}")
    ours, new = zscore(expression.to_numpy()[ours_at], axis=1), zscore(theirs.to_numpy()[theirs_at], axis=1)
    rng = np.random.default_rng([seed, 16])
    placing = rng.permutation(len(ours)) % 2 == 0
    count = int((pc1_q[ours_at][~placing] < ALPHA).sum())
    if not count:
        raise Skipped("no gene of the tested half follows PC1 in the atlas's own cohort")
    home, pc1 = placed["home"].to_numpy(), placed["pc1"].to_numpy()
    our_ranks, new_ranks = (normalize(centred_ranks(values[~placing])) for values in (ours, new))
    our_profiles, new_profiles = ours[placing].T, _profiles(new[placing].T)

    def agreement(atlas_order: np.ndarray, external_order: np.ndarray) -> float:
        centroids = _profiles(chart_means(our_profiles, home[atlas_order]))
        position = chart_means(pc1, home)[(new_profiles @ centroids.T).argmax(axis=1)]
        before = our_ranks @ centred_ranks(pc1[None, atlas_order])[0]
        strongest = np.argsort(-np.abs(before), kind="stable")[:count]
        after = new_ranks[strongest] @ centred_ranks(position[None, external_order])[0]
        return float(np.mean(before[strongest] * after > 0))

    real = np.arange(len(home)), np.arange(len(patients))
    for measure, orders in (
        ("direction, against shuffled placement", [(real[0], rng.permutation(real[1])) for _ in range(SHUFFLES)]),
        ("direction, against a shuffled atlas", [(rng.permutation(real[0]), real[1]) for _ in range(SHUFFLES)]),
    ):
        row = {"cohort": "external expression", "test": "pc1", "measure": measure, "n": len(patients), "genes": count}
        yield row | beside_chance(np.array([agreement(*pair) for pair in (real, *orders)]))


def matched_genes(ours: pd.Index, theirs: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """The positions in each of the genes that both have, by symbol in any letter case."""
    return np.intersect1d(np.char.upper(symbols(ours)), np.char.upper(symbols(theirs)), return_indices=True)[1:]


def _profiles(values: np.ndarray) -> np.ndarray:
    """Rows whose products are correlations."""
    return np.asarray(normalize(values - values.mean(axis=1, keepdims=True)))
