import pytest

from tests.fixtures.nextflow import nextflow

pytestmark = [pytest.mark.pipeline, pytest.mark.slow]


@pytest.fixture(scope="module")
def run(tmp_path_factory, public_data):
    folder = tmp_path_factory.mktemp("atlas")
    tables = {
        "expression": "tcga_brca/rna_log2_6000genes.csv.gz",
        "clinical": "tcga_brca/data_clinical_patient.txt",
        "signatures": "tcga_brca/panimmune_signatures.csv.gz",
        "gene_sets": "tables/h.all.v7.0.symbols.gmt",
    }
    arguments = [part for name, file in tables.items() for part in (f"--{name}", public_data / file)]
    # As in the paper, where the charts may follow the hospital. tests/atlas/test_calibration.py has the default.
    options = ["--analyses", "atlas", "--atlas_site_adjusted", "false"]
    return nextflow(folder, "--input", public_data / "tcga_brca" / "hipt", *options, *arguments).succeeded()


def test_every_part_that_needs_no_pixels_is_done(run):
    skipped = run.table("atlas/hipt/notes").query("status == 'skipped'")["what"]
    assert set(skipped) == {"the external cohort", "adjusting for technical_mpp"}
    for name in ("paths", "driver_ranks", "pathways", "enrichment", "confounding", "replication"):
        assert len(run.table(f"atlas/hipt/{name}")), name
    survival = run.table("atlas/hipt/survival")
    assert survival.query("endpoint == 'OS_MONTHS' and model == 'pc1'")[["n", "events"]].to_numpy().tolist() == [
        [692, 96]
    ]
    assert survival["p"].notna().all()
    assert run.table("atlas/hipt/patients")["in_atlas"].value_counts().to_dict() == {True: 699, False: 295}


def test_genes_are_found_in_the_real_expression_and_the_report_says_how_much_is_the_hospital(run):
    counts = run.table("atlas/hipt/discovery").set_index("test")
    print(counts)
    assert counts.loc["union", "genes_shuffled"] == 0 < 1000 < counts.loc["union", "genes"]
    assert counts.loc["union", "genes_site"] < counts.loc["union", "genes"] / 2
    assert counts.loc["union", "discovered"] == counts.loc["union", "genes_site"]
    assert counts.loc["union", "discovered_shuffled"] == 0 < counts.loc["union", "genes_shuffled_within"]
    # Many genes rise or fall along a path, but none does within hospitals, so no trend is drawn.
    assert counts.loc["monotonic", "genes_site"] == 0 < 1000 < counts.loc["monotonic", "genes"]
    assert run.table("atlas/hipt/trends").empty
    page = (run.results / "report.html").read_text()
    assert "The charts partly follow the hospital" in page
    assert "Prototype tiles were skipped" in page
