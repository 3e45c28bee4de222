"""GECKO by example and every baseline on TCGA-BRCA, from HIPT's region features. It prints the AUCs of the manual."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.fixtures.atlases import hipt_means
from tests.fixtures.nextflow import nextflow, tcga_samplesheet

pytestmark = [pytest.mark.pipeline, pytest.mark.simulation]

TASKS = {
    "Histology_Annotation": ("Invasive ductal carcinoma", "Invasive lobular carcinoma"),
    "er_status_by_ihc": ("Negative", "Positive"),
}
# Small enough for two CPU cores.
MODEL = {"width": 64, "bag": 32, "top_k": 5, "epochs": 20, "rate": 0.001, "genes": 1000, "gene_width": 64}


@pytest.mark.parametrize("label", TASKS)
def test_every_method_is_tested_on_the_same_patients_and_none_who_gave_examples(tmp_path, public_data, write, label):
    data, sheet = public_data / "tcga_brca", tcga_samplesheet(public_data, tmp_path)
    clinical = pd.read_csv(data / "receptor_status_pam50_slides.tsv", sep="\t")[["sample", label]].drop_duplicates()
    clinical.to_csv(tmp_path / "clinical.csv", index=False)
    # Ten patients of each class, each from another hospital, give one concept each: the mean of one slide.
    labelled = sheet.merge(clinical.assign(patient_id=clinical["sample"].str[:12])).sample(frac=1, random_state=0)
    labelled = labelled[labelled[label].isin(TASKS[label])].assign(site=lambda rows: rows["patient_id"].str[5:7])
    examples = labelled.drop_duplicates([label, "site"]).groupby(label).head(10)
    concepts = {"class": examples[label], "concept": examples["patient_id"], "slide_id": examples["slide_id"]}
    pd.DataFrame(concepts).to_csv(tmp_path / "concepts.csv", index=False)

    options = ["--input", "sheet.csv", "--clinical", "clinical.csv", "--concepts", "concepts.csv", "--label", label]
    options += ["--expression", data / "rna_log2_6000genes.csv.gz", "--analyses", "gecko", "--slide_batches", "4"]
    options += [part for name, value in MODEL.items() for part in (f"--gecko_{name}", str(value))]
    config = write("cpus.config", "process { withName: TRAIN_GECKO { cpus = 1 } }")
    run = nextflow(tmp_path, *options, "-c", config, strict=False).succeeded()

    summary, predictions = run.table("gecko/summary").fillna({"shots": -1}), run.table("gecko/predictions")
    print(label, predictions.groupby("label")["patient_id"].nunique().to_dict(), *run.table("gecko/notes")["reason"])
    print(summary[summary["shots"].isin([-1, 0, 10])].iloc[:, :6].round(3).to_string())
    print(run.table("gecko/attention_tests").round(3).to_string(), run.table("gecko/leads").query("chosen"), sep="\n")
    trained = {"gecko", "gecko_genes", "intra", "tangle", "panther", "anchored", "abmil", "conceppath"}
    assert set(summary["method"]) == trained | {"lead", "mean", "mean_prior", "top_k_prior", "nearest_example"}
    assert predictions.groupby("method")["patient_id"].apply(frozenset).nunique() == 1
    assert set(predictions["patient_id"]).isdisjoint(examples["patient_id"])
    assert (set(summary["examples"]), set(summary["folds"])) == ({20}, {5})
    assert "label-free" not in (run.results / "report.html").read_text()

    with_all_labels = summary[summary["shots"] == -1]
    tested = predictions.drop_duplicates("patient_id").set_index("patient_id")
    ridge, positive = (
        make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 6, 17))),
        tested["label"] == TASKS[label][1],
    )
    means = hipt_means(public_data).loc[tested.index]
    plain = roc_auc_score(
        positive, cross_val_predict(ridge, means, positive.astype(float), cv=PredefinedSplit(tested["fold"]))
    )
    assert with_all_labels.query("method == 'mean'")["auc"].item() == pytest.approx(plain, abs=0.001)
    assert with_all_labels.query("method == 'lead'")["auc"].item() >= plain - 0.005
    assert (with_all_labels["ci_low"] > 0.5).all()
    no_probe = predictions.query("method == 'gecko' and shots == 0")
    second = run.table("gecko/concepts")["class"].unique()[1]
    by_fold = [
        roc_auc_score(own["label"] == second, np.stack(own["scores"])[:, 1]) for _, own in no_probe.groupby("fold")
    ]
    (zero,) = summary.query("method == 'gecko' and shots == 0").itertuples()
    assert (zero.auc, zero.ci_low > 0.5) == (pytest.approx(np.mean(by_fold)), True)
