from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score

from pyutils.benchmark.competitors import score_encoder, variant
from pyutils.benchmark.conclusions import conclude
from pyutils.benchmark.harness import score
from pyutils.benchmark.selection import decoders
from pyutils.benchmark.tables import BenchmarkTables
from tests.fixtures.studies import benchmark, flat, gated, planted, verdicts
from tests.stats.test_ridge import scikit_learn


@pytest.fixture(scope="module")
def cohort():
    return planted(1, patients=100, dimensions=32)


def explanation(found, target):
    return next(row for row in found["verdicts"] if row["target"] == target)["explanation"]


def test_a_lead_over_the_controls_comes_with_the_reliability_that_would_undo_it(cohort):
    embedding, study = cohort
    mixed = (study.targets["morphology"] + study.targets["composition"]).to_frame("mixed")
    # These controls have no error.
    found = benchmark(replace(study, targets=mixed, stated_reliability=1), embedding)
    (cell,) = found["ceilings"]
    assert verdicts(found) == {"mixed": "beyond_controls"}
    assert found["verdicts"][0]["reliability"] == pytest.approx((cell["rho_controls"] / cell["rho"]) ** 2)
    assert "add to the hospital, technique, the mix of tissues and cell counts" in explanation(found, "mixed")
    assert "no control for what is known" in explanation(found, "mixed")


def test_missing_controls_are_named(cohort):
    embedding, study = cohort
    one_site = pd.Series("only", study.sites.index)
    found = benchmark(replace(study, sites=one_site, controls={}), embedding)
    assert set(verdicts(found).values()) == {"controls_missing", "no_signal"}
    assert "no control for the hospital or technique" in explanation(found, "hospital")
    missing = {f"the {family} control" for family in ("site", "technical", "known", "clinical", "composition", "cells")}
    assert {row["what"] for row in found["skipped"]} == {*missing, "holding out whole sites"}


def test_too_few_permutations_or_patients_give_no_false_answer(cohort):
    embedding, study = cohort
    assert set(verdicts(benchmark(replace(study, permutations=19), embedding)).values()) == {"inconclusive"}
    found = benchmark(
        replace(study, controls={**study.controls, "cells": study.controls["composition"][:12]}), embedding
    )
    assert verdicts(found)["morphology"] == "inconclusive"
    assert "12 patients have all of these controls" in explanation(found, "morphology")


def test_the_best_encoder_pays_for_its_selection_and_names_its_equals(cohort):
    embedding, study = cohort
    rng = np.random.default_rng(0)
    twin = replace(embedding, features="twin", values=embedding.values + rng.normal(0, 0.3, embedding.values.shape))
    blind = replace(embedding, features="blind", values=embedding.values * 0 + rng.normal(size=embedding.values.shape))
    found = benchmark(study, embedding, twin, blind)
    best = {row["target"]: row for row in found["best_encoders"]}
    assert {best["morphology"]["features"], *best["morphology"]["tied_with"]} == {"encoder", "twin"}
    alone = [
        row["p"]
        for row in found["scores"]
        if (row["target"], row["role"], row["split"]) == ("noise", "primary", "patient")
    ]
    assert best["noise"]["p"] > min(alone)
    names = {"encoder", "twin", "blind"}
    pairs = [{row["features"], row["against"]} for row in found["comparisons"] if row["target"] == "noise"]
    assert len([pair for pair in pairs if pair <= names]) == 3

    unfinished = benchmark(study, embedding, replace(twin, values=twin.values[:5]))
    assert [unfinished["best_encoders"][0].get(key) for key in ("features", "reason")] == [
        None,
        "twin could not be scored",
    ]
    assert {row["features"] for row in unfinished["verdicts"]} == {"encoder"}
    assert "twin in the average of the encoders" in [row["what"] for row in unfinished["skipped"]]


def test_the_verdict_is_about_the_average_of_the_encoders_predictions(cohort):
    embedding, study = cohort
    other = replace(embedding, features="other", values=planted(1, patients=100, dimensions=8)[0].values)
    study = study.only(["morphology"])
    first, second, both = (gated(study, *encoders) for encoders in ([embedding], [other], [embedding, other]))
    predicted = [[row["predicted"] for row in flat(found)["model_predictions"]] for found in (first, second, both)]
    np.testing.assert_allclose(predicted[2], np.mean(predicted[:2], axis=0), atol=1e-10)
    both = flat(conclude(both, study))
    assert both["verdicts"][0]["features"] == "encoder+other"
    assert both["verdicts"][0]["rho"] == pytest.approx(spearmanr(predicted[2], study.targets["morphology"])[0])


def test_folds_that_the_user_gave_are_the_only_ones(cohort):
    embedding, study = cohort
    target, study = study.targets["morphology"], replace(study.only(["morphology"]), fixed_folds=True)
    means = [target[study.folds != fold].mean() for fold in study.folds]
    predicted = [row["predicted"] for row in flat(gated(study, embedding))["model_predictions"]]
    np.testing.assert_allclose(
        predicted, scikit_learn(embedding.values.to_numpy(), target, study.folds) - means, atol=1e-8
    )


def test_the_graph_decoder_follows_a_curve_that_ridge_cannot(cohort):
    embedding, study = cohort
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, 100)
    values = np.column_stack([np.cos(angle), np.sin(angle)]) @ rng.normal(size=(2, 10)) + rng.normal(0, 0.02, (100, 10))
    circle = replace(embedding, values=pd.DataFrame(values, embedding.values.index))
    study = replace(study, targets=pd.DataFrame({"wave": np.cos(2 * angle)}, embedding.values.index), controls={})
    both = BenchmarkTables.joined([score_encoder(circle, study), score(variant(circle, "graph", seed=0), study)])
    (row,) = flat(decoders(both, study))["decoders"]
    assert (row["graph"] > 0.8, row["ridge"] < 0.3, row["ridge_wins"]) == (True, True, 0)
    assert row["ci_low"] < row["difference"] < row["ci_high"] < 0


def test_a_constant_control_is_no_control(cohort):
    embedding, study = cohort
    found = benchmark(
        replace(study, controls=study.controls | {name: study.controls[name] * 0 for name in ("composition", "cells")}),
        embedding,
    )
    assert verdicts(found)["morphology"] == verdicts(found)["composition"] == "controls_missing"
    assert "composition" not in {row["against"] for row in found["comparisons"]}


def test_depth_confounds_a_programme_is_quoted_and_leaves_clinical_targets_alone(cohort):
    embedding, study = cohort
    # The slides show what decides the yield of RNA, and both targets follow it.
    depth = study.targets[["morphology"]]
    noise = np.random.default_rng(0).normal(0, 0.3, (100, 2))
    targets = pd.DataFrame(depth.to_numpy() + noise, depth.index, ["programme", "grade"])
    study = replace(study, targets=targets, controls=study.controls | {"depth": depth}, clinical_targets=["grade"])
    found = benchmark(study, embedding)
    assert verdicts(found) == {"programme": "confounded", "grade": "beyond_controls"}
    assert {row["target"]: row["strongest_control"] == "depth" for row in found["verdicts"]} == {
        "programme": True,
        "grade": False,
    }
    assert "sequencing depth" in explanation(found, "programme")
    assert "depth" not in explanation(found, "grade")


def test_the_hospital_is_quoted_when_it_is_the_strongest_control(cohort):
    embedding, study = cohort
    found = benchmark(
        replace(study, controls={name: study.controls[name] for name in ("site", "composition")}), embedding
    )
    assert {row["target"]: row["strongest_control"] for row in found["verdicts"]}["hospital"] == "site"


def test_a_lead_that_the_controls_known_error_could_explain_is_not_beyond_them(cohort):
    embedding, study = cohort
    mixed = (study.targets["morphology"] + study.targets["composition"]).to_frame("mixed")
    found = benchmark(replace(study, targets=mixed, reliability={"composition": 0.2}), embedding)
    assert verdicts(found) == {"mixed": "imprecise_controls"}
    assert "taken to be 20% reliable" in explanation(found, "mixed")


@pytest.mark.parametrize("count", [2, 3])
def test_classes_that_the_site_determines_cannot_be_tested(cohort, count):
    embedding, study = cohort
    codes = pd.Series(study.sites.factorize()[0] % count, study.sites.index, float)
    found = benchmark(replace(study, targets=codes.to_frame("kind"), classes={"kind": "abc"[:count]}), embedding)
    assert verdicts(found) == {"kind": "untestable"}
    assert {row["split"] for row in found["model_scores"] if row["auc"] is not None} == {"patient", "site"}


def test_a_lead_that_is_gone_on_unseen_hospitals_is_said_to_be(cohort):
    embedding, study = cohort
    # Each hospital shows the morphology in features of its own, so nothing that is learned carries over.
    values = study.controls["site"].mul(study.targets["morphology"], axis=0) + study.controls["site"].to_numpy() * 3
    values = values.join(study.controls["composition"])
    mixed = (2 * study.targets["morphology"] + study.targets["composition"]).to_frame("mixed")
    for own, lost in ((replace(embedding, values=values), True), (embedding, False)):
        found = benchmark(replace(study, targets=mixed), own)
        assert found["verdicts"][0]["lead_is_lost"] == lost
        assert (
            "On unseen hospitals, tissues and cells predict it about as well" in explanation(found, "mixed")
        ) == lost


def test_a_class_of_five_hardly_moves_the_mean_auc_and_two_classes_get_scikit_learns_measures(cohort):
    embedding, study = cohort
    two = (study.targets["morphology"] > 0.5).astype(float)
    targets = pd.DataFrame({"two": two, "three": two.mask(np.arange(100) < 5, 2)})
    found = flat(score(embedding, replace(study, targets=targets, classes={"three": "abc", "two": ["no", "yes"]})))
    rows = {row["target"]: row for row in found["scores"]}
    assert rows["three"]["auc"] == pytest.approx(rows["two"]["auc"], abs=0.06)
    predicted = np.array([row["predicted"] for row in found["predictions"] if row["target"] == "two"])
    assert rows["two"]["average_precision"] == pytest.approx(average_precision_score(two, predicted))
    threshold = np.quantile(predicted[two == 0], 0.9, method="inverted_cdf")
    assert (rows["two"]["positive"], rows["two"]["sensitivity"]) == ("yes", np.mean(predicted[two == 1] > threshold))
