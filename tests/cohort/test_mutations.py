import pytest

from pyutils.cohort.inputs import read_inputs
from pyutils.cohort.mutations import mutation_targets
from pyutils.cohort.options import TargetOptions
from pyutils.readers.mutations import read_mutations
from pyutils.task.errors import InputError

HEADER = "Hugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification\tMutation_Status\n"
VARIANTS = (
    "TP53\tp1\tMissense_Mutation\tSomatic\nTP53\tp1\tSilent\tSomatic\nTP53\tp2\tSilent\tSomatic\n"
    "TP53\tp3\tNonsense_Mutation\tGermline\nKRAS\tp3\tIn_Frame_Del\t\nKRAS\tp4\tSomething_New\t\n"
)


@pytest.fixture
def targets(write):
    def read(text, genes=("tp53", "KRAS"), patients=("p1", "p2", "p3", "p4", "p5", "p6"), owners=None):
        calls = read_mutations(write("m.txt", text))
        found = mutation_targets(calls, patients, genes=genes, owners=owners or {}, file="m.txt")
        return {name.removesuffix(" mutation"): own.dropna().to_dict() for name, own in found.values.items()}, found

    return read


def test_only_somatic_changes_to_the_protein_count_and_a_patient_with_no_row_is_missing(targets):
    values, found = targets("#version 2.4\n" + HEADER + VARIANTS)
    assert values == {"TP53": {"p1": 1, "p2": 0, "p3": 0, "p4": 0}, "KRAS": {"p1": 0, "p2": 0, "p3": 1}}
    assert "Something_New" in found.warnings[0]
    assert "2 patients have no row, and count as not sequenced" in found.warnings[1]


def test_a_sample_that_is_listed_as_sequenced_is_wild_type_with_no_row(targets):
    values, _ = targets("#sequenced_samples: p1 p2 p3 p4 p5\n" + HEADER + VARIANTS)
    assert values["TP53"] == {"p1": 1, "p2": 0, "p3": 0, "p4": 0, "p5": 0}


def test_a_gene_that_the_file_never_names_is_wild_type_in_no_one(targets):
    assert targets(HEADER + VARIANTS, genes=["BRAF"])[0] == {"BRAF": {}}


def test_any_tumour_sample_of_a_patient_counts_and_a_normal_one_does_not(targets):
    samples = {"0001-01A": "Silent", "0001-01B": "Splice_Site", "0002-01A": "Silent", "0002-11A": "Splice_Site"}
    text = HEADER + "".join(f"TP53\tTCGA-AA-{sample}\t{kind}\t\n" for sample, kind in samples.items())
    values, _ = targets(text, genes=["TP53"], patients=["TCGA-AA-0001", "TCGA-AA-0002"])
    assert values == {"TP53": {"TCGA-AA-0001": 1, "TCGA-AA-0002": 0}}


def test_cbioportals_table_keeps_not_profiled_apart_from_wild_type(targets):
    text = "STUDY_ID\tSAMPLE_ID\tTP53\tKRAS\nx\ts1\tR175H\tWT\nx\tp2\tWT\tNP\nx\tp3\tNS\tG12D Q61*\n"
    assert targets(text, owners={"s1": "p1"})[0] == {"TP53": {"p1": 1, "p2": 0}, "KRAS": {"p1": 0, "p3": 1}}


def test_unnamed_genes_are_those_mutated_in_ten_patients(targets):
    rows = [f"{gene}\tp{n}\tFrame_Shift_Del\t\n" for gene, count in (("APC", 10), ("RARE", 9)) for n in range(count)]
    assert list(targets(HEADER + "".join(rows), genes=(), patients=[f"p{n}" for n in range(20)])[0]) == ["APC"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Hugo_Symbol\tTumor_Sample_Barcode\nTP53\tp1\n", "needs the columns"),
        (HEADER + "TP53\t\tSilent\t\n", "line 2: Tumor_Sample_Barcode is empty"),
        ("Sample ID\tProtein Change\np1\tR175H\n", "cannot tell wild type from not sequenced"),
        ("SAMPLE_ID\tTP53\np1\tmaybe\n", "line 2, column 'TP53': 'maybe' is no mutation"),
        (HEADER + "TP53\tq1\tSilent\t\n", "share no patient"),
    ],
)
def test_a_file_that_cannot_say_who_is_mutated_is_refused(targets, text, message):
    with pytest.raises(InputError, match=message):
        targets(text)


@pytest.fixture
def by_sample_ids(write):
    def read(clinical, variants):
        files = {
            "input": write("s.csv", "slide_id,patient_id,slide\n" + "".join(f"s{n},p{n},s{n}.svs\n" for n in range(4))),
            "clinical": write("c.csv", "PATIENT_ID,SAMPLE_ID,SAMPLE_TYPE,GENE_PANEL\n" + clinical),
            "mutations": write("m.maf", HEADER + "".join(f"{pair}\tMissense_Mutation\t\n" for pair in variants)),
        }
        inputs = read_inputs(files, wanted=TargetOptions(mutated_genes=["TP53"]))
        return inputs.columns["TP53 mutation"].dropna().to_dict()

    return read


def test_each_of_a_patients_tumour_samples_is_matched_by_the_clinical_table(by_sample_ids):
    clinical = "p0,a,Primary,\np0,b,Metastasis,\np1,c,Primary,\np2,d,Primary,\np2,e,Primary,\np2,n,Normal,\n"
    variants = ["KRAS\ta", "TP53\tb", "TP53\tc", "KRAS\td", "TP53\tn"]
    assert by_sample_ids(clinical, variants) == {"p0": 1, "p1": 1, "p2": 0}


def test_each_of_those_samples_keeps_its_own_panel(by_sample_ids):
    clinical = "p0,a,,small\np0,b,,large\np1,c,,large\np2,d,,small\np2,e,,large\n"
    assert by_sample_ids(clinical, ["KRAS\ta", "TP53\tc", "KRAS\te"]) == {"p1": 1, "p2": 0}


def test_a_sample_id_that_two_patients_have_is_neithers(by_sample_ids):
    assert by_sample_ids("p0,a,,\np1,a,,\np2,b,,\n", ["TP53\ta", "TP53\tb"]) == {"p2": 1}
