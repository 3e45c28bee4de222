"""Where known driver genes rank, beside what random panels would do."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import hypergeom, mannwhitneyu, rankdata

from pyutils.atlas.confounders import Confounders
from pyutils.atlas.settings import ALPHA, ORDERINGS
from pyutils.atlas.tables import Driver, DriverRanking
from pyutils.cohort.targets import gene_columns
from pyutils.stats.rank_tests import rank_tests

PANELS = {
    "breast": ("ESR1", "FOXA1", "GATA3", "CDH1", "MKI67", "ERBB2"),
    "lung": ("EGFR", "KRAS", "TP53", "STK11", "KEAP1", "NF1"),
}


def driver_tables(
    panel: str, expression: pd.DataFrame, union: pd.DataFrame, placed: pd.DataFrame
) -> tuple[list[Driver], list[DriverRanking]]:
    """`union` has that test for the rows of `(genes, patients)` expression. Ranks allow for hospital and depth."""
    ranks, q, q_adjusted = rankdata(union["p_adjusted"]), union["q"].to_numpy(), union["q_adjusted"].to_numpy()
    names = PANELS.get(panel.casefold()) or dict.fromkeys(filter(None, map(str.strip, panel.split(","))))
    columns, significant = gene_columns(list(expression.index)), q_adjusted < ALPHA
    tested = {name: columns[name.upper()][0] for name in names if name.upper() in columns}
    drivers = [
        Driver(
            name, expression.index[at], ranks[at], ranks[at] / len(ranks), q[at], None, q_adjusted[at], significant[at]
        )
        for name, at in tested.items()
    ]
    drivers += [Driver(name, reason="not among the genes tested") for name in names if name not in tested]
    chosen = np.isin(np.arange(len(ranks)), list(tested.values()))
    if not chosen.any() or chosen.all():
        return drivers, []

    recovered = int(significant[chosen].sum())
    as_good = hypergeom.sf(recovered - 1, len(ranks), significant.sum(), chosen.sum())
    rankings = [replace(_ranking("union", ranks, chosen), recovered=recovered, random_panels=as_good)]
    orderings, confounders = placed[[f"ordering_{name}" for name in ORDERINGS]].to_numpy().T, Confounders.of(placed)
    two_groups = np.zeros(len(ORDERINGS), bool)
    tests = rank_tests(
        expression.to_numpy(), orderings, two_groups, strata=confounders.strata, covariate=confounders.depth
    )
    for name, rho in zip(ORDERINGS, tests.effect, strict=True):
        rankings.append(_ranking(name, rankdata(-np.abs(rho)), chosen))
    return drivers, rankings


def _ranking(name: str, ranks: np.ndarray, chosen: np.ndarray) -> DriverRanking:
    """The area under the curve of drivers found against other genes passed is Mann-Whitney's U, scaled."""
    test = mannwhitneyu(ranks[~chosen], ranks[chosen], alternative="greater", method="asymptotic")
    area = test.statistic / (chosen.sum() * (~chosen).sum())
    return DriverRanking(name, int(chosen.sum()), np.median(ranks[chosen]) / len(ranks), area, test.pvalue)
