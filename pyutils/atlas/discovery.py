"""Gene discovery: every contrast, its corrections, and the checks that stand beside it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyutils.atlas.confounders import Confounders, site_strata
from pyutils.atlas.contrasts import Block, Contrast, for_blocks, rows_by_test, run_contrasts
from pyutils.atlas.settings import ALPHA, Settings
from pyutils.stats.bca import effect_intervals
from pyutils.stats.multiplicity import benjamini_hochberg, simes
from pyutils.stats.permutation_fdr import BINS, null_counts, permutation_q
from pyutils.stats.rank_tests import RankTests

UNION = "union"
ADJUSTED = ["contrast_adjusted", "effect_adjusted", "p_adjusted", "q_adjusted"]


def discover(
    values: np.ndarray,
    contrasts: Sequence[Contrast],
    *,
    strata: np.ndarray | None = None,
    depth: np.ndarray | None = None,
    threads: int = 1,
) -> dict[str, np.ndarray]:
    """`statistic`, `effect`, `z`, `p`, `q_bh` and `q` for `(genes, patients)`, each `(contrasts + 1, genes)`.

    The last row is the union: Simes's p over all of a gene's contrasts, which is also its statistic.

    `q_bh` is over all of a test's genes and contrasts. A true gene is found in many contrasts and a false one in few,
    so a list of genes made from it is too often wrong. `q` is therefore never below the gene's own q in that test.
    """
    tests = run_contrasts(values, contrasts, strata=strata, depth=depth, threads=threads)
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


def genes_discovered(q: np.ndarray, contrasts: Sequence[Contrast]) -> dict[str, np.ndarray]:
    """The same, among the genes that the union finds. Six tests that each add genes would err six times as often."""
    found = genes_found(q, contrasts)
    return {test: own & found[UNION] for test, own in found.items()}


def with_site(
    values: np.ndarray,
    contrasts: Sequence[Contrast],
    sites: pd.Series,
    *,
    threads: int,
    depth: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """`discover`, and `effect`, `p` and `q` twice more: `_site` within sites or NaN, `_adjusted` given all there is."""
    found, strata = discover(values, contrasts, threads=threads), site_strata(sites)
    within = None if strata is None else discover(values, contrasts, strata=strata, threads=threads)
    adjusted = within or found
    if depth is not None:
        adjusted = discover(values, contrasts, strata=strata, depth=depth, threads=threads)
    for name in ("effect", "p", "q"):
        found[f"{name}_site"] = within[name] if within else np.full_like(found[name], np.nan)
        found[f"{name}_adjusted"] = adjusted[name]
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
    depth: np.ndarray | None = None,
) -> dict[str, Any]:
    """`genes`, `gene_summary` and `discovery`, for `(genes, patients)` expression."""
    values, rows_of = expression.to_numpy(), families(contrasts)
    chance = _chance_counts(values, contrasts, Confounders(site_strata(sites), depth), settings)
    found = with_site(values, contrasts, sites, threads=settings.threads, depth=depth)
    found["q_permutation"] = _permutation_q(values, contrasts, found["z"], settings)
    genes = as_table(found, contrasts, gene=list(expression.index), symbol=symbols)

    def strongest(p: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
        best = np.array([rows[p[rows].argmin(axis=0)] for rows in rows_of.values()])
        return best, genes.iloc[(best * len(values) + np.arange(len(values))).ravel()].reset_index(drop=True)

    best, summary = strongest(found["p"])
    summary[["ci_low", "ci_high"]] = _intervals(values, contrasts, best, settings).reshape(-1, 2)
    # The strongest contrast within sites, or given depth too, may be another one.
    summary["q_site"] = np.ravel([found["q_site"][rows].min(axis=0) for rows in rows_of.values()])
    adjusted = strongest(found["p_adjusted"])[1].rename(columns={"contrast": "contrast_adjusted"})
    summary[ADJUSTED] = adjusted[ADJUSTED]
    discovered = genes_discovered(found["q_adjusted"], contrasts)
    summary["discovered"] = np.concatenate(list(discovered.values()))

    real, within = (genes_found(found[q], contrasts) for q in ("q", "q_site"))
    counts = [
        {
            "test": test,
            "tests": len(rows) * len(values),
            "discovered": discovered[test].sum(),
            "genes": real[test].sum(),
            "genes_site": None if site_strata(sites) is None else within[test].sum(),
            **{name: own[test].sum() for name, own in chance.items()},
            **({} if test == UNION else _agreement(found["q_bh"][rows] < ALPHA, found["q_permutation"][rows] < ALPHA)),
        }
        for test, rows in rows_of.items()
    ]
    summary = summary.sort_values(["test", "p_adjusted", "gene"], ignore_index=True)
    return {"genes": genes, "gene_summary": summary, "discovery": counts}


def _chance_counts(
    values: np.ndarray, contrasts: Sequence[Contrast], given: Confounders, settings: Settings
) -> dict[str, dict[str, np.ndarray]]:
    """The genes found after one shuffle across all patients, and after one that keeps hospital and depth."""
    threads, rng = settings.threads, np.random.default_rng([settings.seed, 13])
    free = discover(values, shuffled(contrasts, rng), threads=threads)["q"]
    if given.strata is None:
        return {
            "genes_shuffled": genes_found(free, contrasts),
            "discovered_shuffled": genes_discovered(free, contrasts),
        }
    # The morphology is moved, so that each patient's expression keeps its own depth.
    (order,) = given.shuffles(values.shape[1], count=1, seed=settings.seed)
    moved = [replace(contrast, patients=order[contrast.patients]) for contrast in contrasts]
    return {
        "genes_shuffled": genes_found(free, contrasts),
        "genes_shuffled_within": genes_found(discover(values, moved, threads=threads)["q"], contrasts),
        "discovered_shuffled": genes_discovered(
            discover(values, moved, strata=given.sites, depth=given.depth, threads=threads)["q"], contrasts
        ),
    }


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


def as_adjusted(table: pd.DataFrame) -> pd.DataFrame:
    """A table of tests with the adjusted results under the plain names."""
    return table.assign(**{name.removesuffix("_adjusted"): table[name] for name in ADJUSTED if name in table})
