import pytest

from pyutils.readers.samplesheet import read_samplesheet
from pyutils.task.errors import InputError


def test_ids_stay_text_and_barcodes_give_patient_and_site(write):
    text = "Slide ID;PATIENT_ID;slide;mpp\n007;012;a b.svs;0,25\nx.1.2;tcga-a7-a13e-01Z-00-DX1;c.svs;\n"
    (first, second), problems = read_samplesheet(write("s.csv", text))
    assert not problems
    assert (first.slide_id, first.patient_id, first.slide, first.mpp, first.site) == (
        "007",
        "012",
        "a b.svs",
        0.25,
        None,
    )
    assert (second.slide_id, second.patient_id, second.mpp, second.site) == ("x.1.2", "TCGA-A7-A13E", None, "A7")


def test_one_slide_may_bring_features_from_several_encoders(write):
    text = "slide_id,patient_id,features,encoder\na,p,1.pt,uni\na,p,2.pt,conch\n"
    assert read_samplesheet(write("s.csv", text))[1] == []


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,p1,b.svs,,,,", "duplicate slide_id 'a', also on line 2"),
        ("A,p2,b.svs,,,,", "duplicate slide_id 'A'"),
        ("a,p2,,a.pt,uni,,", "duplicate slide_id 'a'"),
        ("$(rm x),p2,b.svs,,,,", "cannot be a file name"),
        ("b,,b.svs,,,,", "patient_id is empty"),
        ("b,p2,,,,,", "neither a slide nor a features file"),
        ("b,p2,,b.pt,,,", "need an 'encoder'"),
        ("b,p2,,b.pt,../up,,", "cannot be a folder name"),
        ("b,p2,b.svs,,,40,", "mpp is 40"),
        ("b,p2,b.svs,,,20x,", "'20x' is not a finite number"),
        ("b,p1,b.svs,,,,south", "Give each patient one site"),
    ],
)
def test_a_bad_row_is_named_by_its_line(write, row, message):
    text = f"slide_id,patient_id,slide,features,encoder,mpp,site\na,p1,a.svs,,,,north\n{row}\n"
    (problem,) = read_samplesheet(write("s.csv", text))[1]
    assert problem.startswith("s.csv, line 3")
    assert message in problem


def test_a_missing_column_is_named(write):
    with pytest.raises(InputError, match="no 'slide' or 'features' column; the header has slide_id, patient_id, path"):
        read_samplesheet(write("s.csv", "slide_id,patient_id,path\na,p,a.svs\n"))


def test_a_site_is_one_however_it_is_typed(write):
    text = "slide_id,patient_id,slide,site\na,p,a,Zürich\nb,p,b,zu\u0308rich.\nc,q,c,\n"
    rows, problems = read_samplesheet(write("s.csv", text))
    assert ([row.site for row in rows], problems) == (["Zürich", "Zürich", None], [])


def test_an_md5_that_could_check_nothing_is_refused(write):
    text = f"slide_id,patient_id,slide,md5\na,p,a.svs,{'AB' * 16}\nb,q,b.svs,9.10E+31\nc,r,c.svs,\n"
    rows, (problem,) = read_samplesheet(write("s.csv", text))
    assert (rows[0].md5, rows[2].md5) == ("ab" * 16, None)
    assert problem.startswith("s.csv, line 3: md5 is '9.10e+31'")
