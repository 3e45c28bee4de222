import json

import pytest

from pyutils.cohort.inputs import read_inputs
from pyutils.cohort.options import SlideOptions

DX, TS, NORMAL = "TCGA-AA-0001-01Z-00-DX1.ab", "TCGA-AA-0001-01A-01-TSA.cd", "TCGA-BB-0002-11A-01-BS1.ef"


@pytest.fixture
def listed(write):
    def read(*names, **options):
        listing = write("files.json", json.dumps([f"/data/{name}" for name in names]))
        return read_inputs({"input": listing}, slides=SlideOptions(**options))

    return read


def ids(inputs, *fields):
    assert not inputs.problems
    return [tuple(getattr(row, name) for name in fields) for row in inputs.rows]


@pytest.mark.parametrize(
    ("slides", "options", "kept"),
    [
        ([DX, TS, NORMAL], {}, {DX}),
        ([TS, NORMAL], {}, {TS}),
        ([DX, TS, NORMAL], {"sections": "both"}, {DX, TS}),
        ([DX, TS, NORMAL], {"sections": "frozen", "normal_slides": True}, {TS, NORMAL}),
    ],
)
def test_barcodes_keep_normal_and_frozen_slides_out_unless_they_are_asked_for(listed, slides, options, kept):
    inputs = listed(*(f"{at}/{name}.svs" for at, name in enumerate(slides)), "0/logs/x.parcel", "0/x.png", **options)
    assert {slide for (slide,) in ids(inputs, "slide_id")} == kept
    assert {row.id for row in inputs.exclusions} == set(slides) - kept
    assert sum("left out: 1, each as" in warning for warning in inputs.warnings) == len(slides) - len(kept)
    assert inputs.sites["TCGA-AA-0001"] == "Indivumed"


def test_a_samplesheets_slide_is_known_by_its_files_barcode(write):
    sheet = write("s.csv", f"slide_id,patient_id,slide\na,p,{DX}.svs\nb,p,{TS}.svs\n")
    assert ids(read_inputs({"input": sheet}), "slide_id") == [("a",)]


def test_patterns_give_patient_and_site_and_names_become_safe_ids(listed):
    names = "north/007_Müller (1).ome.tif", "south/008_a.ndpi", "south/009_a/1.dcm", "south/009_a/2.dcm"
    inputs = listed(*names, patient_pattern=r"^(\d+)_", site_pattern="^[a-z]+", mpp=0.25)
    assert ids(inputs, "slide_id", "patient_id", "site", "mpp") == [
        ("007_Muller_1", "007", "north", 0.25),
        ("008_a", "008", "south", 0.25),
        ("009_a", "009", "south", 0.25),
    ]
    assert "--patient_pattern" in listed(*names).warnings[0]


def test_features_are_named_after_their_folder(listed):
    assert ids(listed("features_uni/LUAD/a.h5", "features_uni/LUSC/b.h5"), "encoder") == [("uni",)] * 2
    assert ids(listed("conch/a.h5", "uni/a.h5"), "slide_id", "encoder") == [("a", "conch"), ("a", "uni")]
    assert ids(listed("pt_files/a.pt", imported_as="mine"), "encoder") == [("mine",)]


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["a.svs", "a.h5"], {}, "both slides (a.svs) and features (a.h5)"),
        (["notes.txt"], {}, "no slide or feature file, only notes.txt"),
        (["x/a.svs", "y/a.svs"], {}, "--input, /data/y/a.svs: duplicate slide_id 'a', also on /data/x/a.svs"),
        (["a.svs"], {"patient_pattern": r"\d+"}, "finds nothing in 'a'"),
        (["a.svs"], {"site_pattern": "("}, "no regular expression"),
        ([f"{NORMAL}.svs"], {}, "every slide is left out"),
    ],
)
def test_what_a_listing_leaves_unclear_is_named(listed, names, options, message):
    (problem,) = listed(*names, **options).problems
    assert message in problem


def test_the_gdcs_manifest(public_data):
    inputs = read_inputs({"input": public_data / "tables" / "gdc_manifest_slides.txt"})
    found = ids(inputs, "patient_id", "site", "size", "slide")
    assert (len(found), found[0][:3]) == (30, ("TCGA-HE-7128", "HE", 595890682))
    assert found[0][3].startswith("03b86f9c-97db-4b38-b514-96a73bb5276d/TCGA-HE-7128-01Z-00-DX1.")
