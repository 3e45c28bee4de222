"""Gene discovery: every contrast, its corrections, and the checks that stand beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyutils.atlas.confounders import UNADJUSTED, Confounders
from pyutils.atlas.contrasts import Block, Contrast, for_blocks, rows_by_test, run_contrasts
from pyutils.atlas.settings import ALPHA, Settings
from pyutils.atlas.tables import GeneCount
from pyutils.cohort.genes import symbols
from pyutils.stats.bca import effect_intervals
from pyutils.stats.multiplicity import benjamini_hochberg, simes
from pyutils.stats.permutation import shuffles
from pyutils.stats.permutation_fdr import BINS, null_counts, permutation_q

UNION = "union"
ADJUSTED = ["contrast_adjusted", "effect_adjusted", "p_adjusted", "q_adjusted"]


class Discovery(NamedTuple):
    """Each is `(contrasts + 1, genes)`. The last row is the union, whose statistic is Simes's p of the others."""

    statistic: np.ndarray
    effect: np.ndarray
    z: np.ndarray
    p: np.ndarray
    q_bh: np.ndarray  # over all of a test's genes and contrasts
    # A true gene is significant in many contrasts and a false one in few, so a list of genes made from `q_bh` is too
    # often wrong. This is therefore never below the gene's own q in that test.
    q: np.ndarray


def discover(
    values: np.ndarray, contrasts: Sequence[Contrast], confounders: Confounders = UNADJUSTED, *, threads: int = 1
) -> Discovery:
    """Test `(genes, patients)`, and correct within each test."""
    tests = run_contrasts(values, contrasts, confounders, threads=threads)
    union, nothing = simes(tests.p), np.full(len(values), np.nan)
    statistic, effect, z, p = map(np.vstack, zip(tests, (union, nothing, nothing, union), strict=True))
    q_bh, q = np.empty(p.shape), np.empty(p.shape)
    for rows in families(contrasts).values():
        q_bh[rows] = benjamini_hochberg(p[rows])
        q[rows] = np.maximum(q_bh[rows], benjamini_hochberg(simes(p[rows])))
    return Discovery(statistic, effect, z, p, q_bh, q)


def families(contrasts: Sequence[Contrast]) -> dict[str, np.ndarray]:
    """The rows of a `Discovery` that are corrected together, by test."""
    return rows_by_test(contrasts) | {UNION: np.array([len(contrasts)])}


def genes_found(q: np.ndarray, contrasts: Sequence[Contrast]) -> dict[str, np.ndarray]:
    """For each test, whether each gene is significant in any of its contrasts."""
    return {test: (q[rows] < ALPHA).any(axis=0) for test, rows in families(contrasts).items()}


def genes_discovered(q: np.ndarray, contrasts: Sequence[Contrast]) -> dict[str, np.ndarray]:
    """The same, among the genes that the union finds. Six tests that each add genes would err six times as often."""
    significant = genes_found(q, contrasts)
    return {test: genes & significant[UNION] for test, genes in significant.items()}


def as_table(discovery: Discovery, contrasts: Sequence[Contrast], **labels: Sequence[str]) -> pd.DataFrame:
    """A row for each contrast and gene, in that order. `labels` are the columns that name the genes."""
    rows, genes = discovery.p.shape
    columns = {name: pd.Categorical(texts).take(np.tile(np.arange(genes), rows)) for name, texts in labels.items()}
    columns["test"] = pd.Categorical([*(contrast.test for contrast in contrasts), UNION]).repeat(genes)
    columns["contrast"] = pd.Categorical([*(contrast.name for contrast in contrasts), UNION]).repeat(genes)
    sizes = [len(contrast.patients) for contrast in contrasts]
    columns["n"] = np.repeat([*sizes, max(sizes)], genes)
    return pd.DataFrame(columns | {name: values.ravel() for name, values in discovery._asdict().items()}, copy=False)


def table_of_tests(
    values: np.ndarray,
    contrasts: Sequence[Contrast],
    confounders: Confounders,
    *,
    threads: int,
    **labels: Sequence[str],
) -> pd.DataFrame:
    """`as_table`, with `effect`, `p` and `q` twice more: `_site` within sites, and `_adjusted` for all confounders."""
    latest = discover(values, contrasts, threads=threads)
    table = as_table(latest, contrasts, **labels).assign(effect_site=np.nan, p_site=np.nan, q_site=np.nan)
    if confounders.sites is not None:
        latest = discover(values, contrasts, Confounders(confounders.sites), threads=threads)
        table = table.assign(effect_site=latest.effect.ravel(), p_site=latest.p.ravel(), q_site=latest.q.ravel())
    if confounders.depth is not None:
        latest = discover(values, contrasts, confounders, threads=threads)
    return table.assign(effect_adjusted=latest.effect.ravel(), p_adjusted=latest.p.ravel(), q_adjusted=latest.q.ravel())


def as_adjusted(table: pd.DataFrame) -> pd.DataFrame:
    """A table of tests with the adjusted results under the plain names."""
    return table.assign(**{name.removesuffix("_adjusted"): table[name] for name in ADJUSTED if name in table})


def strongest(table: pd.DataFrame, contrasts: Sequence[Contrast], by: str = "p") -> pd.DataFrame:
    """For each test and gene, in that order, the row of `as_table` that is lowest `by` that column."""
    values = _matrix(table[by], contrasts)
    best = np.array([rows[values[rows].argmin(axis=0)] for rows in families(contrasts).values()])
    return table.iloc[(best * values.shape[1] + np.arange(values.shape[1])).ravel()].reset_index(drop=True)


def _matrix(column: pd.Series, contrasts: Sequence[Contrast]) -> np.ndarray:
    """A column of `as_table` in the shape of a `Discovery`."""
    return np.asarray(column).reshape(len(contrasts) + 1, -1)


def gene_tables(
    expression: pd.DataFrame, contrasts: Sequence[Contrast], confounders: Confounders, settings: Settings
) -> tuple[pd.DataFrame, pd.DataFrame, list[GeneCount]]:
    """`genes`, `gene_summary` and `discovery`, for `(genes, patients)` expression."""
    values, names = expression.to_numpy(), expression.index
    genes = table_of_tests(
        values, contrasts, confounders, threads=settings.threads, gene=list(names), symbol=symbols(names)
    )
    genes["q_permutation"] = _permutation_q(values, contrasts, _matrix(genes["z"], contrasts), settings).ravel()

    summary = strongest(genes, contrasts)
    summary[["ci_low", "ci_high"]] = _intervals(values, contrasts, summary["contrast"], settings)
    # The strongest contrast within sites, or given depth too, may be another one.
    summary["q_site"] = strongest(genes, contrasts, "q_site")["q_site"]
    adjusted = strongest(genes, contrasts, "p_adjusted").rename(columns={"contrast": "contrast_adjusted"})
    summary[ADJUSTED] = adjusted[ADJUSTED]
    discovered = genes_discovered(_matrix(genes["q_adjusted"], contrasts), contrasts)
    summary["discovered"] = np.concatenate(list(discovered.values()))
    summary = summary.sort_values(["test", "p_adjusted", "gene"], ignore_index=True)
    return genes, summary, list(_counts(genes, values, contrasts, confounders, settings))


def _counts(
    genes: pd.DataFrame, values: np.ndarray, contrasts: Sequence[Contrast], confounders: Confounders, settings: Settings
) -> Iterator[GeneCount]:
    """Beside each test's genes, those after one shuffle across all patients and after one that keeps the strata."""

    def shuffled(order: np.ndarray, allowed_for: Confounders = UNADJUSTED) -> np.ndarray:
        # The morphology is moved, so that each patient's expression keeps its own depth.
        moved = [replace(contrast, patients=order[contrast.patients]) for contrast in contrasts]
        return discover(values, moved, allowed_for, threads=settings.threads).q

    patients, strata = values.shape[1], confounders.strata
    q_free = shuffled(shuffles(patients, count=1, seed=np.random.default_rng([settings.seed, 13]))[0])
    q_chance, within = q_free, None
    if strata is not None:
        (order,) = shuffles(patients, count=1, seed=settings.seed, strata=strata)
        q_chance, within = shuffled(order, confounders), genes_found(shuffled(order), contrasts)
    q, q_site, q_adjusted, q_bh, q_permutation = (
        _matrix(genes[name], contrasts) for name in ("q", "q_site", "q_adjusted", "q_bh", "q_permutation")
    )
    for test, rows in families(contrasts).items():
        bh, permuted = q_bh[rows] < ALPHA, q_permutation[rows] < ALPHA
        # Of the results that either correction keeps, the share that both do.
        agreement = (bh & permuted).sum() / (bh | permuted).sum() if (bh | permuted).any() else 1.0
        yield GeneCount(
            test,
            tests=len(rows) * len(values),
            genes=genes_found(q, contrasts)[test].sum(),
            genes_shuffled=genes_found(q_free, contrasts)[test].sum(),
            genes_site=None if confounders.sites is None else genes_found(q_site, contrasts)[test].sum(),
            kept_bh=None if test == UNION else bh.sum(),
            kept_permutation=None if test == UNION else permuted.sum(),
            agreement=None if test == UNION else agreement,
            discovered=genes_discovered(q_adjusted, contrasts)[test].sum(),
            discovered_shuffled=genes_discovered(q_chance, contrasts)[test].sum(),
            genes_shuffled_within=within[test].sum() if within else None,
        )


def _permutation_q(values: np.ndarray, contrasts: Sequence[Contrast], z: np.ndarray, settings: Settings) -> np.ndarray:
    """Each contrast's patients are permuted among themselves, which is all that an expected count needs."""
    null = np.zeros((len(contrasts), BINS), np.int64)

    def work(block: Block) -> None:
        # Each piece draws the permutations again, so large ones are cheaper.
        for _, piece in block.pieces(values, fewest=1024):
            null[block.rows] += null_counts(piece, block.scores, permutations=settings.permutations, seed=settings.seed)

    for_blocks(work, contrasts, threads=settings.threads)
    q = np.full(z.shape, np.nan)
    for rows in rows_by_test(contrasts).values():
        q[rows] = permutation_q(z[rows], null[rows].sum(axis=0), permutations=settings.permutations)
    return q


def _intervals(values: np.ndarray, contrasts: Sequence[Contrast], names: pd.Series, settings: Settings) -> np.ndarray:
    """`(rows, 2)` for the `names` of the `strongest` contrasts. The union has none."""
    best = pd.Index([contrast.name for contrast in contrasts]).get_indexer(names)
    limits = np.full((len(best), 2), np.nan)

    def work(block: Block) -> None:
        if len(rows := np.flatnonzero(np.isin(best, block.rows))):
            genes, gene_at = np.unique(rows % len(values), return_inverse=True)
            limits[rows] = effect_intervals(
                values[np.ix_(genes, block.patients)],
                block.scores,
                block.two_groups,
                np.column_stack([np.searchsorted(block.rows, best[rows]), gene_at]),
                resamples=settings.bootstraps,
                seed=settings.seed,
            )

    for_blocks(work, contrasts, threads=settings.threads)
    return limits
