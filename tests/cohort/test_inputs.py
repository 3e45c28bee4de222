import pytest

from pyutils.cohort.inputs import read_inputs


@pytest.fixture
def read(write):
    def read_tables(patients=12, gmt="a\t\tG1\n", clinical="patient_id,age\np1,50\n"):
        return read_inputs(
            samplesheet=write(
                "s.csv", "slide_id,patient_id,slide\n" + "".join(f"s{n},p{n},{n}.svs\n" for n in range(12))
            ),
            expression=write("e.csv", "id,G1,G2\n" + "".join(f"p{n},{n},1\n" for n in range(patients))),
            clinical=write("c.csv", clinical),
            programmes=write("p.gmt", gmt),
            expression_scale="auto",
        )

    return read_tables


def test_a_refused_programme_is_a_warning_while_another_remains(read):
    inputs = read(gmt="a\t\tG1\nb\t\tX\n")
    assert (inputs.problems, inputs.targets) == ([], ["a"])
    assert "Programme 'b'" in inputs.warnings[0]


def test_the_problems_of_all_tables_come_together(read):
    clinical, few = read(patients=4, clinical="patient_id,age\nq1,50\n").problems
    assert "c.csv and the samplesheet share no patient" in clinical
    assert "share 4 patients" in few


def test_programmes_in_other_gene_names_are_a_problem(read):
    (problem,) = read(gmt="a\t\tESR1\n").problems
    assert "p.gmt: no programme can be scored" in problem
    assert "names its genes like G1, G2" in problem
