import cv2
import numpy as np
import pandas as pd
import pytest

from pyutils.simulate.cohort import simulate_cohort, simulate_truth
from pyutils.simulate.tissue import Staining, Tissue, draw_tissue


def test_each_programme_follows_its_own_cause_and_no_other():
    truth = simulate_truth(2000, seed=0)
    causes = {
        "glands": truth["glands"],
        "tumour": truth["tumour"],
        "site": truth.groupby("site")["hospital"].transform("mean"),
        "grade": truth["tumour_grade"],
    }
    found = [
        [truth[name].corr(cause) for cause in causes.values()]
        for name in ("morphology", "composition", "hospital", "grade", "noise")
    ]
    np.testing.assert_allclose(found, 0.93 * np.eye(5, 4), atol=0.07)
    assert truth["site"].nunique() == 5


def test_glands_change_the_arrangement_of_nuclei_and_not_their_amount():
    def nuclear_area(tissue):
        images = [draw_tissue(tissue, Staining(), tiles=12, rng=np.random.default_rng(seed)) for seed in range(3)]
        return np.mean([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) < 100 for image in images])

    solid = nuclear_area(Tissue(0.6, 0.1, glands=0))
    assert nuclear_area(Tissue(0.6, 0.1, glands=1)) == pytest.approx(solid, rel=0.04)
    assert nuclear_area(Tissue(0.3, 0.1, glands=0)) < 0.7 * solid


def test_the_cohort_is_repeatable_and_says_that_it_is_simulated(tmp_path):
    for threads in (1, 2):
        simulate_cohort(tmp_path / str(threads), patients=3, tiles=2, seed=0, threads=threads)
    for file in (tmp_path / "1").rglob("*.*"):
        assert file.read_bytes() == (tmp_path / "2" / file.relative_to(tmp_path / "1")).read_bytes()
    assert pd.read_csv(tmp_path / "1" / "samplesheet.csv")["simulated"].all()
    composition = pd.read_csv(tmp_path / "1" / "covariates.csv", index_col="patient_id")
    np.testing.assert_allclose(composition.filter(like="composition_").sum(axis=1), 1, atol=1e-3)
