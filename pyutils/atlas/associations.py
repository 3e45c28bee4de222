"""Signatures, clinical columns and covariates against the atlas's axes, before and after confounders."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from pyutils.atlas.settings import ALPHA, Settings, Skipped
from pyutils.atlas.tables import AXES, Association, Confounding
from pyutils.cohort.traits import columns_of
from pyutils.stats.multiplicity import hierarchical_bh
from pyutils.stats.partial import partial_spearman, rank_basis
from pyutils.stats.permutation import p_value, permutation_blocks
from pyutils.stats.rank_tests import centred_ranks, rank_tests

MIN_PATIENTS, MIN_DIFFERENT = 10, 5
TOO_FEW = f"it needs {MIN_PATIENTS} patients with a value, {MIN_DIFFERENT} of whom differ from the rest"
NOT_ADJUSTED = "not adjusted: the confounders leave nothing of it, or too few patients"


def confounders_named(traits: Mapping[str, pd.DataFrame], names: Sequence[str]) -> dict[str, pd.DataFrame]:
    """The columns of each name that has any: a whole family, or one column of the user's."""
    columns = {}
    for name in names:
        parts = [t if family == name.casefold() else t[columns_of(t, name)] for family, t in traits.items()]
        if parts := [part for part in parts if len(part.columns)]:
            columns[name] = pd.concat(parts, axis=1)
    return columns


def association_rows(
    traits: Mapping[str, pd.DataFrame],
    placed: pd.DataFrame,
    confounders: Mapping[str, pd.DataFrame],
    settings: Settings,
) -> list[Association]:
    """Every frame is indexed by patient."""
    axes = placed[list(AXES)]
    complete = pd.concat(confounders, axis=1).reindex(axes.index).dropna() if confounders else pd.DataFrame()

    # With hundreds of hospitals this is most of the work, and most traits are of the same patients.
    @lru_cache(maxsize=2)
    def basis(patients: tuple[str, ...]) -> np.ndarray:
        return rank_basis(complete.loc[list(patients)].to_numpy(float).T)

    def associate(family: str, feature: str, values: pd.Series) -> list[Association]:
        rows = [Association(family, feature, axis, len(values)) for axis in AXES]
        if len(values) < MIN_PATIENTS or len(values) - values.value_counts().max() < MIN_DIFFERENT:
            return [replace(row, reason=TOO_FEW) for row in rows]
        plain = _correlations(values.to_numpy(float), axes.loc[values.index].to_numpy().T, settings)
        rows = [replace(row, rho=rho, p=p, p_random=random) for row, (rho, p, random) in zip(rows, plain, strict=True)]
        if not confounders:
            return rows
        known = values.index.intersection(complete.index)
        trait, along = (table.loc[known].to_numpy(float).T for table in (values, axes))
        if len(known) < MIN_PATIENTS or (partial := partial_spearman(trait, along, basis(tuple(known)))) is None:
            return [replace(row, reason=NOT_ADJUSTED) for row in rows]
        return [
            replace(row, n_adjusted=len(known), rho_adjusted=rho, p_adjusted=p)
            for row, rho, p in zip(rows, *partial, strict=True)
        ]

    rows = [
        row
        for family, table in sorted(traits.items())
        for feature, values in _features(table.reindex(axes.index))
        for row in associate(family, feature, values.dropna())
    ]
    if not rows:
        raise Skipped("there is no --clinical, --signatures or --covariates table, and no site")
    return list(_corrected(rows))


def _features(table: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Of two classes, the first says nothing that the second does not."""
    columns = pd.Series(sorted(table.columns), dtype=str)
    for _, classes in columns.groupby([name.partition("=")[0] for name in columns]):
        mirrored = len(classes) == 2 and table[classes].sum(axis=1, min_count=1).dropna().eq(1).all()
        yield from table[classes.iloc[int(mirrored) :]].items()


def _correlations(values: np.ndarray, axes: np.ndarray, settings: Settings) -> list[tuple[float, float, float]]:
    """For `(patients,)` with each of `(axes, patients)`: ρ, its p, and its p among random orderings."""
    tests = rank_tests(values[None], axes, np.zeros(len(axes), bool))
    ranks, line = centred_ranks(values[None])[0], np.arange(len(values)) - (len(values) - 1) / 2
    blocks = permutation_blocks(len(values), permutations=settings.permutations, seed=settings.seed)
    null = np.abs(np.concatenate([line @ ranks[order] for order in blocks])) / np.sqrt((line @ line) * (ranks @ ranks))
    return [(rho, p, p_value(abs(rho), null)) for rho, p in zip(tests.effect[:, 0], tests.p[:, 0], strict=True)]


def _corrected(rows: Sequence[Association]) -> Iterator[Association]:
    families, p = np.array([row.family for row in rows]), np.array([(row.p, row.p_adjusted) for row in rows], float)
    before, after = (hierarchical_bh(column, families, alpha=ALPHA) for column in p.T)
    for row, q, q_adjusted in zip(rows, before, after, strict=True):
        if q_adjusted < ALPHA:
            row = replace(row, change="kept" if q < ALPHA else "new")
        elif q < ALPHA and row.p_adjusted is not None:
            row = replace(row, change="lost")
        yield replace(row, q=q, q_adjusted=q_adjusted)


def confounding_rows(associations: Sequence[Association], confounders: Sequence[str]) -> Iterator[Confounding]:
    """Shrinkage is the median share of ρ that adjustment takes from the associations that hold without it."""
    adjusted = [row for row in associations if row.p_adjusted is not None]
    families = sorted({row.family for row in adjusted})
    by_family = [(family, [row for row in adjusted if row.family == family]) for family in families]
    for family, rows in [("all", adjusted), *by_family] if adjusted else []:
        changes = Counter(row.change for row in rows)
        rho = np.array([(row.rho, row.rho_adjusted) for row in rows if row.change in ("kept", "lost")])
        shrinkage = float(np.median(1 - rho[:, 1] / rho[:, 0])) if len(rho) else None
        yield Confounding(
            family, ", ".join(confounders), len(rows), changes["kept"], changes["lost"], changes["new"], shrinkage
        )
