import pandas as pd
import pytest

from pyutils.readers.gene_names import GeneNames
from pyutils.readers.star_counts import read_star_counts
from pyutils.task.errors import InputError
from tests.fixtures.gdc import SHEET_HEADER, star_counts


def read(files, patients, tpm=False):
    return read_star_counts(files, patients=patients, tpm=tpm, naming=GeneNames())


@pytest.fixture
def download(write):
    samples = [
        ("TCGA-AA-0001", "TCGA-AA-0001-01A", "Primary Tumor"),
        ("TCGA-AA-0001", "TCGA-AA-0001-11A", "Solid Tissue Normal"),
        ("C3L-1, C3L-1", "C3L-1-01, C3L-1-02", "Primary Tumor, Primary Tumor"),
        ("C3L-1", "C3L-1-06", "Solid Tissue Normal"),
        ("other", "other-01", "Primary Tumor"),
    ]
    rows = ["\t".join([str(at), f"{at}.tsv", *sample]) for at, sample in enumerate(samples)]
    files = [write(f"{at}.tsv", star_counts({"ESR1": at, "PGR": 10})) for at in range(len(samples))]
    return [
        write("gdc_sample_sheet.2026-01-01.tsv", "\n".join([SHEET_HEADER, *rows])),
        write("MANIFEST.txt", "x"),
        *files,
    ]


def test_the_sample_sheet_names_the_files_and_keeps_normal_tissue_out(download):
    table = read(download, {"TCGA-AA-0001", "C3L-1"})
    assert table.expression.to_dict("index") == {
        "TCGA-AA-0001-01A": {"ESR1": 0, "PGR": 10},
        "C3L-1": {"ESR1": 2, "PGR": 10},
    }
    assert table.normal == ["TCGA-AA-0001-11A", "C3L-1"]


def test_a_missing_sheet_a_missing_file_and_a_cut_file_are_named(download, write):
    with pytest.raises(InputError, match="Put the GDC's sample sheet"):
        read(download[1:], {"C3L-1"})
    with pytest.raises(InputError, match=r"not beside or below it: 4\.tsv"):
        read(download[:-1], {"other"})
    write("2.tsv", star_counts({"ESR1": 1}))
    with pytest.raises(InputError, match=r"2\.tsv lists other genes than 0\.tsv"):
        read(download, {"TCGA-AA-0001", "C3L-1"})


@pytest.mark.parametrize(("tpm", "column"), [(False, "unstranded"), (True, "tpm_unstranded")])
def test_the_gdcs_own_file_matches_pandas(public_data, tpm, column):
    path = public_data / "tables" / "star_counts_test_set_1.final.tsv.gz"
    expected = pd.read_csv(path, sep="\t", comment="#").dropna().set_index("gene_name")
    assert read([path], {"star_counts_test_set_1"}, tpm).expression.iloc[0].to_dict() == pytest.approx(
        expected[column].to_dict()
    )
