"""Error rates on simulated tables. CI runs the short form of each, and `make test-simulations` the long."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from pyutils.benchmark.comparisons import compare
from pyutils.benchmark.harness import score
from pyutils.predict.competitor import Competitor
from pyutils.predict.study import Study
from pyutils.verdict.rule import NEGATIVE
from tests.fixtures.endpoints import Cohort
from tests.fixtures.rates import assert_rate_at_most, assert_valid
from tests.fixtures.studies import adjusted, flat, judged, planted

pytestmark = pytest.mark.parametrize(
    "runs",
    [pytest.param(40, marks=[pytest.mark.slow, pytest.mark.ci]), pytest.param(200, marks=pytest.mark.simulation)],
)
PATIENTS = 200
IDS = [f"p{number:03d}" for number in range(PATIENTS)]
EXPECTED = {
    "morphology": "beyond_controls",
    "composition": "not_beyond_composition",
    "hospital": "confounded",
    "noise": "no_signal",
}


def study_of(target, seed, **parts):
    folds = pd.Series(np.arange(PATIENTS) % 5, IDS)
    return Study(pd.DataFrame({"target": target}, IDS), folds, permutations=199, seed=seed, **parts)


def competitor(values):
    return Competitor("features", pd.DataFrame(values, IDS), "primary")


def test_each_planted_programme_gets_its_verdict(runs):
    right = Counter()
    for seed in range(runs):
        embedding, study = planted(seed)
        right.update(target for target, verdict in judged(study, embedding).items() if verdict == EXPECTED[target])
    print(f"\nright verdicts of {runs}: {dict(right)}")
    for target in EXPECTED:
        assert_rate_at_most(0.05, runs - right[target], runs)


def test_a_target_that_the_controls_have_no_part_in_seldom_gets_a_negative_verdict(runs):
    """Its signal is weak, so that many a gate fails. In half of the cohorts a random stage is missing for 45%."""
    found = Counter()
    for cohort in (Cohort(seed, patients=300) for seed in range(runs)):
        rng, causes = cohort.rng, np.outer(cohort.morphology, [0.2, 0.3, 0.4]) + cohort.rng.normal(size=(300, 3))
        stage = pd.DataFrame({"stage": rng.choice(list("ABCDEFGHIJKL"), 300)}, cohort.ids, dtype=object)
        study = cohort.study(np.column_stack([causes[:, :2], causes[:, 2] > 0.8]), "site", "composition", "cells")
        known = stage[rng.random(300) > 0.45 * (cohort.seed % 2)]
        found.update(judged(replace(study, known=known), cohort.embedding).items())
    print(f"\nverdicts of {runs}: {sorted(found.items())}")
    for target, verdict in product("012", NEGATIVE.values()):
        assert_rate_at_most(0.05, found[target, verdict], runs)
    assert sum(found[target, "inconclusive"] for target in "012") > runs / 10


@pytest.mark.parametrize("signal", [0, 0.3, 1.5])
def test_the_paired_test_of_two_equally_good_models(rough_intervals, runs, signal):
    p_values = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        cause = rng.normal(size=(PATIENTS, 1))
        first, second = (competitor(0.4 * cause + rng.normal(size=(PATIENTS, 20))) for _ in range(2))
        study = study_of(signal * cause[:, 0] + rng.normal(size=PATIENTS), seed)
        p_values.append(flat(compare(first, second, study))["comparisons"][0]["p"])
    assert_valid(f"paired test, signal {signal}", p_values)


@pytest.mark.parametrize("columns", [5, 54])
def test_the_adjusted_test_when_the_controls_explain_everything(rough_intervals, runs, columns):
    p_values = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        # Like counts of cells, the columns are correlated.
        controls = rng.normal(size=(PATIENTS, 5)) @ rng.normal(size=(5, columns)) + rng.normal(size=(PATIENTS, columns))
        explained = controls @ rng.normal(size=columns)
        embedding = controls @ rng.normal(size=(columns, 384)) / np.sqrt(columns) + 2 * rng.normal(size=(PATIENTS, 384))
        target = explained / explained.std() + rng.normal(size=PATIENTS)
        study = study_of(target, seed, controls={"cells": pd.DataFrame(controls, IDS)})
        row = adjusted(competitor(embedding), study)[0]
        assert row["components"] == (50 if columns == 54 else None)
        p_values.append(row["p"])
    assert_valid(f"adjusted test, {columns} columns", p_values)


def test_held_out_sites_under_a_pure_site_effect(rough_intervals, runs):
    p_values = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        site = rng.integers(10, size=PATIENTS)
        embedding = rng.normal(size=(10, 32))[site] + rng.normal(size=(PATIENTS, 32))
        study = study_of(rng.normal(size=10)[site] + rng.normal(size=PATIENTS), seed, sites=pd.Series(site, IDS))
        p_values.append(flat(score(competitor(embedding), study, split="site"))["scores"][0]["p"])
    assert_valid("held-out sites", p_values)
