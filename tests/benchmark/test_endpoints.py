"""Classes, survival and genes against scikit-learn, lifelines and statsmodels, on simulated tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from scipy.stats import norm, spearmanr
from sklearn.linear_model import RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.stats.multitest import multipletests

from pyutils.benchmark.genes import conclude_genes, evaluate_genes, score_genes, usable_genes
from pyutils.benchmark.harness import score
from pyutils.predict.gene_models import predict_genes, write_gene_models
from tests.fixtures.endpoints import Cohort
from tests.fixtures.studies import applied_to, benchmark, flat, judged, save_models

RECIPE = {"dimensions": 32}


def ridge():
    return make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 6, 17)))


def out_of_fold(cohort, study, response):
    return cross_val_predict(ridge(), cohort.embedding.values.to_numpy(), response, cv=PredefinedSplit(study.folds))


def predicted(rows):
    return pd.DataFrame(rows).pivot(index="patient_id", columns="class", values="predicted").to_numpy().squeeze()


def applied(cohort, study, folder):
    """Models of the first 120 patients, through their files, on everyone."""
    first = replace(cohort.embedding, values=cohort.embedding.values[:120])
    save_models(study, [first], folder, RECIPE)
    return applied_to(folder, study, cohort.embedding, recipe=RECIPE)


def test_classes_are_predicted_and_scored_as_scikit_learn_does():
    study = (cohort := Cohort(0)).classes(cohort.morphology)
    found, truth = flat(score(cohort.embedding, study)), np.eye(4)[study.targets["0"].astype(int)]
    expected = out_of_fold(cohort, study, truth)
    np.testing.assert_allclose(predicted(found["predictions"]), expected, atol=1e-8)
    assert found["scores"][0]["auc"] == pytest.approx(roc_auc_score(truth, expected, average="weighted"))
    assert [row["auc"] for row in found["classes"]] == pytest.approx(roc_auc_score(truth, expected, average=None))


def test_saved_classes_are_scored_on_new_patients(tmp_path):
    study = (cohort := Cohort(0)).classes(cohort.morphology)
    found, truth = applied(cohort, study, tmp_path), np.eye(4)[study.targets["0"].astype(int)]
    expected = ridge().fit(cohort.embedding.values[:120], truth[:120]).predict(cohort.embedding.values)
    np.testing.assert_allclose(predicted(found["applied_predictions"]), expected, atol=1e-8)
    assert found["applied_scores"][0]["auc"] == pytest.approx(
        roc_auc_score(truth[120:], expected[120:], average="weighted")
    )


def test_the_c_index_of_cross_validated_and_of_saved_risks_is_lifelines(tmp_path):
    study = (cohort := Cohort(0)).survival(cohort.morphology, cohort.tissue)
    time, event = study.targets["0"], study.events["0"]
    found, new = flat(score(cohort.embedding, study)), applied(cohort, study, tmp_path)
    c_index = concordance_index(time, -predicted(found["predictions"]), event)
    assert found["scores"][0]["c_index"] == pytest.approx(c_index)
    assert c_index == pytest.approx(concordance_index(time, -cohort.morphology, event), abs=0.05)
    c_index = concordance_index(time[120:], -predicted(new["applied_predictions"])[120:], event[120:])
    assert (new["applied_scores"][0]["c_index"], c_index > 0.6) == (pytest.approx(c_index), True)


def test_no_outcome_of_a_test_fold_reaches_its_risks():
    study = (cohort := Cohort(0)).survival(cohort.morphology, cohort.tissue)
    test = (study.folds == 0).to_numpy()
    other = replace(
        study, targets=study.targets.mul(np.where(test, 9, 1), axis=0), events={"0": study.events["0"] ^ test}
    )
    before, after = (predicted(flat(score(cohort.embedding, own))["predictions"]) for own in (study, other))
    np.testing.assert_allclose(after[test], before[test], atol=1e-10)
    assert not np.allclose(after[~test], before[~test], atol=1e-3)


def test_slides_that_see_a_second_hazard_add_to_the_covariates_and_part_the_curves():
    study = (cohort := Cohort(0, patients=400)).survival(cohort.morphology + cohort.age, 0 * cohort.age, "site")
    found, time, event = benchmark(study, cohort.embedding), study.targets["0"], study.events["0"]
    (row,) = found["survival"]
    assert row["c_clinical"] == pytest.approx(concordance_index(time, -cohort.age, event), abs=0.01)
    assert row["c_both"] == pytest.approx(concordance_index(time, -cohort.age - cohort.morphology, event), abs=0.03)
    assert (row["p"], row["gain_low"] > 0) == (0.005, True)
    # One question has one answer.
    assert (row["p_holm"], row["c_slides"]) == (found["verdicts"][0]["p_known"], found["verdicts"][0]["c_index"])
    curves = pd.DataFrame(found["risk_groups"])
    assert curves.groupby("tertile")["at_risk"].max().tolist() == pytest.approx([133] * 3, abs=4)
    assert curves[curves["time"] < time.median()].groupby("tertile")["survival"].min().is_monotonic_decreasing


@pytest.mark.parametrize("kind", ["classes", "survival"])
def test_each_kind_gets_the_verdict_of_what_it_follows(rough_intervals, kind):
    cohort = Cohort(0, patients=500)
    found = {}
    for cause in ("morphology", "tissue", "hospital"):
        causes = [1.5 * getattr(cohort, cause), *[0 * cohort.age] * (kind == "survival")]
        found[cause] = judged(getattr(cohort, kind)(*causes, "site", "composition", "cells"), cohort.embedding)["0"]
    assert found == {"morphology": "beyond_controls", "tissue": "not_beyond_composition", "hospital": "confounded"}


def test_many_targets_get_the_p_values_that_each_gets_alone():
    cohort = Cohort(0)
    values = np.outer(cohort.morphology, np.linspace(0, 0.5, 12)) + cohort.rng.normal(size=(200, 12))
    study = replace(cohort.study(values), permutations=1999)
    together = [row["p"] for row in flat(score(cohort.embedding, study))["scores"]]
    alone = [
        flat(score(cohort.embedding, replace(study, targets=study.targets[[own]])))["scores"][0]["p"]
        for own in study.targets
    ]
    assert spearmanr(together, alone).statistic > 0.9
    assert together[-1] == alone[-1] == 1 / 2000


@pytest.fixture(scope="module")
def genes():
    """G0 to G19 follow morphology, G20 to G39 the hospital, G40 to G59 the tissue, and the other 140 nothing."""
    cohort = Cohort(0)
    causes = np.repeat([cohort.morphology, 2 * cohort.hospital, cohort.tissue, *np.zeros((7, 200))], 20, axis=0).T
    expression = pd.DataFrame(8 + causes + cohort.rng.normal(size=(200, 200)), cohort.ids).add_prefix("G")
    study = cohort.study(cohort.age, "site", "composition")
    values, left_out = usable_genes(expression.assign(FLAT=1.0), [*expression, "FLAT"], study.folds.index)
    found = score_genes(cohort.embedding, study, values, left_out)
    pathways = {"shape": list(expression)[:20], "none": list(expression)[-20:], "small": ["G1"]}
    return cohort, study, expression, flat(conclude_genes(found, pathways))


def test_a_genes_rho_is_scikit_learns_on_its_normal_scores_and_q_is_statsmodels(genes):
    cohort, study, expression, found = genes
    table = pd.DataFrame(found["genes"]).set_index("gene")
    for gene in ("G0", "G25", "G199"):
        scores = norm.ppf((expression[gene].rank() - 0.5) / 200)
        assert table.loc[gene, "rho"] == pytest.approx(spearmanr(out_of_fold(cohort, study, scores), scores).statistic)
    assert pd.isna(table.loc["FLAT", "rho"]) and table.loc["FLAT", "reason"]
    table = table.drop("FLAT")
    np.testing.assert_allclose(
        table["q_adjusted"].astype(float), multipletests(table["p_adjusted"], method="fdr_bh")[1]
    )


def test_each_set_of_controls_takes_away_the_genes_that_follow_it(genes):
    table = pd.DataFrame(genes[3]["genes"]).set_index("gene").loc[list(genes[2])]
    found = (
        (table[["q", "q_technical", "q_adjusted"]].astype(float) <= 0.05)
        .groupby(np.arange(200).clip(0, 60) // 20)
        .mean()
    )
    np.testing.assert_allclose(found, [[1, 1, 1], [1, 0, 0], [1, 1, 0], [0, 0, 0]], atol=0.15)
    pathways = {row["pathway"]: row for row in genes[3]["gene_pathways"] if row["test"] == "adjusted"}
    assert set(pathways) == {"shape", "none"}
    assert (pathways["shape"]["predictable"], pathways["shape"]["q"] < 1e-9) == (20, True)


def test_saved_genes_predict_as_scikit_learn_and_are_scored_on_new_patients(genes, tmp_path):
    cohort, _, expression, _ = genes
    features, path = cohort.embedding.values, tmp_path / "encoder.parquet"
    write_gene_models(path, cohort.embedding, expression[:120], recipe=RECIPE)
    ours = predict_genes(path, features, RECIPE)
    expected = ridge().fit(features[:120], expression["G0"][:120]).predict(features)
    np.testing.assert_allclose(ours["G0"], expected, atol=1e-5)
    measured = expression.drop(columns="G1").rename(columns=str.lower)
    first, absent, *_ = evaluate_genes(path, ours, measured).to_dict("records")
    theirs = spearmanr(expected[120:], expression["G0"][120:], alternative="greater")
    assert (first["n"], first["rho"], first["p"]) == pytest.approx((80, *theirs), rel=1e-6, abs=0)
    assert "must be measured" in absent["reason"]
