"""A simulated slide whose first feature and whose genes follow one smooth field."""

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter
from scipy.stats import spearmanr, zscore
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pyutils.predict.saved import Model, SavedFit
from pyutils.simulate.pyramid import write_pyramid
from pyutils.simulate.tissue import Staining, Tissue, draw_section
from pyutils.spatial.comparison import compare_slide
from pyutils.spatial.density import nuclei_in_tiles
from pyutils.spatial.models import SEEN, Models, refitted_models, saved_models
from pyutils.stats.ridge import LinearModel
from pyutils.task.errors import InputError
from tests.fixtures.bags import write_features
from tests.fixtures.endpoints import Cohort
from tests.fixtures.rates import assert_valid

SIDE, ACROSS = 100, 24
CORNERS = SIDE * np.argwhere(np.ones((ACROSS, ACROSS)))
MODEL = LinearModel(penalty=1, intercept=0, weights=np.array([1.0, 0]), median=np.zeros(2))
MODELS = Models("fold", {"planted": MODEL, "absent": MODEL}, {"planted": ["g1", "G2"], "absent": ["G9"]})


def compared(folder, seed, move=lambda centres: centres):
    rng = np.random.default_rng(seed)
    field = zscore(gaussian_filter(rng.normal(size=(ACROSS, ACROSS)), 1.5, mode="wrap").ravel())
    features = np.column_stack([field, 0 * field]) + rng.normal(0, 0.5, (len(field), 2))
    genes = pd.DataFrame(field[:, None] + rng.normal(size=(len(field), 2)), columns=["G1", "G2"])
    genes[["x", "y"]] = move(CORNERS + rng.uniform(1, SIDE - 1, CORNERS.shape))
    genes.to_csv(folder / "spots.csv", index_label="spot")
    file = write_features(folder / "s.parquet", features.astype(np.float32), CORNERS, tile_level0_px=SIDE)
    rows, _ = compare_slide(file, folder / "spots.csv", MODELS, encoder="e", slide=None, gene_share=0.5)
    return {row.target: row for row in rows}, spearmanr(features[:, 0], zscore(genes[["G1", "G2"]]).mean(axis=1))[0]


def test_each_spot_meets_the_tile_that_it_lies_in(tmp_path):
    rows, expected = compared(tmp_path, 0)
    assert (rows["planted"].rho, rows["planted"].n) == (pytest.approx(expected), ACROSS**2)
    assert rows["planted"].p < 0.001
    assert "only 0 of its 1 genes" in rows["absent"].reason


@pytest.mark.parametrize(
    ("name", "move"),
    [("shifted", lambda xy: xy + 8 * SIDE), ("rotated", lambda xy: xy[:, ::-1] * [1, -1] + [0, ACROSS * SIDE])],
)
def test_spots_that_were_moved_give_a_null_result(tmp_path, name, move):
    assert_valid(name, [compared(tmp_path, seed, move)[0]["planted"].p for seed in range(40)])


def test_spots_in_other_units_are_refused(tmp_path):
    with pytest.raises(InputError, match="level-0 pixels"):
        compared(tmp_path, 0, lambda centres: centres / 32)


@pytest.mark.parametrize("site", [None, "2"])
def test_a_model_is_fitted_without_the_fold_and_the_site(site):
    cohort = Cohort(0)
    study, values = cohort.study(cohort.morphology, genes={"0": ["G"]}), cohort.embedding.values
    train = (study.folds != 1) & (cohort.sites != site)
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 6, 17))).fit(
        values[train], cohort.morphology[train]
    )
    model = refitted_models(study, values, fold=1, site=site).by_target["0"]
    np.testing.assert_allclose(model.predict(values.to_numpy()), ridge.predict(values), atol=1e-8)


def test_a_saved_model_that_saw_the_patient_says_so():
    fit = SavedFit(target="t", features="e", fit=MODEL, recipe="{}", genes=None, classes=None, class_=None, kind=None)
    saved = [Model("t", "e", [fit], frozenset({"p1"}))]
    assert [saved_models(saved, "e", patient).held_out for patient in ("p1", "p2")] == [SEEN, "cohort"]


def test_nuclei_are_counted_in_the_tiles_that_are_asked_for(tmp_path):
    image, tumour = draw_section(Tissue(0.5, 0.1, 0), Staining(), tiles=25, rng=np.random.default_rng(0))
    write_pyramid(tmp_path / "s.tiff", image, mpp=0.5)
    corners = np.random.default_rng(0).permutation(224 + 224 * np.argwhere(np.ones((5, 5))))
    about = {"slide": {"tile_level0_px": 224, "glass": [244, 243, 245]}, "recipe": {"tile_um": 112}}
    shares = [tumour[y : y + 224, x : x + 224].mean() for x, y in corners]
    assert np.corrcoef(nuclei_in_tiles(tmp_path / "s.tiff", corners, about), shares)[0, 1] > 0.9
