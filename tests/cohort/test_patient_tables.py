import pandas as pd
import pytest

from pyutils.cohort.patient_tables import patient_records
from pyutils.task.errors import InputError


def read(path, patients=()):
    return patient_records(path, patients, scope="clinical")


def test_a_patients_samples_are_merged_without_the_normal_ones_or_what_they_disagree_on(write):
    text = "patient_id,sample_id,tissue_type,grade,ER\np,1,Tumor,2,pos\np,2,Tumor,3,\np,3,Adjacent normal,0,neg\n"
    records, excluded = read(write("c.csv", text))
    assert records.cells.loc["p", ["grade", "ER"]].tolist() == [None, "pos"]
    assert [row.reason for row in excluded] == [
        "the table calls it normal tissue",
        "the patient's rows disagree on 'grade'",
    ]


def test_a_samples_barcode_counts_before_its_patients(write):
    text = "PATIENT_ID,SAMPLE_ID,x\nTCGA-AA-0001,TCGA-AA-0001-11,0\nTCGA-AA-0001,TCGA-AA-0001-01,1\n"
    assert read(write("c.csv", text))[0].cells["x"].to_dict() == {"TCGA-AA-0001": "1"}


def test_a_plain_repeat_and_lost_leading_zeros_are_refused(write):
    with pytest.raises(InputError, match="line 3: duplicate id 'a'"):
        read(write("c.csv", "patient_id,age,sex\na,50,F\na,60,F\n"))
    with pytest.raises(InputError, match="'99' for '099'"):
        read(write("c.csv", "patient_id,age\n99,50\n100,60\n"), {"099", "100"})


@pytest.mark.parametrize(
    ("name", "key", "column"),
    [
        ("tcga_brca/receptor_status_pam50_slides.tsv", "sample", "er_status_by_ihc"),
        ("tcga_brca/data_clinical_patient.txt", "PATIENT_ID", "OS_STATUS"),
        ("tcga_brca/panimmune_signatures.csv.gz", "bcr_patient_barcode", "CD68"),
        ("tables/cbioportal_study_es_0/data_clinical_patients.txt", "PATIENT_ID", "OS_STATUS"),
        ("tables/cbioportal_study_es_0/data_clinical_samples.txt", "PATIENT_ID", "SUBTYPE"),
    ],
)
def test_public_tables_load_as_they_are(public_data, name, key, column):
    path = public_data / name
    table = pd.read_csv(path, sep="," if ".csv" in name else "\t", skiprows=4 * ("data_clin" in name), dtype=str)
    table = table[table[key].str.startswith("TCGA") & ~table[column].str.startswith("[")].dropna(subset=column)
    expected = table.groupby(table[key].str[:12])[column].first()
    assert len(expected) > 400
    assert read(path)[0].cells[column][expected.index].to_dict() == expected.to_dict()
