"""Targets are made from real columns of TCGA-BRCA, so that it is known what carries them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from pyutils.benchmark.tables import BenchmarkTables
from pyutils.explain.measurements import carriers
from pyutils.predict.competitor import Competitor
from pyutils.predict.ensemble import Ensemble
from pyutils.predict.study import Study
from pyutils.readers.covariates import one_hot
from pyutils.stats.bootstrap import resample_counts
from pyutils.stats.folds import patient_folds
from pyutils.stats.shares import Measurements
from pyutils.verdict.assessment import held_out
from tests.fixtures.endpoints import Cohort
from tests.fixtures.studies import benchmark, flat, planted


@cache
def breast(public_data, encoder):
    slides = pd.read_csv(public_data / f"tcga_brca/{encoder}_slide_means.csv.gz", index_col=0)
    columns = pd.read_csv(public_data / "tcga_brca/pathai_covariates.csv", index_col=0)
    values, columns = slides.groupby(slides.index.str[:12]).mean().align(columns, "inner", axis=0)
    return Competitor(encoder, values, "primary"), columns, pd.Series(values.index.str[5:7], values.index, name="site")


def carried(embedding, study):
    predictions = held_out(Ensemble([embedding], replace(study, permutations=1)), list(study.targets))[1]
    return flat(BenchmarkTables(carriers=carriers(predictions, study)))["carriers"]


def largest(embedding, columns, sites, targets):
    controls = {family: columns.filter(like=f"{family}_") for family in ("composition", "cells")}
    folds = pd.Series(patient_folds(sites.index, folds=5, seed=0))
    study = Study(pd.DataFrame(targets), folds, sites, {"site": one_hot(sites), **controls})
    rows = pd.DataFrame(carried(embedding, study))
    np.testing.assert_allclose(rows.groupby("target")["share"].sum(), 1)
    return rows.sort_values("share").groupby("target").tail(1).set_index("target").loc[list(targets)]


@pytest.mark.parametrize("encoder", [pytest.param("uni", marks=pytest.mark.slow), "conch"])
def test_a_target_made_from_one_column_has_it_first_and_in_its_direction_in_90_of_100_draws(public_data, encoder):
    (embedding, columns, sites), rng = breast(public_data, encoder), np.random.default_rng(0)
    names, signs = np.resize(columns.columns, 100), rng.choice([-1, 1], 100)
    scores = (columns - columns.mean()) / columns.std()
    targets = {str(at): signs[at] * scores[names[at]] + rng.normal(0, 0.75, len(sites)) for at in range(100)}
    first = largest(embedding, columns, sites, targets)
    right = (first["carrier"] == names) & (first["direction"] == signs)
    print(f"\n{encoder}: {right.sum()} of 100; missed {sorted(names[~right])}")
    assert right.sum() >= 90


def test_a_target_that_follows_only_the_hospital_is_given_to_it(public_data):
    (embedding, columns, sites), rng = breast(public_data, "conch"), np.random.default_rng(0)
    codes = pd.factorize(sites)[0]
    targets = {
        str(at): pd.Series(rng.normal(size=99)[codes] + rng.normal(size=len(codes)), sites.index) for at in range(10)
    }
    first = largest(embedding, columns, sites, targets)
    assert (set(first["carrier"]), first["share"].min() > 0.8) == ({"site"}, True)


def test_each_planted_programme_gets_its_own_carrier_and_noise_gets_none(rough_intervals):
    embedding, study = planted(0, dimensions=32, permutations=99)
    rows = pd.DataFrame(benchmark(study, embedding)["carriers"]).sort_values("share")
    first = rows.groupby("target")["carrier"].last().to_dict()
    assert first == {"morphology": "none of these", "composition": "tumour", "hospital": "site"}


def test_a_class_is_named_with_its_direction_and_a_risk_has_one(rough_intervals):
    cohort = Cohort(0, dimensions=16)
    for study in (
        cohort.classes(-3 * cohort.tissue, "composition"),
        cohort.survival(-2 * cohort.tissue, 0, "composition"),
    ):
        first = max(carried(cohort.embedding, study), key=lambda row: row["share"])
        assert first["family"] == "composition"
        assert (first["class"] is None, first["direction"] in (-1, 1)) == (bool(study.events), True)


def test_shares_are_those_of_the_closed_form_and_copies_split_theirs():
    """With y = a + 2b + c and r(a, b) = 0.5, a has 1 + 2 × 0.5, b has 4 + 2 × 0.5, and the unmeasured c has 1."""
    rng, patients = np.random.default_rng(0), 5000
    a, b = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], patients).T
    c, unrelated, noise = rng.normal(size=(3, patients))
    counts = resample_counts(patients, seed=0, resamples=200)
    measured = Measurements(np.column_stack([a, b, b, unrelated]), np.arange(patients) % 50, counts)
    found = measured.shares(a + 2 * b + c, a + 2 * b + c + noise)
    np.testing.assert_allclose(
        found.columns.mean(axis=0) / found.total.mean(), np.array([2, 2.5, 2.5, 0]) / 8, atol=0.05
    )
    assert found.sites.mean() / found.total.mean() == pytest.approx(0, abs=0.01)
