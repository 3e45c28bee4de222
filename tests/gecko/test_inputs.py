import pandas as pd
import pytest

from pyutils.cohort.inputs import read_inputs
from pyutils.gecko.inputs import GeckoInputs, read_gecko_inputs, store_gecko_inputs
from pyutils.gecko.settings import Choices
from pyutils.readers.concepts import read_concepts
from pyutils.task.errors import InputError
from pyutils.task.records import read_record
from tests.conftest import PROJECT

TEXTS = "class,concept,description,synonyms\nLUAD,glands,round; open,adeno\nLUSC,pearls,pink whorls,\n"
TILES = "class,concept,slide_id,image\nLUAD,glands,a,\nLUSC,pearls,,TCGA-AB-1234-01Z.png\n"


@pytest.fixture
def read(write):
    def read_tables(concepts, encoders, **options):
        texts = {
            "input": "slide_id,patient_id,slide,site\na,p1,a.svs,X\nb,p2,b.svs,X\nc,p3,c.svs,X\n",
            "clinical": "patient_id,type,sex\np1,Adeno,F\np2,lusc,M\np3,small cell,F\n",
            "concepts": concepts,
        }
        files = {name: write(f"{name}.csv", text) for name, text in texts.items()}
        inputs = read_inputs(files)
        return read_gecko_inputs(files, inputs, Choices(**options), encoders=encoders), inputs

    return read_tables


def test_labels_meet_classes_by_name_or_synonym_and_texts_the_encoder_that_reads(read, tmp_path):
    found, inputs = read(TEXTS, {"uni": False, "conch": True}, label="TYPE", gecko_encoder="uni")
    store_gecko_inputs(found, tmp_path / "stored.json")
    assert read_record(GeckoInputs, tmp_path / "stored.json") == found
    assert (found.labels, found.concept_encoder, found.deep_encoder) == ({"p1": "LUAD", "p2": "LUSC"}, "conch", "uni")
    assert "1 patients are small cell" in inputs.warnings[0]


def test_examples_belong_to_the_patient_of_their_slide_or_barcode(read):
    found, inputs = read(TILES, {"uni": False})
    assert [(row.patient_id, row.site) for row in found.concepts] == [("p1", "X"), ("TCGA-AB-1234", "AB")]
    assert "no mpp" in inputs.warnings[0]


@pytest.mark.parametrize(
    ("concepts", "encoders", "options", "message"),
    [
        (TEXTS, {"uni": False}, {}, "its concepts are texts, which uni cannot read"),
        ("class,concept,slide_id,encoder\nA,a,a,conch\nB,b,b,\n", {"uni": False}, {}, "are for the encoder conch"),
        (TILES, {"uni": False, "conch": True}, {}, "Name one with --concept_encoder"),
        (TILES, {"uni": False}, {"gecko_encoder": "virchow"}, "--gecko_encoder: there are no features from 'virchow'"),
        (TILES.replace(",a,", ",z,"), {"uni": False}, {}, "line 2: slide_id 'z' is not in the samplesheet"),
        (TEXTS, {"conch": True}, {"label": "sex"}, "holds F, M, and the concepts' classes are LUAD, LUSC"),
        (TEXTS, {"conch": True}, {"gecko_folds": "site"}, "fewer than two sites"),
    ],
)
def test_what_cannot_work_is_named_before_any_slide_is_opened(read, concepts, encoders, options, message):
    (problem,) = read(concepts, encoders, **options)[1].problems
    assert message in problem


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.csv", "class,concept\nA,a\n", "at least two classes"),
        ("c.csv", "class,concept\nA,a\nA,A\nB,b\n", "line 3: 'A' is given twice"),
        ("c.csv", "class,concept,row\nA,a,1\nB,b,\n", "line 2: a tile is named by slide_id"),
        ("c.csv", "class,concept\n" + "".join(f"{n % 2},c{n}\n" for n in range(501)), "limits are 500 concepts"),
        ("c.json", '{"A": {"a": "x", "a": "y"}, "B": {"b": "z"}}', "class 'A': 'a' is given twice"),
        ("c.json", '{"A": ["a"], "B": ["b"]}', "Use that layout"),
        ("c.json", '{"A": \n}', "line 2: this is not JSON"),
    ],
)
def test_a_broken_concept_file_is_refused_with_its_place(write, name, text, message):
    with pytest.raises(InputError, match=message):
        read_concepts(write(name, text))


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_descriptions_full_of_separators_survive_a_spreadsheet(write, separator):
    table = pd.DataFrame(
        {"Class": ["A", "B"], "Concept ": ["a", "b"], "Description": ["x; y; z; w, v", "p; q; r; s, t"]}
    )
    rows = read_concepts(write("c.csv", "My concepts\n\n" + table.to_csv(sep=separator, index=False), "utf-16"))
    assert [row.description for row in rows] == table["Description"].tolist()


@pytest.mark.parametrize("name", ["lung", "her2", "ebv", "msi", "ebv_msi"])
def test_each_shipped_set_has_ten_described_concepts_a_class_and_says_who_wrote_it(name):
    path = PROJECT / "assets" / "concepts" / f"{name}.tsv"
    assert "Model-written and not reviewed by a pathologist" in path.read_text().splitlines()[0]
    rows = pd.DataFrame(read_concepts(path)).query("concept != ''")
    assert (set(rows.groupby("label").size()), rows["description"].all()) == ({10}, True)


def test_the_authors_concepts_are_read_and_their_leaking_split_only_on_request(public_data, write):
    assert {row.label for row in read_concepts(public_data / "tables" / "gecko_concepts_lung.json")} == {"LUAD", "LUSC"}
    split = public_data / "tables" / "gecko_her2_fold0.csv"
    slides = sorted({path.rpartition("/")[2].removesuffix(".svs") for path in pd.read_csv(split)["data_path"]})
    sheet = "slide_id,patient_id,slide\n" + "".join(f"{slide},{slide[:12]},{slide}.svs\n" for slide in slides)
    files = {"input": write("sheet.csv", sheet), "fold_file": split}
    (problem,) = read_inputs(files, splits=True).problems
    assert "26 patients are on both sides" in problem
    assert "--allow_shared_patients" in problem
    allowed = read_inputs(files, splits=True, shared=True)
    assert (allowed.problems, allowed.folds, list(allowed.splits.values()).count(0), len(allowed.splits)) == (
        [],
        None,
        187,
        933,
    )
