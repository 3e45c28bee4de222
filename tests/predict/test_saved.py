from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pyutils.predict.saved import read_models
from pyutils.task.errors import InputError
from tests.fixtures.endpoints import Cohort
from tests.fixtures.studies import applied_to, planted, save_models

RECIPE = {"weights_sha256": "a", "tile_um": 112, "precision": "float16", "dimensions": 64}
EMBEDDING, STUDY = planted(0, patients=100, dimensions=64)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    save_models(replace(STUDY, controls={}), [replace(EMBEDDING, values=EMBEDDING.values[:60])], folder, RECIPE)
    return folder


def test_a_saved_model_predicts_as_scikit_learn_and_is_evaluated_only_on_new_patients(saved):
    found = applied_to(saved, STUDY, EMBEDDING, recipe=RECIPE | {"precision": "float32"})
    target, values = STUDY.targets["morphology"], EMBEDDING.values.to_numpy()
    expected = (
        make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 6, 17))).fit(values[:60], target[:60]).predict(values)
    )
    rows = [row for row in found["applied_predictions"] if row["target"] == "morphology"]
    np.testing.assert_allclose([row["predicted"] for row in rows], expected, rtol=0, atol=1e-8)
    (score,) = (row for row in found["applied_scores"] if row["target"] == "morphology")
    assert (score["n"], score["rho"], score["p"]) == (
        40,
        pytest.approx(stats.spearmanr(expected[60:], target[60:])[0]),
        0.005,
    )
    assert "60 patients have an id or a slide that the model was fitted on" in score["reason"]


def test_a_cohort_without_targets_still_gets_predictions(saved):
    new = replace(EMBEDDING, values=EMBEDDING.values[60:])
    found = applied_to(saved, replace(STUDY, targets=STUDY.targets[[]]), new, recipe=RECIPE)
    assert len(found["applied_predictions"]) == 160
    assert {row["n"] for row in found["applied_scores"]} == {0}


@pytest.mark.parametrize("recipe", [RECIPE | {"tile_um": 224}, RECIPE | {"weights_sha256": "b"}, {"dimensions": 64}])
def test_features_of_another_recipe_are_refused(saved, recipe):
    with pytest.raises(InputError, match="another recipe"):
        applied_to(saved, STUDY, EMBEDDING, recipe=recipe)


KINDS = {"mutation": [0.3], "classes": [], "survival": [np.zeros(300)]}


@pytest.fixture(scope="module", params=KINDS)
def two_cohorts(request, tmp_path_factory):
    """Two encoders' taught models of 180 simulated patients, and their results on 120 more."""
    cohort, folder = Cohort(0, patients=300), tmp_path_factory.mktemp("models")
    study = getattr(cohort, request.param)(2 * cohort.morphology, *KINDS[request.param], "site", "composition")
    values = cohort.embedding.values
    halves = {"left": values.iloc[:, :16], "right": values.iloc[:, 16:]}
    first, second = (
        [replace(cohort.embedding, features=name, values=half[rows]) for name, half in halves.items()]
        for rows in (slice(180), slice(180, None))
    )
    trained = save_models(cohort.taught(study), first, folder, RECIPE)
    return folder, study, second, trained, applied_to(folder, study, *second, recipe=RECIPE)


def served(tables):
    rows = pd.DataFrame(tables["applied_predictions"]).query("features == 'left+right'")
    return rows.set_index(["patient_id", "class"])[["predicted", "probability", "call"]]


def test_a_probability_and_a_call_are_the_same_alone_among_others_and_with_or_without_labels(two_cohorts):
    folder, study, second, _, among_others = two_cohorts
    unlabelled = replace(study, targets=study.targets[[]], classes={}, events={})
    alone = [replace(encoder, values=encoder.values[7:8]) for encoder in second]
    assert served(among_others).notna().all(axis=None)
    for labels, encoders in ((unlabelled, second), (unlabelled, alone), (study, alone)):
        rows = served(applied_to(folder, labels, *encoders, recipe=RECIPE))
        pd.testing.assert_frame_equal(rows, served(among_others).query("patient_id in @rows.index.levels[0]"))


def test_a_second_cohort_has_a_verdict_with_its_gates_and_carriers_beside_the_training_one(two_cohorts):
    *_, trained, tables = two_cohorts
    (before,), (verdict,) = trained["verdicts"], tables["verdicts"]
    assert (verdict["features"], verdict["n"], verdict["verdict"]) == ("left+right", 120, "controls_missing")
    assert (verdict["training_verdict"], verdict["training_score"]) == (
        before["verdict"],
        before["c_index"] or before["auc"],
    )
    assert all(tables[name] for name in ("adjusted", "carriers", "strata", "calibration", "calibration_curves"))
    assert not tables["models"]


def test_a_cohort_of_shifted_scores_keeps_the_training_threshold(two_cohorts):
    folder, study, second, _, tables = two_cohorts
    weights = next(model for model in read_models(folder) if model.features == "left").fits[-1].fit.weights
    shifted = [replace(second[0], values=second[0].values + 50 * weights / (weights @ weights)), second[1]]
    assert served(tables)["call"].nunique() > 1
    assert served(applied_to(folder, study, *shifted, recipe=RECIPE))["call"].nunique() == 1


def test_with_one_of_its_encoders_a_model_gives_scores_and_no_probabilities(two_cohorts):
    folder, study, second, *_ = two_cohorts
    tables = applied_to(folder, study, second[0], recipe=RECIPE)
    assert {row["probability"] for row in tables["applied_predictions"]} == {None}
    assert (tables["verdicts"][0]["features"], tables["calibration"]) == ("left", [])
