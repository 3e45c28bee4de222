"""Signatures, clinical columns and covariates against the atlas's axes, before and after confounders."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from pyutils.atlas.settings import ALPHA, Settings, Skipped
from pyutils.atlas.tables import ATLAS_TABLES, AXES
from pyutils.cohort.traits import columns_of
from pyutils.stats.multiplicity import hierarchical_bh
from pyutils.stats.partial import partial_spearman, rank_basis
from pyutils.stats.permutation import permutation_blocks
from pyutils.stats.rank_tests import centred_ranks, rank_tests
from pyutils.tables.parquet import Row

MIN_PATIENTS, MIN_DIFFERENT = 10, 5


def confounders_named(traits: Mapping[str, pd.DataFrame], names: Sequence[str]) -> dict[str, pd.DataFrame]:
    """The columns of each name that has any: a whole family, or one column of the user's."""
    found = {}
    for name in names:
        parts = [t if family == name.casefold() else t[columns_of(t, name)] for family, t in traits.items()]
        if parts := [part for part in parts if len(part.columns)]:
            found[name] = pd.concat(parts, axis=1)
    return found


def association_tables(
    traits: Mapping[str, pd.DataFrame],
    placed: pd.DataFrame,
    confounders: Mapping[str, pd.DataFrame],
    settings: Settings,
) -> dict[str, pd.DataFrame]:
    """`associations` and `confounding`. Every frame is indexed by patient."""
    axes = placed[list(AXES)]
    given = pd.concat(confounders, axis=1).reindex(axes.index).dropna() if confounders else None

    # With hundreds of hospitals this is most of the work, and most traits are of the same patients.
    @lru_cache(maxsize=2)
    def basis(patients: tuple[str, ...]) -> np.ndarray:
        assert given is not None
        return rank_basis(given.loc[list(patients)].to_numpy(float).T)

    rows = [
        {"family": family, "feature": name} | row
        for family, table in sorted(traits.items())
        for name, values in _features(table.reindex(axes.index))
        for row in _associate(values.dropna(), axes, given, basis, settings)
    ]
    if not rows:
        raise Skipped("there is no --clinical, --signatures or --covariates table, and no site")
    table = ATLAS_TABLES.frame("associations", rows)
    for suffix in ("", "_adjusted"):
        p = table[f"p{suffix}"].to_numpy(float)
        table[f"q{suffix}"] = hierarchical_bh(p, table["family"].to_numpy(str), alpha=ALPHA)
    before, after, compared = table["q"] < ALPHA, table["q_adjusted"] < ALPHA, table["p_adjusted"].notna()
    table["change"] = np.select([before & after, before & compared, after], ["kept", "lost", "new"], None)  # type: ignore[call-overload]
    both = table[compared]
    counts = [
        {"family": family, "given": ", ".join(confounders), "tests": len(own), "shrinkage": _shrinkage(own)}
        | {change: (own["change"] == change).sum() for change in ("kept", "lost", "new")}
        for family, own in ([("all", both), *both.groupby("family")] if len(both) else [])
    ]
    return {"associations": table, "confounding": ATLAS_TABLES.frame("confounding", counts)}


def _features(table: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Of two classes, the first says nothing that the second does not."""
    columns = pd.Series(sorted(table.columns), dtype=str)
    for _, own in columns.groupby([name.partition("=")[0] for name in columns]):
        mirrored = len(own) == 2 and table[own].sum(axis=1, min_count=1).dropna().eq(1).all()
        yield from table[own.iloc[int(mirrored) :]].items()


def _associate(
    values: pd.Series,
    axes: pd.DataFrame,
    given: pd.DataFrame | None,
    basis: Callable[[tuple[str, ...]], np.ndarray],
    settings: Settings,
) -> list[Row]:
    rows: list[Row] = [{"axis": axis, "n": len(values)} for axis in axes]
    if len(values) < MIN_PATIENTS or len(values) - values.value_counts().max() < MIN_DIFFERENT:
        reason = f"it needs {MIN_PATIENTS} patients with a value, {MIN_DIFFERENT} of whom differ from the rest"
        return [row | {"reason": reason} for row in rows]
    feature = values.to_numpy(float)[None]
    tests = rank_tests(feature, axes.loc[values.index].to_numpy().T, np.zeros(len(rows), bool))
    ranks, line = centred_ranks(feature)[0], np.arange(len(values)) - (len(values) - 1) / 2
    blocks = permutation_blocks(len(values), permutations=settings.permutations, seed=settings.seed)
    random = np.abs(np.concatenate([line @ ranks[order] for order in blocks])) / np.sqrt(
        (line @ line) * (ranks @ ranks)
    )
    for row, rho, p in zip(rows, tests.effect[:, 0], tests.p[:, 0], strict=True):
        row |= {"rho": rho, "p": p, "p_random": (1 + np.sum(random >= abs(rho) - 1e-12)) / (1 + len(random))}
    if given is None:
        return rows
    known = values.index.intersection(given.index)
    own, along = (table.loc[known].to_numpy(float).T for table in (values, axes))
    if len(known) < MIN_PATIENTS or (partial := partial_spearman(own, along, basis(tuple(known)))) is None:
        return [
            row | {"reason": "not adjusted: the confounders leave nothing of it, or too few patients"} for row in rows
        ]
    return [
        row | {"n_adjusted": len(known), "rho_adjusted": rho, "p_adjusted": p}
        for row, rho, p in zip(rows, *partial, strict=True)
    ]


def _shrinkage(table: pd.DataFrame) -> float | None:
    """The median share of ρ that adjustment takes from the associations found without it."""
    found = table[table["q"] < ALPHA]
    return float((1 - found["rho_adjusted"] / found["rho"]).median()) if len(found) else None
