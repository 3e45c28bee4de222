"""Verdicts on real patients, where the truth is known. The noise's seed and size were fixed before any run."""

import numpy as np
import pandas as pd
import pytest

import histosignal as hs
from pyutils.tables.families import Gate
from tests.fixtures.real_studies import only_the_verdicts

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
# Enough for Holm's correction over a few targets. The ceiling takes none.
QUICK = {"permutations": 499}


@pytest.fixture(autouse=True)
def only_what_the_verdicts_need(monkeypatch):
    monkeypatch.setattr("pyutils.benchmark.local.run_contest", only_the_verdicts)


def with_noise(values, deviation):
    """On the scale of its normal ranks, so that a few extreme patients do not set the noise."""
    scores = (ranks := values.rank()).sub(ranks.mean()) / ranks.std()
    return scores + np.random.default_rng(0).normal(0, deviation, len(values))


def shown(results):
    print(*results.verdicts[["verdict", "explanation"]].itertuples(), sep="\n")
    return results.verdicts["verdict"]


@pytest.fixture(scope="module")
def breast(public_data):
    return public_data / "tcga_brca"


@pytest.fixture(scope="module")
def scores(breast):
    return pd.read_csv(breast / "pathologists_scores.csv", index_col=0)


@pytest.mark.ci
@pytest.mark.parametrize("encoder", ["uni", "conch"])
def test_a_count_of_tissue_is_not_beyond_pathologists_rough_scores_of_it(breast, scores, encoder):
    counted = pd.read_csv(breast / "pathai_covariates.csv", index_col=0)
    truth = counted[["cells_lymphocyte_per_mm2", "composition_epithelial", "composition_necrosis"]].apply(
        with_noise, deviation=0.5
    )
    rough = (
        scores[["epithelial_area", "necrosis"]].add_prefix("composition_").assign(cells_immune=scores["inflammation"])
    )
    given = {"clinical": truth, "targets": list(truth), "controls": rough}
    verdicts = shown(hs.benchmark(breast / f"{encoder}_slide_means.csv.gz", **given, **QUICK))
    assert set(verdicts) <= {"imprecise_controls", "not_beyond_composition"}


@pytest.mark.ci
@pytest.mark.parametrize("encoder", ["uni", "conch"])
def test_appearances_are_beyond_counts_of_tissues_and_cells(breast, scores, encoder):
    kinds = {"Invasive lobular carcinoma": "lobular", "Invasive ductal carcinoma": "ductal"}
    clinical = scores[["tubules", "pleomorphism", "mitoses"]].assign(lobular=scores["histological_type"].map(kinds))
    given = {"clinical": clinical, "targets": list(clinical), "controls": breast / "pathai_covariates.csv"}
    beyond = shown(hs.benchmark(breast / f"{encoder}_slide_means.csv.gz", **given, **QUICK)) == "beyond_controls"
    assert beyond["lobular"]
    assert encoder == "conch" or beyond.drop("lobular").sum() >= 2


@pytest.mark.ci
@pytest.mark.parametrize("encoder", ["uni", "conch"])
def test_what_follows_grade_or_type_is_not_beyond_them(breast, scores, encoder):
    clinical = scores[["grade", "histological_type"]].assign(like_grade=with_noise(scores["grade"], 0.6))
    given = {"clinical": clinical, "targets": ["like_grade"], "controls": breast / "pathai_covariates.csv"}
    given |= {"mutations": breast / "mutations.tsv", "mutated_genes": ["CDH1"]}
    results = hs.benchmark(breast / f"{encoder}_slide_means.csv.gz", **given, **QUICK)
    assert shown(results)["like_grade"] == "not_beyond_known"
    alone = results.table("benchmark/adjusted").query("target == 'like_grade'").set_index("gate")["controls"]
    assert alone.idxmax() == Gate.KNOWN
    assert results.verdicts.loc["CDH1 mutation", "verdict"] != "beyond_controls"


@pytest.mark.ci
@pytest.mark.parametrize("column", ["composition_stroma", "composition_necrosis"])
def test_one_column_is_too_few_for_a_count_of_lymphocytes_to_go_beyond(breast, column):
    counted = pd.read_csv(breast / "pathai_covariates.csv", index_col=0)
    given = {"clinical": counted[["cells_lymphocyte_share"]], "targets": ["cells_lymphocyte_share"]}
    results = hs.benchmark(breast / "conch_slide_means.csv.gz", **given, covariates=counted[[column]], **QUICK)
    assert shown(results).item() == "controls_missing"
    assert results.verdicts["p_composition"].item() <= 0.05


@pytest.mark.ci
def test_neither_lost_patients_nor_controls_that_take_no_signal_give_a_negative_verdict(breast, scores):
    rng = np.random.default_rng(0)
    stage = pd.Series(rng.choice(["I", "II", "III"], len(scores)), scores.index).where(rng.random(len(scores)) > 0.45)
    given = {"mutations": breast / "mutations.tsv", "mutated_genes": ["PIK3CA", "GATA3"]}
    given |= {"controls": breast / "pathai_covariates.csv"}
    for clinical in (None, stage.to_frame("stage")):
        results = hs.benchmark(breast / "conch_slide_means.csv.gz", clinical=clinical, **given, **QUICK)
        assert set(shown(results)) <= {"beyond_controls", "imprecise_controls", "inconclusive"}
    assert results.verdicts["p_known"].notna().all()


@pytest.mark.ci
def test_two_lung_cancers_share_hospitals_and_most_of_what_predicts_a_mutation_is_the_cancer_type(public_data):
    lung = public_data / "tcga_lung"
    clinical = pd.read_csv(lung / "clinical.csv", index_col=0)[["cancer_type"]]
    calls = pd.read_csv(lung / "mutations.tsv", sep="\t", index_col="SAMPLE_ID").rename(
        index=lambda sample: sample[:12]
    )
    # Within LUAD the slides do show a little of KRAS. Shuffled within each cancer, it follows the type alone.
    kras, rng = (calls["KRAS"].dropna() != "WT").astype(float).groupby(level=0).max(), np.random.default_rng(0)
    clinical["shuffled"] = kras.groupby(clinical["cancer_type"]).transform(lambda own: rng.permutation(own.to_numpy()))
    given = {"clinical": clinical, "targets": list(clinical), "controls": lung / "pathai_covariates.csv"}
    results = hs.benchmark(lung / "hipt", **given, mutations=lung / "mutations.tsv", mutated_genes=["KRAS"], **QUICK)
    verdicts, said = shown(results), results.verdicts["explanation"]
    assert (verdicts["shuffled"], results.verdicts.loc["cancer_type", "p_technical"] <= 0.05) == (
        "not_beyond_known",
        True,
    )
    assert ("cancer type" in said["KRAS mutation"], "only restates the target" in said["cancer_type"]) == (True, True)
    strata = results.table("benchmark/strata").set_index(["target", "by", "level"])
    pooled = results.table("benchmark/known").set_index(["target", "model"]).loc["KRAS mutation", "slides"]
    assert strata.loc[("KRAS mutation", "cancer_type", "within levels"), "auc_high"] < pooled["auc_low"]


@pytest.mark.ci
@pytest.mark.parametrize(
    ("cohort", "target", "known", "n", "area", "within"),
    [
        ("brca", "CDH1", "type", 792, 0.859, 0.606),
        ("brca", "TP53", "grade", 1017, 0.812, 0.719),
        ("brca", "ER", "grade", 970, 0.873, 0.816),
        ("colon", "BRAF", "MSI", 495, 0.744, 0.589),
    ],
)
def test_published_predictions_give_the_reference_values(public_data, scores, cohort, target, known, n, area, within):
    file = public_data / "published_predictions" / f"tcga_{cohort}_CTransPath_CLAM.csv"
    kinds = scores["histological_type"].where(scores["histological_type"].str.fullmatch("Invasive (ductal|lobular).*"))
    clinical = scores[["grade"]].assign(type=kinds) if cohort == "brca" else None
    results = hs.benchmark(predictions=file, clinical=clinical, targets=[target], known=[known], **QUICK)
    alone = results.table("benchmark/known").set_index("model").loc["slides"]
    pooled = results.table("benchmark/strata").set_index(["by", "level"]).loc[known, "within levels"]
    shown(results)
    assert (alone["n"], alone["auc"], pooled["auc"]) == pytest.approx((n, area, within), abs=0.001)
    assert "audited models" in results.report.html
