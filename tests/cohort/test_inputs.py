import pytest

from pyutils.cohort.inputs import read_inputs
from pyutils.cohort.options import TargetOptions


@pytest.fixture
def read(write):
    def read_tables(
        patients=12, gmt="a\t\tG1\n", clinical="patient_id,age\np1,50\n", targets=(), wanted=None, **others
    ):
        texts = {
            "input": ("s.csv", "slide_id,patient_id,slide\n" + "".join(f"s{n},p{n // 2},{n}.svs\n" for n in range(24))),
            "expression": ("e.csv", "id,G1,G2\n" + "".join(f"p{n},{n},1\n" for n in range(patients))),
            "clinical": ("c.csv", clinical),
            "programmes": ("p.gmt", gmt),
        }
        texts |= {name: (f"{name}.csv", text) for name, text in others.items()}
        files = {name: write(*file) for name, file in texts.items() if file[1]}
        return read_inputs(files, targets=targets, wanted=TargetOptions(**wanted or {}))

    return read_tables


def test_a_refused_programme_is_a_warning_while_another_remains(read):
    inputs = read(gmt="a\t\tG1\nb\t\tX\n")
    assert (inputs.problems, inputs.targets) == ([], ["a"])
    assert "Target 'b'" in inputs.warnings[0]


def test_the_problems_of_all_tables_come_together(read):
    clinical, few = read(patients=4, clinical="patient_id,age\nq1,50\n").problems
    assert "c.csv and the samplesheet share no patient" in clinical
    assert "share 4 patients" in few


def test_programmes_in_other_gene_names_are_a_problem(read):
    (problem,) = read(gmt="a\t\tESR1\n").problems
    assert "p.gmt: no programme can be scored" in problem
    assert "names its genes like G1, G2" in problem


CLINICAL = "patient_id;Age;ER status;stage;sex\n" + "".join(
    f"p{n};{n},5;{['Positive', 'negative', 'POSITIVE'][n % 3]};{'I' * (1 + n % 3)};F\n" for n in range(12)
)


def test_numeric_and_two_class_columns_are_targets_and_a_constant_one_is_left_out(read):
    inputs = read(clinical=CLINICAL, targets=["age", "er_status", "sex"])
    assert (inputs.problems, inputs.targets) == ([], ["a", "Age", "ER status"])
    assert inputs.columns.loc["p1", ["Age", "ER status"]].tolist() == [1.5, 1]
    # The rarer class is the one that is looked for.
    assert inputs.classes["ER status"] == ["positive", "negative"]
    assert "'sex': its score is the same in every patient" in inputs.warnings[0]


def test_a_column_of_three_classes_is_a_target_and_an_absent_one_is_a_problem(read):
    assert read(clinical=CLINICAL, targets=["stage"]).classes == {"stage": ["I", "II", "III"]}
    assert "no column 'grade'" in read(clinical=CLINICAL, targets=["grade", "stage"]).problems[0]


FOLLOWED = "patient_id,survival_months,os_event,cluster\n" + "".join(
    f"p{n},{3 * n + 1},{n % 2},{n % 3}\n" for n in range(12)
)


def test_a_follow_up_time_alone_is_refused_with_the_spelling_that_works(read):
    (problem,) = read(clinical=FOLLOWED, targets=["survival_months"]).problems
    assert "Give --targets 'survival_months:os_event'" in problem
    inputs = read(clinical=FOLLOWED, targets=["survival_months:os_event"])
    assert (inputs.problems, inputs.events["survival_months:os_event"].sum()) == ([], 6)


def test_a_few_whole_numbers_are_classes_only_when_that_is_said(read):
    assert "'cluster:classes'" in read(clinical=FOLLOWED, targets=["cluster"]).warnings[0]
    assert read(clinical=FOLLOWED, targets=["cluster:classes"]).classes == {"cluster": ["0", "1", "2"]}


def test_the_share_of_a_programmes_genes_that_is_needed_can_be_lowered(read):
    gmt = "a\t\tG1\npanel\t\tG1\tX\tY\tZ\n"
    assert (read(gmt=gmt).targets, read(gmt=gmt, wanted={"min_gene_share": 0.25}).targets) == (["a"], ["a", "panel"])


def test_named_genes_are_targets_too_and_an_absent_one_is_named(read):
    inputs = read(wanted={"genes": ["g1", "ESR1"]})
    assert (inputs.genes, inputs.targets) == (["G1"], ["a", "g1"])
    assert "ESR1" in inputs.warnings[0]
    assert read(wanted={"genes": ["all"]}).genes == ["G1", "G2"]


def test_the_slides_of_patients_with_no_target_can_be_left_out(read):
    assert len(read(patients=10).rows) == 24
    inputs = read(patients=10, wanted={"only_with_targets": True})
    assert (len(inputs.rows), {slide.patient_id for slide in inputs.left_out}) == (20, {"p10", "p11"})


def test_covariates_are_matched_by_slide_file_and_assigned_by_prefix_or_mapping(read):
    covariates = (
        "Image;Tumour %;cells_n;technical_scanner;note\ns0.svs;0,5;10;A;x\ns1.svs;0,7;;B;y\nother.svs;1;1;A;z\n"
    )
    inputs = read(covariates=covariates, covariate_families="column,family\n* %,Composition\n")
    found = {(row.slide_id, row.patient_id, row.family, row.name): row.value for row in inputs.covariates.itertuples()}
    assert found["s1", "p0", "composition", "Tumour %"] == 0.7
    assert found["s1", "p0", "technical", "technical_scanner=B"] == 1
    assert ("s1", "p0", "cells", "cells_n") not in found
    assert {(row.kind, row.id) for row in inputs.exclusions} == {
        ("row", "other.svs"),
        ("column", "note"),
        ("column", "cells_n"),
    }


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        ("patient_id,tumour\np1,1\n", "no column belongs to a family"),
        ("patient_id,cells_n\nq1,1\n", "share no patient"),
        ("patient_id,cells_n\np1,1\np2,many\n", "line 3, column 'cells_n': 'many' is not a finite number"),
        ("patient_id,technical_x\np1,1\np2,2\np3,#DIV/0!\n", "line 4, column 'technical_x'"),
        ("patient_id;composition_a;cells_n\np1;0,5;1.200\n", "decimal comma or a thousands separator"),
        ("slide_id,cells_n\ns1,1\ns1,2\n", "duplicate id 's1'"),
    ],
)
def test_bad_covariates_are_named(read, covariates, message):
    (problem,) = read(covariates=covariates).problems
    assert message in problem


def test_own_folds_by_slide_are_taken_unless_a_patient_is_on_both_sides(read):
    by_patient = "slide_id,fold\n" + "".join(f"s{n},{'ab'[n // 12]}\n" for n in range(24))
    assert read(fold_file=by_patient).folds == {f"p{n}": n // 6 for n in range(12)}
    (problem,) = read(fold_file=by_patient.replace("s3,a", "s3,b")).problems
    assert "1 patients are on both sides" in problem
    assert "p1. The first is in 'a' (line 4) and 'b' (line 5)" in problem


def test_a_published_split_that_leaks_is_refused(read, public_data):
    (problem,) = read(fold_file=(public_data / "tables" / "gecko_her2_fold0.csv").read_text()).problems
    assert "26 patients are on both sides" in problem
