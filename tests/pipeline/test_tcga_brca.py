import re
from dataclasses import replace

import pandas as pd
import pytest
from lifelines.utils import concordance_index
from sklearn.metrics import roc_auc_score

from pyutils.benchmark.harness import score
from pyutils.benchmark.tables import BenchmarkTables
from pyutils.pooling.patients import read_representation
from pyutils.predict.competitor import Competitor
from pyutils.predict.settings import Scoring
from pyutils.predict.study import read_study
from pyutils.stats.folds import patient_folds
from pyutils.verdict.scores import corrected
from tests.fixtures.browser import check_figures
from tests.fixtures.nextflow import nextflow, tcga_clinical, tcga_samplesheet
from tests.fixtures.released import RELEASE
from tests.fixtures.studies import flat

pytestmark = [pytest.mark.pipeline, pytest.mark.slow, pytest.mark.ci]

# From plain scikit-learn on the same files, as the mean over eight draws of five patient folds.
REFERENCE = {"er": 0.563, "proliferation": 0.566, "basal": 0.401, "immune": 0.554}
SITE_ALONE = {"er": -0.071, "proliferation": 0.262, "basal": 0.176, "immune": 0.091}
SITES_HELD_OUT = {"er": 0.531, "proliferation": 0.424, "basal": 0.323, "immune": 0.533}


def scores_of(run, features, split):
    scores = run.table("benchmark/scores")
    return scores[(scores["features"] == features) & (scores["split"] == split)].set_index("target")


@pytest.fixture(scope="module")
def run(tmp_path_factory, public_data):
    folder, data = tmp_path_factory.mktemp("tcga"), public_data / "tcga_brca"
    tcga_samplesheet(public_data, folder)
    tables = {
        "expression": "rna_log2_6000genes.csv.gz",
        "clinical": "data_clinical_patient.txt",
        "programmes": "programmes.gmt",
        "covariates": "pathai_covariates.csv",
    }
    arguments = [part for name, file in tables.items() for part in (f"--{name}", data / file)]
    # Under the parser that Nextflow has by default before 26.04.
    return nextflow(folder, "--input", "sheet.csv", "--analyses", "benchmark", *arguments, strict=False).succeeded()


def test_the_scores_are_the_references(run):
    scores = scores_of(run, "hipt", "patient")
    assert scores["rho"].to_dict() == pytest.approx(REFERENCE, abs=0.04)
    assert set(scores["n"]) == {699}
    assert set(scores["p"]) == {1 / 10_001}


def test_the_scores_are_the_releases_on_its_folds(run):
    """It dealt only the patients who had a target."""
    study, released = read_study(run.results / "cohort", Scoring()), pd.read_csv(RELEASE / "tcga_brca_scores.csv")
    study = replace(study, folds=pd.Series(patient_folds(study.folds.index, folds=5, seed=0)))
    hipt = Competitor("hipt", read_representation(run.results / "representations/hipt/mean.parquet")[0], "primary")
    ours = corrected(score(hipt, study).scores)
    tables = (
        table.query("features == 'hipt' and split == 'patient'").reindex(columns=list(released)).reset_index(drop=True)
        for table in (BenchmarkTables.kinds()["scores"].table(ours).to_pandas(), released)
    )
    pd.testing.assert_frame_equal(*tables, rtol=0, atol=1e-5)


def test_every_patient_is_accounted_for(run):
    patients = run.table("cohort/patients")
    assert patients["included"].sum() == 699
    assert (patients["reason"] == "no tumour expression").sum() == 994 - 699
    assert (patients["included"] == patients["reason"].isna()).all()
    assert patients["site"][patients["included"]].nunique() == 38
    assert run.table("slides/status")["status"].tolist() == ["ok"] * 1038


def test_the_hospitals_share_of_the_signal_is_the_references(run):
    # One draw of folds moves the site's own score by as much as the bound, so it gets the reference's eight.
    study = read_study(run.results / "cohort", Scoring(permutations=1))
    site = Competitor("site", study.controls["site"], "control")
    draws = (pd.Series(patient_folds(study.folds.index, folds=5, seed=seed)) for seed in range(8))
    alone = pd.DataFrame(row for folds in draws for row in flat(score(site, replace(study, folds=folds)))["scores"])
    assert alone.groupby("target")["rho"].mean().to_dict() == pytest.approx(SITE_ALONE, abs=0.05)
    ours = {row["target"]: row["rho"] for row in flat(score(site, study))["scores"]}
    assert scores_of(run, "site", "patient")["rho"].to_dict() == pytest.approx(ours)
    assert scores_of(run, "hipt", "site")["rho"].to_dict() == pytest.approx(SITES_HELD_OUT, abs=0.05)
    assert run.table("benchmark/site_prediction")["accuracy"].item() == pytest.approx(0.91, abs=0.03)
    page = (run.results / "report.html").read_text()
    weaker = re.search(r"(?s)Much weaker in hospitals that the model had not seen:(.*?)</p>", page)[1]
    assert ("proliferation" in weaker, "immune" in weaker) == (True, False)
    assert "Whether hipt was pretrained on TCGA" in page


def test_immune_is_not_beyond_pathais_composition_and_cells(run):
    verdicts, gates = run.table("benchmark/verdicts").set_index("target"), run.table("benchmark/adjusted")
    print(*verdicts["verdict"].items(), *verdicts["explanation"], sep="\n")
    assert verdicts.loc["immune", "verdict"] in ("not_beyond_composition", "imprecise_controls")
    assert 550 < gates.query("gate == 3")["n"].min() <= 587


def test_genes_hallmarks_subtypes_receptors_and_survival_in_a_third_of_the_patients(tmp_path, public_data):
    data, clinical = public_data / "tcga_brca", tcga_clinical(public_data, tmp_path)
    sheet = tcga_samplesheet(public_data, tmp_path)
    sheet[sheet["patient_id"].isin(clinical.index[::3])].to_csv(tmp_path / "sheet.csv", index=False)
    hallmarks = (public_data / "tables" / "h.all.v7.0.symbols.gmt").read_text().splitlines()
    (tmp_path / "sets.gmt").write_text("\n".join(hallmarks[::5]))
    tables = [
        "--expression",
        data / "rna_log2_6000genes.csv.gz",
        "--clinical",
        "clinical.csv",
        "--programmes",
        "sets.gmt",
    ]
    asked = ["--genes", "all", "--targets", "PAM50,ER_STATUS,OS_MONTHS:OS_STATUS", "--min_gene_share", "0.1"]
    options = ["--analyses", "benchmark", "--permutations", "999", "--tile_maps", "false"]
    run = nextflow(tmp_path, "--input", "sheet.csv", *tables, *asked, *options).succeeded()

    assert len(run.table("benchmark/verdicts")) == 13
    scores, genes = scores_of(run, "hipt", "patient"), run.table("benchmark/genes").set_index("symbol")
    assert (scores.loc[["PAM50", "ER_STATUS"], "p_holm"] <= 0.05).all()
    assert (len(genes), genes.loc[["ESR1", "MKI67"], "q_technical"].max() <= 0.05) == (6000, True)
    rows = run.table("benchmark/predictions").query("features == 'hipt' and split == 'patient'").set_index("patient_id")
    er, risk = (rows[rows["target"] == name] for name in ("ER_STATUS", "OS_MONTHS:OS_STATUS"))
    positive = clinical.loc[er.index, "ER_STATUS"] == "Negative"
    assert scores.loc["ER_STATUS", "auc"] == pytest.approx(roc_auc_score(positive, er["predicted"]))
    time, status = (clinical.loc[risk.index, name] for name in ("OS_MONTHS", "OS_STATUS"))
    c_index = concordance_index(time, -risk["predicted"], status == "1:DECEASED")
    assert scores.loc["OS_MONTHS:OS_STATUS", "c_index"] == pytest.approx(c_index)
    check_figures(run.results)
