"""The genes that an analysis can use."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pyutils.readers.expression import ENTREZ_SUFFIX
from pyutils.tables.results import Exclusion

# A gene may lack this share of its values, which are then its median. A patient may lack half of theirs.
MOST_MISSING = 0.2


def with_expression(expression: pd.DataFrame | None) -> list[str]:
    """The patients of `(patients, genes)` who have values for half of the genes that anyone has."""
    if expression is None:
        return []
    measured = expression.notna()
    return sorted(expression.index[2 * measured.sum(axis=1) >= measured.any().sum()])


def variable_genes(
    expression: pd.DataFrame, patients: Iterable[str], *, limit: int, scope: str
) -> tuple[pd.DataFrame, list[Exclusion]]:
    """`(genes, patients)` for the most variable genes of `(patients, genes)`, sorted by name and with no gap."""
    values = expression.to_numpy().T.take(expression.index.get_indexer(list(patients)), axis=1)
    rows = []
    for name, row in zip(expression.columns, values, strict=True):
        missing = np.isnan(row)
        if 0 < missing.mean() <= MOST_MISSING:
            row[missing] = np.median(row[~missing])
        rows.append((name, missing.mean(), row.mean(), row.var() if np.ptp(row) else 0))
    genes = pd.DataFrame(rows, columns=["name", "missing", "mean", "variance"])
    genes = genes.sort_values(["mean", "variance"], ascending=False).assign(reason=None)
    for left_out, reason in (
        (genes["name"] == "", "it has no name"),
        (genes["missing"] > MOST_MISSING, f"over {MOST_MISSING:.0%} of its values are missing"),
        (genes["variance"] == 0, "does not vary among the patients"),
        (genes["name"].duplicated(), "measured more than once; the most highly expressed is used"),
    ):
        genes.loc[left_out & genes["reason"].isna(), "reason"] = reason
    usable = genes[genes["reason"].isna()].sort_values(["variance", "name"], ascending=[False, True])
    genes.loc[usable.index[limit:], "reason"] = f"not among the {limit:,} most variable"
    genes = genes.sort_values(["name", "reason"])
    kept = genes[genes["reason"].isna()]
    exclusions = [Exclusion("gene", row.name, scope, row.reason) for row in genes.dropna(subset="reason").itertuples()]
    filled = "missing values are left out by giving them the gene's median"
    exclusions += [Exclusion("values", name, scope, filled) for name in kept["name"][kept["missing"] > 0]]
    return pd.DataFrame(values[kept.index], list(kept["name"]), list(patients), copy=False), exclusions


def symbols(genes: Iterable[str]) -> list[str]:
    """Names without an Entrez suffix, unless another gene would then have the same."""
    names = pd.Series(list(genes))
    short = names.map(lambda name: ENTREZ_SUFFIX.sub("", name))
    return list(short.where(~short.duplicated(keep=False), names))
