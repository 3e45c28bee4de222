from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from pyutils.benchmark.comparisons import compare
from pyutils.benchmark.competitors import controls, score_pretrained, variant
from pyutils.benchmark.harness import score
from pyutils.predict.settings import further_permutations
from pyutils.predict.teacher import Teacher
from tests.fixtures.studies import benchmark, flat, planted
from tests.stats.test_ridge import scikit_learn


@pytest.fixture
def cohort():
    return planted(0, patients=60, dimensions=40, permutations=99)


def scores(*arguments, **options):
    return {row["target"]: row for row in flat(score(*arguments, **options))["scores"]}


def test_a_planted_signal_reaches_the_floor_and_noise_does_not(cohort):
    found = scores(*cohort)
    assert (found["morphology"]["p"], found["morphology"]["p_at_floor"]) == (0.01, True)
    assert found["morphology"]["ci_low"] < found["morphology"]["rho"] < found["morphology"]["ci_high"]
    assert found["noise"]["p"] > 0.05
    assert found["noise"]["null_mean"] < 0


def test_patients_who_lack_a_target_or_features_leave_that_score_and_keep_the_shared_folds(cohort):
    embedding, study = cohort
    study.targets.iloc[:7, 0] = np.nan
    found = scores(replace(embedding, values=embedding.values[:-3]), study)
    target = study.targets["morphology"][7:-3]
    predicted = scikit_learn(embedding.values[7:-3].to_numpy(), target, study.folds[7:-3])
    assert (found["morphology"]["n"], found["noise"]["n"]) == (50, 57)
    assert found["morphology"]["rho"] == pytest.approx(stats.spearmanr(predicted, target)[0], abs=1e-10)


def test_a_two_class_target_has_an_auc(cohort):
    embedding, study = cohort
    label = (study.targets["morphology"] > 0).astype(float)
    expected = roc_auc_score(label, scikit_learn(embedding.values.to_numpy(), label, study.folds))
    assert scores(embedding, replace(study, targets=label.to_frame()))["morphology"]["auc"] == pytest.approx(expected)


def test_repeated_splits_give_a_range_and_leave_the_score_alone(cohort):
    embedding, study = cohort
    once, repeated = (scores(embedding, replace(study, repeats=repeats))["morphology"] for repeats in (1, 5))
    assert repeated["rho_min"] <= repeated["rho"] == once["rho"] <= repeated["rho_max"]
    assert repeated["rho_min"] < repeated["rho_max"]


def test_no_site_is_on_both_sides_when_sites_are_held_out(cohort):
    rows = pd.DataFrame(flat(score(*cohort, split="site"))["predictions"])
    assert rows.groupby(rows["patient_id"].map(cohort[1].sites))["fold"].nunique().tolist() == [1] * 5


def test_two_models_are_compared_on_the_patients_who_have_both(cohort):
    embedding, study = cohort
    control = replace(embedding, features="control", values=study.controls["composition"][:45])
    row = flat(compare(embedding, control, study))["comparisons"][0]
    target = study.targets["morphology"][:45]
    rhos = [
        stats.spearmanr(scikit_learn(c.values[:45].to_numpy(), target, study.folds[:45]), target)[0]
        for c in (embedding, control)
    ]
    assert (row["n"], row["difference"], row["p"]) == (45, pytest.approx(rhos[0] - rhos[1]), 0.01)


def test_row_order_and_threads_change_nothing(cohort):
    embedding, study = cohort

    def mixed(table):
        return table.sample(frac=1, random_state=len(table.shape))

    tables = {name: mixed(getattr(study, name)) for name in ("targets", "folds", "sites")}
    other = replace(study, **tables, controls={name: mixed(table) for name, table in study.controls.items()}, threads=2)
    first, second = benchmark(study, embedding), benchmark(other, replace(embedding, values=mixed(embedding.values)))
    for table in ("scores", "comparisons", "verdicts", "site_prediction"):
        assert first[table] == second[table]


@pytest.mark.parametrize("split", ["patient", "site"])
@pytest.mark.parametrize(
    "kind", ["plain", "graph", "random32", "pca32", "technical", "composition", "site", "intercept"]
)
def test_nothing_that_is_fitted_sees_a_test_patient(cohort, kind, split):
    """One patient's features and targets change; the predictions for the rest of their fold must not."""
    embedding, study = cohort

    def predictions(change):
        model = next((control for control in controls(study) if control.features == kind), embedding)
        values, targets = model.values.copy(), study.targets.copy()
        values.iloc[0] += change * (kind != "intercept")
        targets.iloc[0] += change
        model = variant(replace(model, values=values), kind, seed=0)
        return pd.DataFrame(
            flat(score(model, replace(study, targets=targets, permutations=1), split=split))["predictions"]
        )

    before, after = predictions(0), predictions(50)
    same_fold = (before["fold"] == before["fold"][0]) & (before["patient_id"] != before["patient_id"][0])
    np.testing.assert_allclose(after["predicted"][same_fold], before["predicted"][same_fold], rtol=0, atol=1e-10)
    assert not np.allclose(after["predicted"][~same_fold], before["predicted"][~same_fold])


def test_what_cannot_be_scored_has_a_reason_and_the_rest_goes_on(cohort):
    embedding, study = cohort
    targets = study.targets.assign(flat=1.0, rare=study.targets["noise"][:5])
    found = scores(embedding, replace(study, targets=targets))
    assert "the target is the same" in found["flat"]["reason"]
    assert "only 5 patients" in found["rare"]["reason"]
    assert found["morphology"]["p"] == 0.01
    assert "same features" in scores(replace(embedding, values=embedding.values * 0), study)["noise"]["reason"]


def test_a_representation_learned_by_fold_is_read_fold_by_fold_and_has_no_p_if_it_saw_genes():
    embedding, study = planted(0, patients=80, dimensions=20, permutations=19)
    # A rescaled copy for each fold changes no prediction, unless folds are mixed up.
    by_fold = {fold: embedding.values * (-10) ** fold for fold in range(5)}
    expected = [row["rho"] for row in flat(score(embedding, study))["scores"]]
    found = flat(score_pretrained("e@gecko", by_fold, study, with_genes=False))
    assert [row["rho"] for row in found["scores"]] == pytest.approx(expected)
    assert (len(found["adjusted"]), len(found["comparisons"])) == (8, 20)
    found = flat(score_pretrained("e@gecko_genes", by_fold, study, with_genes=True))
    assert [row["rho"] for row in found["scores"]] == pytest.approx(expected)
    assert not any(row["p"] for row in found["scores"])
    assert set(found) == {"scores", "predictions"}
    assert "every fold" in flat(score_pretrained("e", {0: by_fold[0]}, study, with_genes=False))["skipped"][0]["reason"]


def test_a_control_stops_once_it_cannot_be_significant_and_an_embedding_keeps_every_permutation():
    embedding, study = planted(0, patients=60, dimensions=40, permutations=1000)
    whole, stopped = scores(embedding, study), scores(replace(embedding, role="control"), study)
    assert {row["permutations"] for row in whole.values()} == {1000}
    assert stopped["morphology"]["p"] == whole["morphology"]["p"] == 1 / 1001
    assert stopped["noise"]["permutations"] < 1000
    assert stopped["noise"]["p"] == 100 / (1 + stopped["noise"]["permutations"])
    assert stopped["noise"]["rho"] == whole["noise"]["rho"]


@pytest.mark.parametrize("encoders", [1, 4, 11])
def test_further_tests_have_enough_permutations_to_survive_holms_correction(encoders):
    for targets in range(1, 200):
        fewest = further_permutations(
            max(10_000, 140 * targets, 40 * targets * encoders), targets=targets, encoders=encoders
        )
        assert targets * max(7, encoders) / (1 + fewest) <= 0.05


def test_a_cohort_too_large_to_keep_several_fits_is_still_fitted_once_for_all_its_controls(cohort, monkeypatch):
    monkeypatch.setattr("pyutils.predict.competitor.ROOM_FOR_FITS", 1)
    embedding, study = cohort
    patients, folds = list(study.folds.index), study.folds.to_numpy()
    first = embedding.fit(patients, folds)
    assert embedding.fit(patients, folds) is first
    embedding.fit(patients[1:], folds[1:])
    assert embedding.fit(patients, folds) is not first


def test_threads_change_no_number(cohort):
    embedding, study = cohort
    study = replace(
        study.only(["morphology", "noise"]),
        clinical_targets=["noise"],
    )
    one, several = (
        benchmark(replace(study, threads=threads, teacher=Teacher(embedding.values)), replace(embedding))
        for threads in (1, 3)
    )
    np.testing.assert_equal(dict(one), dict(several))
