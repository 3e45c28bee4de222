"""Do the discoveries hold in patients who had no part in them?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import zscore
from sklearn.preprocessing import normalize

from pyutils.atlas.confounders import Confounders, site_adjusted
from pyutils.atlas.contrasts import Contrast, atlas_contrasts, run_contrasts
from pyutils.atlas.discovery import as_table, discover, strongest
from pyutils.atlas.model import Atlas, build_atlas, chart_means
from pyutils.atlas.settings import ALPHA, Settings, Skipped
from pyutils.atlas.tables import Replication
from pyutils.cohort.genes import symbols, variable_genes, with_expression
from pyutils.stats.permutation import shuffles
from pyutils.stats.rank_tests import centred_ranks

REPLICATED = ("chart", "ordering")
SPLITS, HELD_OUT, TOP, SHUFFLES = 3, 0.3, 50, 100
MIN_PATIENTS, MIN_GENES = 10, 20
MEASURES = ("replicated", f"direction of the top {TOP}")


def held_out_rows(
    embeddings: pd.DataFrame, expression: pd.DataFrame, placed: pd.DataFrame, settings: Settings
) -> Iterator[Replication]:
    """Build and discover on 70% of `(patients, dimensions)` and `(genes, patients)`, and test on the rest.

    `placed` has their `site` and `depth`, which both steps allow for.
    """
    confounders = Confounders.of(placed)
    for split in range(1, SPLITS + 1):
        cohort = f"held out {split}"
        order = np.random.default_rng([settings.seed, 14, split]).permutation(len(embeddings))
        held = order < round(HELD_OUT * len(embeddings))
        built_on, tested = embeddings[~held], embeddings[held]
        if settings.site_adjusted:
            built_on = site_adjusted(built_on, placed["site"])
            tested = site_adjusted(tested, placed["site"], centre=built_on.to_numpy().mean(axis=0))
        try:
            atlas = build_atlas(built_on, settings)
        except Skipped as why:
            yield Replication(cohort, reason=f"no atlas can be built on {1 - HELD_OUT:.0%} of the patients: {why}")
            continue
        contrasts = atlas_contrasts(atlas, atlas.place(built_on), REPLICATED)
        values = expression.to_numpy().compress(~held, axis=1)
        discovery = discover(values, contrasts, confounders.take(~held), threads=settings.threads)
        genes = strongest(as_table(discovery, contrasts, gene=list(expression.index)), contrasts)
        yield from replication_rows(
            atlas, genes, tested, expression.loc[:, held], confounders.take(held), cohort=cohort, seed=settings.seed
        )


def replication_rows(
    atlas: Atlas,
    discovered: pd.DataFrame,
    embeddings: pd.DataFrame,
    expression: pd.DataFrame,
    confounders: Confounders,
    *,
    cohort: str,
    seed: int,
) -> Iterator[Replication]:
    """Place new patients, and test each gene in the contrast where `discovered` found it strongest.

    A gene replicates with p < 0.05 in the same direction. Chance is the same with the new expression shuffled.
    """
    if len(embeddings) < MIN_PATIENTS:
        yield Replication(cohort, n=len(embeddings), reason=f"it needs {MIN_PATIENTS} new patients with expression")
        return
    placed = atlas.place(embeddings)
    shared = discovered[discovered["gene"].isin(expression.index)].sort_values(["p", "gene"])
    for test in REPLICATED:
        contrasts, ranked = atlas_contrasts(atlas, placed, [test]), shared[shared["test"] == test]
        sizes = int((ranked["q"] < ALPHA).sum()), min(TOP, len(ranked))
        outcomes = _outcomes(contrasts, ranked.head(max(sizes)), expression, confounders, seed=seed)
        for measure, size, outcome in zip(MEASURES, sizes, outcomes, strict=True):
            row = Replication(cohort, test, measure, len(embeddings), size)
            if size:
                yield _beside_chance(row, outcome[:, :size].mean(axis=1))
            else:
                yield replace(row, reason="no gene to replicate")


def _outcomes(
    contrasts: list[Contrast], genes: pd.DataFrame, expression: pd.DataFrame, confounders: Confounders, *, seed: int
) -> np.ndarray:
    """`(MEASURES, 1 + SHUFFLES, genes)` bool. The scores are shuffled, so that each gene is ranked once."""
    patients, strata = expression.shape[1], confounders.strata
    if strata is None:
        drawn = shuffles(patients, count=SHUFFLES, seed=np.random.default_rng([seed, 15])).argsort(axis=1)
    else:
        drawn = shuffles(patients, count=SHUFFLES, seed=seed, strata=strata)
    outcomes = np.zeros((len(MEASURES), 1 + SHUFFLES, len(genes)), bool)
    for contrast in contrasts:
        here = (genes["contrast"] == contrast.name).to_numpy()
        versions = [contrast, *(replace(contrast, scores=contrast.scores[order]) for order in drawn)]
        tests = run_contrasts(expression.loc[list(genes["gene"][here])].to_numpy(), versions, confounders)
        # An effect of zero has no direction, whichever way its sum was rounded.
        same = tests.effect.round(12) * genes["effect"][here].to_numpy() > 0
        outcomes[:, :, here] = same & (tests.p < ALPHA), same
    return outcomes


def external_rows(
    expression: pd.DataFrame, pc1_q: np.ndarray, placed: pd.DataFrame, external: pd.DataFrame, *, seed: int
) -> Iterator[Replication]:
    """Half of the genes place each patient who has no slides in a chart, and so on PC1. The rest are tested against it.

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
        top = np.argsort(-np.abs(before), kind="stable")[:count]
        after = new_ranks[top] @ centred_ranks(position[None, external_order])[0]
        return float(np.mean(before[top] * after > 0))

    real = np.arange(len(home)), np.arange(len(patients))
    for against, orders in (
        ("shuffled placement", [(real[0], order) for order in shuffles(len(patients), count=SHUFFLES, seed=rng)]),
        ("a shuffled atlas", [(order, real[1]) for order in shuffles(len(home), count=SHUFFLES, seed=rng)]),
    ):
        row = Replication("external expression", "pc1", f"direction, against {against}", len(patients), count)
        yield _beside_chance(row, np.array([agreement(*pair) for pair in (real, *orders)]))


def matched_genes(ours: pd.Index, theirs: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """The positions in each of the genes that both have, by symbol in any letter case."""
    return np.intersect1d(np.char.upper(symbols(ours)), np.char.upper(symbols(theirs)), return_indices=True)[1:]


def _profiles(values: np.ndarray) -> np.ndarray:
    """Rows whose products are correlations."""
    return np.asarray(normalize(values - values.mean(axis=1, keepdims=True)))


def _beside_chance(row: Replication, shares: np.ndarray) -> Replication:
    """The first is the real one, and the rest are from shuffles."""
    return replace(row, value=shares[0], chance=shares[1:].mean(), chance_95=np.quantile(shares[1:], 0.95))
