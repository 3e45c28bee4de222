"""One simulated cohort of real tile features through the Python API, with the appearance of one type planted."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import histosignal as hs
from tests.fixtures.browser import check_figures
from tests.fixtures.leaks import found_in
from tests.fixtures.tissues import planted_cohort, stamp_pool, write_cohort

NAMES = [f"true {kind}" for kind in range(4)]


@pytest.fixture(scope="module")
def pool(public_data):
    return stamp_pool(public_data)


@pytest.fixture(scope="module")
def cohort(pool):
    return planted_cohort(pool, "appearance", 1, patients=80, tiles=64)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, cohort):
    write_cohort(cohort, folder := tmp_path_factory.mktemp("planted"))
    return folder


def study(folder, **more):
    return hs.benchmark(folder / "sheet.csv", clinical=folder / "clinical.csv", permutations=199, **more)


@pytest.fixture(scope="module")
def results(folder):
    return study(folder, targets=["target", "noise"], tissue_types=folder / "types.csv")


def types_by_tile(results):
    return results.table("tissues/made/maps").set_index("slide_id")["type"]


def test_the_shares_and_each_type_alone_are_those_of_its_tiles(results, cohort):
    given, shares = types_by_tile(results), results.table("tissues/made/shares").set_index(["patient_id", "type"])
    assert np.mean([given[patient] == truth for patient, truth in cohort.truth.items()]) > 0.75
    alone = results.embeddings("made@true_1").to_df()
    for patient, tiles in cohort.slides.items():
        assert shares.loc[patient, "share"].tolist() == pytest.approx(np.bincount(given[patient], minlength=4) / 64)
        np.testing.assert_allclose(alone.loc[patient], tiles[given[patient] == 1].mean(axis=0), atol=1e-5)
    assert results.encoders == ["made"]


def test_the_planted_type_carries_the_target_and_scores_best_alone_and_noise_has_no_carrier(results):
    carriers = results.table("tissues/made/carriers")
    assert (set(carriers["target"]), carriers["share"].sum()) == ({"target"}, pytest.approx(1))
    assert carriers.nlargest(1, "share")[["type", "part", "carries"]].to_numpy().tolist() == [
        ["true 1", "appearance", True]
    ]
    scores = results.table("benchmark/scores").query("target == 'target' and role == 'variant'").set_index("features")
    assert (len(scores), scores["rho"].idxmax()) == (4, "made@true_1")
    assert "goes with the appearance of true 1" in results.report.html
    check_figures(results.folder)


def test_a_targets_tiles_are_the_extremes_by_a_model_of_other_patients_and_come_from_every_hospital(results, cohort):
    tiles, folds = (
        results.table("tissues/made/target_tiles"),
        results.table("cohort/patients").set_index("patient_id")["fold"],
    )
    means = pd.DataFrame({patient: own.mean(axis=0, dtype=float) for patient, own in cohort.slides.items()}).T
    for tile in tiles.itertuples():
        train = folds.index[folds != folds[tile.patient_id]]
        model = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 6, 17))).fit(
            means.loc[train].to_numpy(), cohort.target[train]
        )
        scores = model.predict(cohort.slides[tile.slide_id].astype(float))
        assert (
            tile.score == pytest.approx(scores[tile.row], abs=1e-4) == (max if tile.end == "highest" else min)(scores)
        )
        assert (tile.x, tile.y, tile.side) == (100 * (tile.row % 8), 100 * (tile.row // 8), 100)
    assert tiles.groupby("end")[["patient_id", "site"]].nunique().to_numpy().tolist() == [[8, 7]] * 2
    assert f"{tile.slide_id}, x {tile.x}, y {tile.y}" in results.report.html


def test_the_maps_for_qupath_name_the_same_types_when_given_back_as_annotations(results, folder, tmp_path):
    given = types_by_tile(results)
    for slide in given.index[:6]:
        tiles = json.loads((path := results.folder / f"qupath/made/{slide}.geojson").read_text())["features"]
        assert [tile["properties"]["classification"]["name"] for tile in tiles] == [NAMES[at] for at in given[slide]]
        shutil.copy(path, tmp_path)
    again = hs.tissues(folder / "sheet.csv", tissue_types=tmp_path)
    assert (
        again.table("tissues/made/types")["examples"].tolist() == np.bincount(np.concatenate(list(given[:6]))).tolist()
    )
    assert np.mean(np.stack(types_by_tile(again)) == np.stack(given)) > 0.85


def test_the_folder_of_models_names_nobody_and_gives_another_cohort_the_same_types_and_carrier(
    results, folder, pool, cohort, tmp_path
):
    models = shutil.copytree(results, tmp_path / "results") / "models"
    assert found_in(models, cohort.slides) == {}
    same = study(folder, apply=models)
    pd.testing.assert_frame_equal(same.table("tissues/made/shares"), results.table("tissues/made/shares"))
    assert same.table("tissues/made/target_tiles").empty

    write_cohort(planted_cohort(pool, "appearance", 4, patients=60, tiles=64, prefix="N"), tmp_path / "new")
    applied = study(tmp_path / "new", apply=models)
    scores = applied.table("benchmark/applied_scores").query("target == 'target'").set_index("features")
    assert scores.loc["made@true_1", "p_holm"] <= 0.05
    first = applied.table("tissues/made/carriers").nlargest(1, "share")
    assert first[["type", "part"]].to_numpy().tolist() == [["true 1", "appearance"]]
    assert "goes with the appearance of true 1" in applied.report.html


def test_types_never_take_a_target_beyond_the_controls(results):
    verdict = results.verdicts.loc["target"]
    assert verdict["verdict"] == "controls_missing"
    assert "the mix of your tissue types" in verdict["explanation"]


def test_only_named_types_show_that_the_mix_suffices_since_unnamed_ones_split_a_tissue_by_its_look(pool, tmp_path):
    write_cohort(planted_cohort(pool, "amount", 2, patients=80, tiles=64), tmp_path)
    results = study(tmp_path, targets=["target"], tile_maps=False)
    assert results.verdicts.loc["target", "verdict"] == "controls_missing"
    assert set(results.table("tissues/made/carriers")["part"]) == {"either", "site"}
    assert not (results.folder / "qupath").exists()
    named = study(
        tmp_path, targets=["target"], tile_maps=False, tissue_types=tmp_path / "types.csv", pooled_types="none"
    )
    assert named.verdicts.loc["target", "verdict"] == "not_beyond_composition"


@pytest.mark.parametrize(
    ("rows", "more", "message"),
    [
        ("a,P000,0\na,P000,1", {}, "'a' is the only type"),
        ("a,P000,0\nb,Q,1", {}, "types.csv, line 3: slide_id 'Q' is not among this run's slides"),
        ("a,P000,0\nb,,", {}, "line 3: it has neither an image nor a slide_id"),
        ("a,P000,0\nb,P000,64", {}, "line 3: slide 'P000' has 64 tiles"),
        ("a,P000,0\nb,P000,1", {"pooled_types": ["c"]}, "there is no type c. Name some of a, b"),
    ],
)
def test_a_wrong_example_is_refused_by_its_place(folder, write, rows, more, message):
    with pytest.raises(hs.InputError, match=message):
        hs.tissues(folder / "sheet.csv", tissue_types=write("types.csv", f"type,slide_id,row\n{rows}\n"), **more)


def test_one_vector_for_each_slide_gives_no_types_and_the_report_says_so(folder, cohort, tmp_path):
    for patient, tiles in cohort.slides.items():
        np.save(tmp_path / f"{patient}.npy", tiles.mean(axis=0))
    results = hs.benchmark(tmp_path, clinical=folder / "clinical.csv", targets=["target"], permutations=99)
    assert "No tissue types were fitted: the slides have too few tiles" in results.report.html
