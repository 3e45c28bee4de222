"""What the release stored opens whole, and gives what it gave then."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from pyutils.atlas.model import load_atlas
from pyutils.encoders.versions import numbers_recipe
from pyutils.gecko.checkpoint import load_checkpoint
from pyutils.gecko.embedding import embed_slides, slide_output
from pyutils.gecko.fitted import Fitted
from pyutils.gecko.fitting import restored
from pyutils.gecko.predictions import Predicted, predict
from pyutils.gecko.settings import Choice
from pyutils.gecko.splits import Split
from pyutils.mil.bags import Bags
from pyutils.plan.analyses import ANALYSES
from pyutils.pooling.patients import check_same_recipe, read_representation
from pyutils.pooling.reduced import reduce_slide
from pyutils.predict.saved import read_models
from pyutils.slides.settings import Tiling
from pyutils.slides.tiling import tile_slides
from pyutils.store.feature_files import FeatureFile
from pyutils.store.features import FeatureStore
from pyutils.store.lookup import matches
from pyutils.store.places import Place
from pyutils.store.results import ResultsFolder
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import InputError
from tests.fixtures.plans import first_part
from tests.fixtures.released import RELEASE, RELEASED, RELEASES
from tests.fixtures.stores import contents, folders_in, task_results


@pytest.fixture(params=RELEASES)
def stored(request):
    return RELEASED / request.param / "results"


@pytest.fixture
def files(stored):
    return {path.stem: path for path in sorted(stored.glob("features/dinov2_small/*"))}


@pytest.fixture
def means(stored):
    return read_representation(stored / "representations/dinov2_small/mean.parquet")[0]


def test_its_features_pool_to_its_embeddings(files, means):
    for slide, path in files.items():
        pooled = reduce_slide(path, poolings=["mean"], budgets=(), seed=0)["mean"].embedding
        np.testing.assert_array_equal(pooled, means.loc[slide.removesuffix("-1")])


def test_its_benchmark_models_predict_what_they_did_and_refuse_a_later_pixel_version(stored, means):
    saved, fitted = read_models(stored / "benchmark"), pd.read_parquet(stored / "benchmark/fitted.parquet")
    fitted = fitted.pivot(index="patient_id", columns="target", values="predicted")
    assert len(saved) == 4
    for model in saved:
        (row,) = model.fits
        np.testing.assert_allclose(row.fit.predict(means.to_numpy()), fitted[model.target], atol=1e-9)
        assert sorted(model.patients) == list(means.index)
    recipe = json.loads(saved[0].fits[0].recipe)
    check_same_recipe("e", recipe, recipe | {"pixel_version": 1, "loader_version": 1})
    with pytest.raises(InputError, match="pixel_version was 1 and is 2"):
        check_same_recipe("e", recipe, recipe | {"pixel_version": 2})


@pytest.mark.parametrize(("run", "encoder"), [("results", "dinov2_small"), ("no_rna", "made")])
def test_its_atlas_places_its_patients_in_their_charts(stored, run, encoder):
    folder = stored.with_name(run)
    atlas, about = load_atlas(folder / "atlas" / encoder / "atlas.parquet")
    before = pd.read_parquet(folder / "atlas" / encoder / "patients.parquet").set_index("patient_id")
    means, pooled = read_representation(folder / "representations" / encoder / "mean.parquet")
    placed = atlas.place(means)
    assert about["recipe"] == pooled["recipe"]
    assert [atlas.names[home] for home in placed.loc[before.index, "home"]] == list(before["chart"])
    np.testing.assert_allclose(placed.loc[before.index, ["pc1", "ordering"]], before[["pc1", "ordering"]], atol=1e-9)


def test_its_gecko_checkpoint_gives_its_scores(stored, files):
    saved, bags = load_checkpoint(stored / "gecko/checkpoints/gecko.safetensors"), Bags(files, files)
    scores = pd.read_parquet(stored / "gecko/scores.parquet").query("method == 'gecko'").set_index("patient_id")
    for slide in files:
        output = slide_output(restored(saved), bags[slide], saved.prior(bags[slide].concept))
        ours = saved.prior.concepts.zero_scores(output["concept"][None])[0]
        np.testing.assert_allclose(ours, scores.loc[slide.removesuffix("-1"), "score"], atol=1e-5)
    assert set(saved.probes) == {"deep", "concept"}


def test_anchored_attention_of_6375e18_gives_its_scores_and_counts_as_untested():
    stored = RELEASED / "6375e18" / "results"
    files = {path.stem: path for path in sorted(stored.glob("features/dinov2_small/*"))}
    saved = load_checkpoint(stored / "gecko/checkpoints/anchored.safetensors")
    slides = pd.DataFrame(
        {"patient_id": [slide.removesuffix("-1") for slide in files], "train": False, "label": None}, files
    )
    fitted = Fitted(saved, Split("applied", 0, slides))
    predict(fitted, embed_slides([fitted], Bags(files, files), files)[0][0], predicted := Predicted())
    ours = pd.DataFrame(predicted.tables.scores).rename(columns={"class_": "class"})
    both = ours.merge(pd.read_parquet(stored / "gecko/scores.parquet"), on=["method", "patient_id", "class"])
    assert len(both) == len(ours) > 0
    np.testing.assert_allclose(both["score_x"], both["score_y"], atol=1e-5)
    assert saved.choice == Choice("anchored", "ensemble", "anchored", None)


def test_a_run_with_no_rna_can_be_applied(stored, tmp_path):
    (tmp_path / "sheet.csv").touch()
    plan = first_part(tmp_path, input="sheet.csv", apply=stored.with_name("no_rna"))
    assert (plan.problems, [own.name for own in ANALYSES if own.has_saved(plan.saved)]) == ([], ["atlas"])


def test_its_results_are_moved_aside_whole_and_its_features_stay(stored, tmp_path):
    before = contents(shutil.copytree(stored.with_name("no_rna"), tmp_path / "results"))
    ResultsFolder(folders_in(tmp_path)).publish([task_results(tmp_path / "task", {"report.html": "new"})])
    (aside,) = (tmp_path / "results" / "earlier").iterdir()
    assert contents(aside) == {name: data for name, data in before.items() if not name.startswith("features/")}
    assert len(list(tmp_path.glob("results/features/made/*"))) == 2


@pytest.mark.parametrize(
    ("tiling", "change", "reused"),
    [
        ({}, {}, True),
        ({}, {"precision": "float16"}, False),
        ({}, {"pixel_version": 2}, False),
        ({}, {"weights_sha256": "other"}, False),
        ({"max_tiles": 2}, {}, False),
    ],
)
def test_its_features_serve_the_same_tiles_and_recipe_alone(
    tmp_path, stored, files, real_model, tiling, change, reused
):
    slide, encoder = RELEASE / "slides" / "SIM-0003-1.tiff", real_model("dinov2_small")[0]
    staged = StagedSlide(slide.stem, slide, simulated=True, files=[slide])
    list(tile_slides([staged], tiling=Tiling(224, 0.5, **tiling), out=tmp_path, threads=1))
    made = FeatureStore(folders_in(tmp_path, reuse=Place.at(stored))).recipe(encoder.name, encoder.weights_sha256, [])
    recipe = numbers_recipe(encoder, precision=made["precision"], apply_icc=False)
    recipe |= {"pixel_version": 1, "loader_version": 1, "resampling": made["resampling"]} | change
    file = FeatureFile.read(Place.at(files[slide.stem]))
    assert matches(file, tmp_path / "grids" / f"{slide.stem}.parquet", recipe) == reused
