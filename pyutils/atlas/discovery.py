"""Gene discovery: every contrast, its corrections, and the checks that stand beside it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyutils.atlas.contrasts import Block, Contrast, for_blocks, rows_by_test, run_contrasts
from pyutils.atlas.settings import ALPHA, Settings
from pyutils.stats.bca import effect_intervals
from pyutils.stats.multiplicity import benjamini_hochberg, simes
from pyutils.stats.permutation_fdr import BINS, null_counts, permutation_q
from pyutils.stats.rank_tests import RankTests

UNION = "union"


def discover(
    values: np.ndarray, contrasts: Sequence[Contrast], *, strata: np.ndarray | None = None, threads: int = 1
) -> dict[str, np.ndarray]:
    """`statistic`, `effect`, `z`, `p`, `q_bh` and `q` for `(genes, patients)`, each `(contrasts + 1, genes)`.

    The last row is the union: Simes's p over all of a gene's contrasts, which is also its statistic.

    `q_bh` is over all of a test's genes and contrasts. A true gene is found in many contrasts and a false one in few,
    so a list of genes made from it is too often wrong. `q` is therefore never below the gene's own q in that test.
    """
    tests = run_contrasts(values, contrasts, strata=strata, threads=threads)
    union, nothing = simes(tests.p), np.full(len(values), np.nan)
    last = RankTests(union, nothing, nothing, union)
    found = {name: np.vstack(parts) for name, *parts in zip(RankTests._fields, tests, last, strict=True)}
    found["q_bh"], found["q"] = np.empty((2, *found["p"].shape))
    for rows in families(contrasts).values():
        found["q_bh"][rows] = benjamini_hochberg(found["p"][rows])
        found["q"][rows] = np.maximum(found["q_bh"][rows], benjamini_hochberg(simes(found["p"][rows])))
    return found


def families(contrasts: Sequence[Contrast]) -> dict[str, np.ndarray]:
    """The rows of `discover` that are corrected together, by test."""
    return rows_by_test(contrasts) | {UNION: np.array([len(contrasts)])}


def shuffled(contrasts: Sequence[Contrast], rng: np.random.Generator) -> list[Contrast]:
    """The contrasts with every patient given another's expression."""
    order = rng.permutation(max(len(contrast.patients) for contrast in contrasts))
    return [replace(contrast, patients=order[contrast.patients]) for contrast in contrasts]


def genes_found(q: np.ndarray, contrasts: Sequence[Contrast]) -> dict[str, np.ndarray]:
    """For each test, whether each gene is significant in any of its contrasts."""
    return {test: (q[rows] < ALPHA).any(axis=0) for test, rows in families(contrasts).items()}


def site_strata(sites: pd.Series) -> np.ndarray | None:
    """None with fewer than two sites. Patients of unknown site are each alone, and so take no part."""
    codes = pd.factorize(sites, sort=True)[0]
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes) if sites.nunique() > 1 else None


def with_site(
    values: np.ndarray, contrasts: Sequence[Contrast], sites: pd.Series, *, threads: int
) -> dict[str, np.ndarray]:
    """`discover`, and beside it `effect_site`, `p_site` and `q_site` from ranks within sites, or NaN."""
    found, strata = discover(values, contrasts, threads=threads), site_strata(sites)
    within = None if strata is None else discover(values, contrasts, strata=strata, threads=threads)
    for name in ("effect", "p", "q"):
        found[f"{name}_site"] = within[name] if within else np.full_like(found[name], np.nan)
    return found


def as_table(found: dict[str, np.ndarray], contrasts: Sequence[Contrast], **labels: Sequence[str]) -> pd.DataFrame:
    """A row for each contrast and gene, in that order. `labels` are the columns that name the genes."""
    rows, genes = found["p"].shape
    described = {
        "test": [*(contrast.test for contrast in contrasts), UNION],
        "contrast": [*(contrast.name for contrast in contrasts), UNION],
    }
    columns = {name: pd.Categorical(texts).take(np.tile(np.arange(genes), rows)) for name, texts in labels.items()}
    columns |= {name: pd.Categorical(texts).repeat(genes) for name, texts in described.items()}
    sizes = [len(contrast.patients) for contrast in contrasts]
    columns["n"] = np.repeat([*sizes, max(sizes)], genes)
    return pd.DataFrame(columns | {name: values.ravel() for name, values in found.items()}, copy=False)


def gene_tables(
    expression: pd.DataFrame,
    symbols: Sequence[str],
    contrasts: Sequence[Contrast],
    sites: pd.Series,
    settings: Settings,
) -> dict[str, Any]:
    """`genes`, `gene_summary` and `discovery`, for `(genes, patients)` expression."""
    values, threads = expression.to_numpy(), settings.threads
    by_chance = discover(values, shuffled(contrasts, np.random.default_rng([settings.seed, 13])), threads=threads)["q"]
    found = with_site(values, contrasts, sites, threads=threads)
    found["q_permutation"] = _permutation_q(values, contrasts, found["z"], settings)
    genes = as_table(found, contrasts, gene=list(expression.index), symbol=symbols)

    columns = np.arange(len(values))
    best = np.array([rows[found["p"][rows].argmin(axis=0)] for rows in families(contrasts).values()])
    summary = genes.iloc[(best * len(values) + columns).ravel()].reset_index(drop=True)
    summary[["ci_low", "ci_high"]] = _intervals(values, contrasts, best, settings).reshape(-1, 2)
    # The strongest contrast within sites may be another one.
    summary["q_site"] = np.ravel([found["q_site"][rows].min(axis=0) for rows in families(contrasts).values()])

    real, within, chance = (genes_found(q, contrasts) for q in (found["q"], found["q_site"], by_chance))
    counts = [
        {
            "test": test,
            "tests": len(rows) * len(values),
            "genes": real[test].sum(),
            "genes_shuffled": chance[test].sum(),
            "genes_site": None if site_strata(sites) is None else within[test].sum(),
            **({} if test == UNION else _agreement(found["q_bh"][rows] < ALPHA, found["q_permutation"][rows] < ALPHA)),
        }
        for test, rows in families(contrasts).items()
    ]
    summary = summary.sort_values(["test", "p", "gene"], ignore_index=True)
    return {"genes": genes, "gene_summary": summary, "discovery": counts}


def _permutation_q(values: np.ndarray, contrasts: Sequence[Contrast], z: np.ndarray, settings: Settings) -> np.ndarray:
    """Each contrast's patients are permuted among themselves, which is all that an expected count needs."""
    null = np.zeros((len(contrasts), BINS), np.int64)

    def work(block: Block) -> None:
        for _, piece in block.pieces(values):
            null[block.rows] += null_counts(piece, block.scores, permutations=settings.permutations, seed=settings.seed)

    for_blocks(work, contrasts, threads=settings.threads)
    q = np.full(z.shape, np.nan)
    for rows in rows_by_test(contrasts).values():
        q[rows] = permutation_q(z[rows], null[rows].sum(axis=0), permutations=settings.permutations)
    return q


def _intervals(values: np.ndarray, contrasts: Sequence[Contrast], best: np.ndarray, settings: Settings) -> np.ndarray:
    """`(tests, genes, 2)` for the contrasts that `(tests, genes)` names. The union has none."""
    limits = np.full((*best.shape, 2), np.nan)

    def work(block: Block) -> None:
        tests, genes = np.nonzero(np.isin(best, block.rows))
        if len(genes):
            used, gene_at = np.unique(genes, return_inverse=True)
            wanted = np.column_stack([np.searchsorted(block.rows, best[tests, genes]), gene_at])
            limits[tests, genes] = effect_intervals(
                values[np.ix_(used, block.patients)],
                block.scores,
                block.two_groups,
                wanted,
                resamples=settings.bootstraps,
                seed=settings.seed,
            )

    for_blocks(work, contrasts, threads=settings.threads)
    return limits


def _agreement(bh: np.ndarray, permuted: np.ndarray) -> dict[str, float]:
    """Of the results that either correction keeps, the share that both do."""
    both, either = (bh & permuted).sum(), (bh | permuted).sum()
    return {"kept_bh": bh.sum(), "kept_permutation": permuted.sum(), "agreement": both / either if either else 1.0}
