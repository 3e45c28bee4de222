"""The page of a second cohort. Both are simulated: one model holds, one falls, and one had failed in training."""

import numpy as np
import pandas as pd
import pytest

import histosignal as hs
from tests.fixtures.browser import check_figures, check_layouts, column, hidden_with_no_cue, opened, smallest_text
from tests.fixtures.leaks import found_in

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PATIENTS, SURVIVAL, PERMUTATIONS = 160, "OS_MONTHS:OS_STATUS", 199


def simulated(name, *, shift=0):
    rng, ids = np.random.default_rng(list(name.encode())), [f"{name}{number}" for number in range(PATIENTS)]
    features, stage = pd.DataFrame(rng.normal(size=(PATIENTS, 6)), ids), rng.integers(3, size=PATIENTS)
    features[0] += shift
    columns = {
        "marker": np.where(2 * features[0] + rng.normal(size=PATIENTS) > 2 * shift, "yes", "no"),
        "level": features[1] + rng.normal(size=PATIENTS),
        "unmeasured": features[2],
        "stage": np.take(["I", "II", "III"], stage),
        "OS_MONTHS": rng.exponential(60 / 3.0**stage),
        "OS_STATUS": (rng.random(PATIENTS) < 0.8).astype(int),
    }
    return features, pd.DataFrame(columns, ids)


@pytest.fixture(scope="module", autouse=True)
def without_the_papers_charts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pyutils.benchmark.report.section._charts", lambda *_: [])
        yield


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    features, clinical = simulated("Qzxold")
    genes = 8 + np.random.default_rng(0).normal(size=(PATIENTS, 30)) + features[[0]].to_numpy() * (np.arange(30) < 10)
    return hs.benchmark(
        features,
        clinical=clinical,
        expression=pd.DataFrame(genes.clip(0), features.index).add_prefix("G"),
        programmes={"panel": ["G20", "G21"]},
        targets=["marker", "level", "unmeasured", SURVIVAL],
        permutations=PERMUTATIONS,
        outdir=tmp_path_factory.mktemp("first"),
    )


@pytest.fixture(scope="module")
def unlabelled(first, tmp_path_factory):
    return hs.benchmark(simulated("Qzxnew", shift=1)[0], apply=first, outdir=tmp_path_factory.mktemp("unlabelled"))


@pytest.fixture(scope="module")
def second(first, unlabelled, tmp_path_factory):
    """Its slides all look more like `yes`, and its survival follows whatever the saved model happens to predict."""
    (features, clinical), rng = simulated("Qzxnew", shift=1), np.random.default_rng(1)
    predicted = unlabelled.table("benchmark/applied_predictions").set_index(["target", "patient_id"])["predicted"]
    risk = predicted[SURVIVAL][features.index]
    clinical["OS_MONTHS"] *= np.exp(-1.5 * (risk - risk.mean()) / risk.std())
    clinical["level"] = rng.normal(size=PATIENTS)
    return hs.benchmark(
        features,
        clinical=clinical.drop(columns="unmeasured"),
        sites=pd.Series(np.resize(["north", "south"], PATIENTS), features.index),
        apply=first,
        permutations=PERMUTATIONS,
        outdir=tmp_path_factory.mktemp("second"),
    )


def numbers(results, figure):
    (file,) = results.folder.glob(f"figures/{figure}*.tsv")
    return pd.read_csv(file, sep="\t")


def shown(*values):
    return [f"{value:z.2f}".replace("-", "\N{MINUS SIGN}") for value in values]


def test_the_first_screen_says_which_held_which_fell_and_which_had_failed_in_training(first, second):
    before, now = (results.table("benchmark/verdicts").set_index("target").loc[SURVIVAL] for results in (first, second))
    assert (before["predicted"], now["predicted"]) == (False, True)
    with opened(second.folder / "report.html") as page:
        page.set_viewport_size({"width": 1366, "height": 768})
        assert page.locator("#best").inner_text().startswith("The saved models predict 2 of 5 targets.")
        held, fell, only_here, drifted, unscored = page.locator(".fate").all_inner_texts()
        box = page.locator(".fate").last.bounding_box()
    assert box["y"] + box["height"] < 768
    assert (held[:12], fell[:11], unscored) == ("Held: marker", "Fell: level", "Not evaluated: panel, unmeasured.")
    assert drifted.startswith("The probabilities look miscalibrated here for marker")
    assert only_here.startswith("Predicted here but not in training")
    assert only_here.endswith(
        "overall survival (C-index {} in training → {} here; the clinical variables alone had {} in training and {} "
        "here).".format(*shown(before["c_index"], now["c_index"], before["known_score"], now["known_score"]))
    )


def test_the_table_has_the_training_verdict_beside_the_new_one(second):
    with opened(second.folder / "report.html") as page:
        names, now, before = (column(page.locator("#ranking"), number) for number in (1, 2, 6))
    assert before[names.index("overall survival")] == now[names.index("level")] == "Not shown to be predictable"
    assert now[names.index("unmeasured")] == "Not evaluated"


def test_the_confusion_matrix_and_the_specificity_are_at_the_saved_threshold(second):
    rows = second.table("benchmark/applied_predictions").query("target == 'marker'")
    calls = pd.crosstab(rows["observed"].map({0: "no", 1: "yes"}), rows["call"])
    drawn = numbers(second, "confusion-marker").set_index(["true", "predicted"])["patients"]
    assert drawn.to_dict() == calls.stack().to_dict()
    # A cut at this cohort's own mean would call about half.
    assert calls["yes"].sum() > 0.7 * PATIENTS
    with opened(second.folder / "report.html") as page:
        table = page.locator("[data-name='calibration marker']")
        measures = dict(zip(column(table, 1), column(table, 2), strict=True))
        assert "Its probabilities of yes are too high" in page.locator("body").text_content()
    assert measures["Specificity"].startswith(f"{calls['no']['no'] / calls.loc['no'].sum():.0%} [")


def test_survival_has_hazard_ratios_and_numbers_at_risk(second):
    ratios = second.table("benchmark/hazard_ratios").set_index("model")["hazard_ratio"]
    with opened(second.folder / "report.html") as page:
        table = page.locator("[data-name^='hazard ratios']")
        assert column(table, 1) == ["Alone", "Adjusted for stage"]
        assert [text.split()[0] for text in column(table, 4)] == shown(ratios["alone"], ratios["adjusted"])
    assert "Number at risk" in next(second.folder.glob("figures/risk-*.svg")).read_text()


def test_the_figures_have_the_tables_numbers(first, second):
    curves, strata = numbers(second, "calibration-marker").set_index("curve")["value"], numbers(second, "strata-marker")
    expected = {
        name: second.table(f"benchmark/{name}").query("target == 'marker'")
        for name in ("calibration_curves", "net_benefit", "strata")
    }
    np.testing.assert_allclose(sorted(curves["calibration"]), sorted(expected["calibration_curves"]["observed"]))
    np.testing.assert_allclose(curves["net benefit"], expected["net_benefit"]["net_benefit"])
    np.testing.assert_allclose(sorted(strata["auc"][1:]), sorted(expected["strata"]["auc"]))
    assert {"north", "south", "II"} < set(strata["level"])
    learning = first.table("benchmark/learning_curves").query("target == 'marker'")
    np.testing.assert_allclose(numbers(first, "learning-marker")["score"], learning["score"])


def test_it_fits_a_phone_and_paper(second):
    check_figures(second.folder)
    with opened(second.folder / "report.html") as page:
        page.set_viewport_size({"width": 390, "height": 740})
        page.eval_on_selector_all(".target", "all => all.forEach(target => { target.open = true; })")
        assert (hidden_with_no_cue(page), smallest_text(page) >= 7) == ([], True)
        check_layouts(page)


def test_share_has_the_opening_and_the_calibration_of_groups_only(second):
    share = second.folder / "share"
    assert found_in(share, ["Qzx"]) == {}
    assert "Predicted here but not in training" in (share / "report.html").read_text()
    assert not [*share.glob("figures/confusion*"), *share.glob("figures/calibration*")]
    curve = pd.read_csv(share / "figures/grouped-calibration-marker.tsv", sep="\t")
    assert (set(curve["curve"]), curve["n"].min() >= 5) == ({"calibration"}, True)


def test_a_cohort_with_no_labels_is_told_so(unlabelled):
    assert "Every patient has a prediction all the same." in unlabelled.report.html


def test_the_methods_say_where_rna_and_thresholds_came_from(first, second):
    trained, applied = ((results.folder / "methods.txt").read_text() for results in (first, second))
    assert ("RNA was used in training for" in trained, "fitted to the other folds' patients" in trained) == (True, True)
    assert "fixed in the training cohort, and not changed" in applied
    with opened(first.folder / "report.html") as page:
        assert "marker" in column(page.locator("#plain-ridge ~ .scroll").first, 1)


def test_the_workbook_has_both_cohorts_verdicts(second):
    names = pd.read_excel(second.folder / "supplement.xlsx", "Contents", engine="calamine")["Sheet"].str.split().str[1]
    assert {"verdicts", "training_verdicts", "calibration", "hazard_ratios", "strata"} <= set(names)


def test_another_tools_scores_get_no_confusion_matrix_unless_they_are_probabilities(tmp_path):
    features, clinical = simulated("Qzxold")
    clinical["copy"] = clinical["marker"]
    given = pd.DataFrame({"marker": 5 * features[0], "copy": 1 / (1 + np.exp(-3 * features[0]))})
    targets = ["marker=yes", "copy=yes"]
    results = hs.benchmark(predictions=given, clinical=clinical, targets=targets, permutations=99, outdir=tmp_path)
    assert "The audited models predict 2 of 2 targets" in results.report.html
    assert [file.name for file in results.folder.glob("figures/confusion*.svg")] == ["confusion-copy-predictions.svg"]


def test_each_pair_of_encoders_is_compared_and_their_average_with_each(tmp_path, monkeypatch):
    monkeypatch.setattr("pyutils.benchmark.report.section.MOST_DRAWN", 0)
    features, clinical = simulated("Qzxold")
    encoders = {"seeing": features[[0, 1]], "blind": features[[4, 5]]}
    results = hs.benchmark(encoders, clinical=clinical, targets=["marker"], permutations=99, outdir=tmp_path)
    gain = results.table("benchmark/comparisons").query("features == 'seeing' and against == 'blind'")["gain"].item()
    with opened(results.folder / "report.html") as page:
        assert column(page.locator("#plain-ridge ~ .scroll").first, 3) == ["blind", "seeing"]
        cells = page.locator("details", has_text="Each pair of encoders").locator("td").all_text_contents()
    assert [*cells[:3], cells[4].split()[0]] == ["marker", "seeing", "blind", *shown(gain)]
