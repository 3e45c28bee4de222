from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pyutils.benchmark.tables import write_findings
from pyutils.predict.saved import apply_models, fit_models, read_saved
from pyutils.task.errors import InputError
from tests.fixtures.studies import planted

RECIPE = {"weights_sha256": "a", "tile_um": 112, "precision": "float16", "dimensions": 64}
EMBEDDING, STUDY = planted(0, patients=100, dimensions=64)


@pytest.fixture
def saved(tmp_path):
    write_findings(fit_models(replace(EMBEDDING, values=EMBEDDING.values[:60]), STUDY, recipe=RECIPE), tmp_path, {})
    return read_saved(tmp_path)


def test_a_saved_model_predicts_as_scikit_learn_and_is_evaluated_only_on_new_patients(saved):
    found = apply_models(saved, {"encoder": (EMBEDDING.values, RECIPE | {"precision": "float32"})}, STUDY)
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
    found = apply_models(saved, {"encoder": (EMBEDDING.values[60:], RECIPE)}, replace(STUDY, targets=STUDY.targets[[]]))
    assert len(found["applied_predictions"]) == 160
    assert {row["n"] for row in found["applied_scores"]} == {0}


@pytest.mark.parametrize("recipe", [RECIPE | {"tile_um": 224}, RECIPE | {"weights_sha256": "b"}, {"dimensions": 64}])
def test_features_of_another_recipe_are_refused(saved, recipe):
    with pytest.raises(InputError, match="another recipe"):
        apply_models(saved, {"encoder": (EMBEDDING.values, recipe)}, STUDY)
