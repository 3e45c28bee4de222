"""Each kind of target holds its level, on simulated tables in which the embedding has nothing to add.

CI runs the short form of each, and `make test-simulations` the long.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pyutils.benchmark.genes import score_genes
from pyutils.benchmark.harness import score
from pyutils.predict.ensemble import Ensemble
from pyutils.verdict.assessment import held_out
from tests.fixtures.endpoints import Cohort
from tests.fixtures.rates import assert_rate_at_most, assert_valid
from tests.fixtures.studies import adjusted, flat

pytestmark = [
    pytest.mark.parametrize(
        "runs",
        [pytest.param(20, marks=[pytest.mark.slow, pytest.mark.ci]), pytest.param(200, marks=pytest.mark.simulation)],
    ),
    pytest.mark.usefixtures("rough_intervals"),
]


def plain(cohort, study):
    return flat(score(cohort.embedding, study))["scores"][0]["p"]


def gate(number):
    def tested(cohort, study):
        return next(row["p"] for row in adjusted(cohort.embedding, study) if row["gate"] == number)

    return tested


def model(cohort, study):
    scores = flat(held_out(Ensemble([cohort.embedding], study), list(study.targets))[0])["model_scores"]
    return next(row["p"] for row in scores if row["target"] == "0")


def many(cohort, cause, *controls):
    """Twelve skewed targets, which is enough for them to share a null. The first one's p is read."""
    return cohort.study(np.exp(cause[:, None] + cohort.rng.normal(size=(len(cause), 12))), *controls)


def taught(kind, cause, *controls):
    """A label that follows the `cause` and something that only the RNA sees, so the teacher has much to say."""

    def study(cohort):
        hidden = 1.5 * cohort.rng.normal(size=len(cohort.ids))
        liability = hidden + (getattr(cohort, cause) if cause else 0)
        further = {"mutation": [0.25], "survival": [0 * hidden], "classes": []}[kind]
        return cohort.taught(getattr(cohort, kind)(liability, *further, *controls), hidden)

    return study


def shuffled(kind, test):
    """The label follows what the slides show, but they are shuffled against the label and the RNA together."""

    def tested(cohort, study):
        values = cohort.embedding.values
        cohort.embedding = replace(cohort.embedding, values=values.set_axis(cohort.rng.permutation(values.index)))
        return test(cohort, study)

    return taught(kind, "morphology", "site", "composition"), tested


# The target of a cohort, and the test that must not find it.
NULLS = {
    "classes of nothing": (lambda c: c.classes(0 * c.tissue), plain),
    "classes that follow the hospital": (lambda c: c.classes(c.hospital), plain),
    "the same, given the site": (lambda c: c.classes(c.hospital, "site"), gate(2)),
    "classes that follow the tissue": (lambda c: c.classes(c.tissue, "composition"), gate(3)),
    "a mutation in a twentieth": (lambda c: c.mutation(0 * c.tissue, 0.05), plain),
    "a mutation that follows the hospital": (lambda c: c.mutation(c.hospital, 0.2, "site"), gate(2)),
    "survival of nothing": (lambda c: c.survival(0 * c.tissue, 0 * c.tissue), plain),
    "censoring that the embedding predicts": (lambda c: c.survival(0 * c.tissue, c.morphology), plain),
    "survival and censoring that follow the hospital": (lambda c: c.survival(c.hospital, -c.hospital, "site"), gate(2)),
    "survival that follows the tissue": (lambda c: c.survival(c.tissue / 2, c.morphology, "composition"), gate(3)),
    "survival that follows a covariate": (lambda c: c.survival(c.age, c.morphology, "site"), gate(5)),
    "one of many targets of nothing": (lambda c: many(c, 0 * c.tissue), plain),
    "classes of nothing, by the verdict's model": (lambda c: c.classes(0 * c.tissue), model),
    "a mutation in a twentieth, by that model": (lambda c: c.mutation(0 * c.tissue, 0.05), model),
    "censoring that the embedding predicts, by that model": (lambda c: c.survival(0 * c.tissue, c.morphology), model),
    "one of many that follow the hospital": (lambda c: many(c, c.hospital, "site"), gate(2)),
    "taught: a mutation that only the RNA sees": (taught("mutation", None), model),
    "taught: a mutation that follows the hospital": (taught("mutation", "hospital", "site"), gate(2)),
    "taught: a mutation that follows the tissue": (taught("mutation", "tissue", "composition"), gate(3)),
    "taught: classes that follow the tissue": (taught("classes", "tissue", "composition"), gate(3)),
    "taught: survival that only the RNA sees": (taught("survival", None), model),
    "taught: survival that follows a covariate": (taught("survival", "age", "site"), gate(5)),
    "taught: shuffled slides": shuffled("mutation", model),
    "taught: shuffled slides, given all controls": shuffled("mutation", gate(3)),
}


@pytest.mark.parametrize("name", NULLS)
def test_a_null_target_is_found_no_more_often_than_its_level(runs, name):
    target, test = NULLS[name]
    assert_valid(name, [test(cohort, target(cohort)) for cohort in map(Cohort, range(runs))])


def test_one_of_many_targets_that_follow_the_tissue(runs):
    p_values = []
    for cohort in map(Cohort, range(runs)):
        study = cohort.study(cohort.tissue[:, None] + cohort.rng.normal(size=(200, 11)), "composition")
        p_values += [row["p"] for row in adjusted(cohort.embedding, study) if row["target"] == "0"]
    assert_valid("one of many that follow the tissue", p_values)


def test_the_classes_own_p_values_allow_for_each_other(runs):
    found = [flat(score(cohort.embedding, cohort.classes(cohort.hospital))) for cohort in map(Cohort, range(runs))]
    rejected = sum(min(row["p"] for row in own["classes"]) <= 0.05 for own in found)
    print(f"\nany one of four classes: {rejected} of {runs} rejected")
    assert_rate_at_most(0.05, rejected, runs)


def test_genes(runs, monkeypatch):
    monkeypatch.setattr("pyutils.benchmark.genes.FEWEST_DRAWS", 199)
    tests = {"nothing": "p", "mostly zero": "p", "hospital": "p_technical", "hospital, mostly zero": "p_technical"}
    tests |= {"tissue": "p_adjusted"}
    p_values = {gene: [] for gene in tests}
    for cohort in map(Cohort, range(runs)):
        noise = cohort.rng.normal(size=(5, 200))
        genes = noise + np.outer([0, 0, 1, 1, 0], cohort.hospital) + np.outer([0, 0, 0, 0, 1], cohort.tissue)
        genes[[1, 3]] = (genes[[1, 3]] - 0.5).clip(0)
        study = cohort.study(noise[0], "site", "composition")
        for row in flat(score_genes(cohort.embedding, study, pd.DataFrame(genes.T, cohort.ids, list(tests)), {}))[
            "genes"
        ]:
            p_values[row["gene"]].append(row[tests[row["gene"]]])
    for gene, own in p_values.items():
        assert_valid(f"a gene: {gene}", own)
