"""Simulated predictions, in the layouts that STAMP and CLAM write."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import histosignal as hs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RNG, IDS = np.random.default_rng(0), [f"TCGA-A2-{number:04d}" for number in range(150)]
GRADE, THREE = RNG.integers(3, size=150), RNG.integers(3, size=150)
MSI = np.where(GRADE + RNG.normal(size=150) > 2, "MSIH", "nonMSIH")
SCORE, SCORES = GRADE + RNG.normal(0, 0.3, 150), softmax(np.eye(3)[THREE] + RNG.normal(0, 0.6, (150, 3)), axis=1)
CLINICAL = pd.DataFrame({"grade": GRADE, "size": GRADE + RNG.normal(size=150), "MSI": MSI}, IDS)


def audit(tmp_path, columns, **options):
    pd.DataFrame(columns).to_csv(path := tmp_path / "predictions.csv", index=False)
    results = hs.benchmark(predictions=path, permutations=99, **options)
    return results, results.table("benchmark/scores").query("features == 'predictions'").iloc[0]


def test_stamps_predictions_that_only_follow_the_grade_are_not_beyond_it(tmp_path):
    columns = {
        "PATIENT": IDS,
        "isMSIH": MSI,
        "pred": MSI[::-1],
        "isMSIH_MSIH": SCORE,
        "isMSIH_nonMSIH": -SCORE,
        "loss": 1,
    }
    results, score = audit(tmp_path, columns, clinical=CLINICAL[["grade"]])
    assert (score["positive"], score["auc"]) == ("msih", pytest.approx(roc_auc_score(MSI == "MSIH", SCORE)))
    assert results.verdicts["verdict"].to_dict() == {"isMSIH": "not_beyond_known"}


def test_clams_classes_are_averaged_over_a_patients_slides(tmp_path):
    slides = [f"{patient}-01Z-00-DX{number}" for number in (1, 2) for patient in IDS]
    scores = {f"p_{at}": np.append(own + 0.1 * SCORE, own - 0.1 * SCORE) for at, own in enumerate(SCORES.T)}
    _, score = audit(tmp_path, {"slide_id": slides, "Y": np.tile(THREE, 2).astype(float), "Y_hat": 0.0, **scores})
    assert (score["n"], score["auc"]) == (
        150,
        pytest.approx(roc_auc_score(THREE, SCORES, multi_class="ovr", average="weighted")),
    )


def test_a_column_of_a_targets_name_predicts_the_clinical_tables(tmp_path):
    _, score = audit(tmp_path, {"patient_id": IDS, "size": SCORE}, clinical=CLINICAL, targets=["size"])
    assert score["rho"] == pytest.approx(spearmanr(SCORE, CLINICAL["size"])[0])
    _, score = audit(tmp_path, {"patient_id": IDS, "MSI": -SCORE}, clinical=CLINICAL, targets=["MSI=nonMSIH"])
    assert score["auc"] == pytest.approx(roc_auc_score(MSI == "MSIH", SCORE))


@pytest.mark.parametrize(
    ("columns", "targets", "message"),
    [
        ({"MSI": SCORE}, ["MSI"], "not clear whether 'MSI' is high for"),
        ({"size": CLINICAL["size"].to_numpy()}, ["size"], "is the truth itself"),
        ({"size": SCORE}, ["grade"], "no column predicts 'grade'"),
        ({"size": SCORE}, [], "none of its columns is known to predict"),
    ],
)
def test_a_table_whose_meaning_is_not_clear_is_refused(tmp_path, columns, targets, message):
    with pytest.raises(hs.InputError, match=message):
        audit(tmp_path, {"patient_id": IDS, **columns}, clinical=CLINICAL, targets=targets)
