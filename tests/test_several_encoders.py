"""Several encoders' tables or folders, by name. `tests/pipeline/test_several_encoders.py` has the command line."""

import numpy as np
import pandas as pd
import pytest

import histosignal as hs
from tests.fixtures.encoders import two_encoders, write_features
from tests.fixtures.plans import planned

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
UNI, CONCH, CLINICAL = two_encoders()
QUICK = {"clinical": CLINICAL, "targets": ["planted"], "permutations": 99, "tissues": False}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    conch = write_features(CONCH, tmp_path_factory.mktemp("any name"))
    return hs.benchmark({"uni": UNI.assign(site=["x", "y"] * 30), "conch": conch}, **QUICK)


def test_a_table_and_a_folder_give_what_a_samplesheet_of_both_encoders_files_gives(fitted, tmp_path):
    write_features(UNI, tmp_path / "uni")
    write_features(CONCH, tmp_path / "conch")
    rows = [
        (patient, patient, site, encoder, f"{encoder}/{patient}.npy")
        for encoder, frame in {"uni": UNI, "conch": CONCH}.items()
        for patient, site in zip(frame.index, ["x", "y"] * 30, strict=True)
    ]
    sheet = pd.DataFrame(rows, columns=["slide_id", "patient_id", "site", "encoder", "features"])
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    expected = hs.benchmark(tmp_path / "sheet.csv", **QUICK)
    assert fitted.encoders == ["conch", "uni"]
    for name in ("benchmark/scores", "benchmark/verdicts", "cohort/patients"):
        pd.testing.assert_frame_equal(fitted.table(name), expected.table(name), atol=1e-5)


def test_the_same_set_is_applied_and_one_that_differs_is_told_how(fitted):
    uni, conch = (frame.rename(index="new{}".format) for frame in (UNI, CONCH))
    applied = hs.benchmark({"conch": conch, "uni": uni}, apply=fitted).table("benchmark/applied_predictions")
    assert {"conch", "uni"} <= set(applied["features"])
    with pytest.raises(hs.InputError, match=r"fitted on conch, uni, and --input lacks conch\..*\n.*nothing for konch"):
        hs.benchmark({"uni": uni, "konch": conch}, apply=fitted)
    with pytest.warns(UserWarning, match="this cohort lacks conch"):
        hs.benchmark(uni, apply=fitted, imported_as="uni")


def test_patients_whom_one_encoder_lacks_are_named():
    with pytest.warns(UserWarning, match="2 of 60 patients have no features of conch: p00, p01"):
        results = hs.benchmark({"uni": UNI, "conch": CONCH[2:]}, **QUICK)
    assert list(results.table("cohort/exclusions").query("scope == 'conch'")["id"]) == ["p00", "p01"]
    assert list(results.verdicts.index) == ["planted"]


def by_slide(frame, patients):
    return frame.rename_axis("slide_id").assign(patient_id=patients)


@pytest.mark.parametrize(
    ("encoders", "message"),
    [
        ({}, "--input is required"),
        ({"uni": UNI, "conch": None}, "'conch' is NoneType. Give a frame"),
        ({"uni": UNI, "conch": "absent.csv"}, "--input.conch: 'absent.csv' does not exist"),
        ({"uni": UNI, "../conch": CONCH}, "'../conch' cannot be an encoder's name"),
        ({"uni": UNI, "UNI": CONCH}, "uni and UNI differ only in their capitals"),
        ({"uni": UNI, "site": CONCH}, "'site' is the name of a control"),
        ({"uni": UNI, "conch": CONCH.replace(CONCH.iloc[3, 0], np.nan)}, "--input.conch: .*missing or infinite"),
        ({"uni": UNI, "conch": CONCH.rename(index=str.upper).add_prefix("x", axis=0)}, "no patient has features of"),
        ({"uni": UNI.assign(site="x"), "conch": CONCH.assign(site="y")}, "site 'y' in conch and at 'x' in uni"),
        ({"uni": UNI, "conch": by_slide(CONCH, CONCH.index[::-1])}, "conch has slide 'p00' of patient 'p59', and uni"),
        ({"uni": UNI, "conch": CONCH.add_suffix("th").join(CLINICAL)}, "'planted' is both a target and a dimension"),
    ],
)
def test_a_set_that_cannot_be_right_is_refused(encoders, message):
    with pytest.raises(hs.InputError, match=message):
        hs.benchmark(encoders, **QUICK)


def test_an_encoder_whose_slides_are_all_left_out_is_refused():
    barcodes = [f"TCGA-AA-00{at:02d}-01Z-00-" for at in range(60)]
    uni, conch = (frame.set_axis(pd.Index(barcodes, name="slide_id")) for frame in (UNI, CONCH))
    with pytest.raises(hs.InputError, match=r"--input\.conch: every slide is left out"):
        hs.atlas({"uni": uni.add_suffix("DX1", axis=0), "conch": conch.add_suffix("TS1", axis=0)})


def test_only_features_can_be_named_and_each_only_once(tmp_path, write):
    (tmp_path / "slides").mkdir()
    write("slides/p00.svs", "")
    write("sheet.csv", "slide_id,patient_id,slide\np00,p00,slides/p00.svs\n")
    UNI.to_csv(tmp_path / "uni.csv")
    for other in ("slides", "sheet.csv"):
        (problem,) = planned(tmp_path, input={"uni": "uni.csv", "conch": other}).cohort.problems
        assert problem.startswith("--input.conch: it is neither a table of embeddings nor a folder of feature files.")
    renamed, twice = planned(tmp_path, input={"a": "uni.csv", "b": "./uni.csv"}, imported_as="c").cohort.problems
    assert (renamed.split(":")[0], "a and b are both 'uni.csv'" in twice) == ("--imported_as", True)


def test_only_the_folder_has_tiles_to_pool_and_to_type(tmp_path):
    UNI.to_csv(tmp_path / "uni.csv")
    write_features(CONCH, tmp_path / "b")
    jobs = planned(tmp_path, input={"uni": "uni.csv", "conch": "b/*.npy"}, pooling="top_k").jobs
    poolings = {name: reduction.job.poolings for name, reduction in jobs.representations.items()}
    assert poolings == {"conch": ["mean", "top_k"], "uni": ["mean"]}
    assert list(jobs.analyses["tissues"].encoders) == ["conch"]
