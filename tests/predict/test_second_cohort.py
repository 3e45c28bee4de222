"""A second cohort through the Python API. Its patients are simulated, and its table has other names for its columns."""

import numpy as np
import pandas as pd
import pytest

import histosignal as hs
from tests.fixtures.endpoints import Cohort

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TARGETS = ["mutated", "by_hospital", "by_size", "subtype", "time:event"]


@pytest.fixture(scope="module")
def cohorts():
    cohort = Cohort(0, patients=400, dimensions=12)
    noise, survival = cohort.rng.normal(size=(3, 400)), cohort.survival(cohort.morphology, 0 * cohort.age)
    clinical = pd.DataFrame(
        {
            "mutated": np.where(2 * cohort.morphology + noise[0] > 1, "yes", "no"),
            "by_hospital": 2 * cohort.hospital + noise[1],
            "by_size": 2 * cohort.age + noise[2],
            "size": cohort.age,
            "subtype": cohort.classes(2 * cohort.tissue).targets["0"].map(dict(enumerate("abcd"))),
            "time": survival.targets["0"],
            "event": survival.events["0"].astype(int),
        },
        cohort.ids,
    )
    controls = pd.DataFrame({"composition_tumour": cohort.tissue}, cohort.ids)
    tables = {"embeddings": cohort.embedding.values, "clinical": clinical, "sites": cohort.sites, "controls": controls}
    first, second = ({name: table[rows] for name, table in tables.items()} for rows in (slice(200), slice(200, None)))
    trained = hs.benchmark(**first, targets=TARGETS, permutations=199)
    return trained, second | {"known": ["size"], "permutations": 199}


@pytest.fixture(scope="module")
def applied(cohorts):
    trained, second = cohorts
    clinical = second["clinical"].rename(columns={"mutated": "TP53 status", "time": "months"})
    return hs.benchmark(**second | {"clinical": clinical}, apply=trained, rename=["tp53_status=mutated", "months=time"])


def test_each_target_gets_the_verdict_of_what_it_follows_beside_that_of_training(cohorts, applied):
    assert applied.verdicts["verdict"].to_dict() == {
        "mutated": "controls_missing",
        "by_hospital": "confounded",
        "by_size": "not_beyond_known",
        "subtype": "not_beyond_composition",
        "time:event": "controls_missing",
    }
    assert applied.verdicts["training_verdict"].to_dict() == cohorts[0].verdicts["verdict"].to_dict()
    assert applied.table("benchmark/hazard_ratios")["model"].tolist() == ["adjusted", "alone"]


def test_the_same_predictions_from_a_file_get_the_same_verdict(cohorts, applied):
    others = {name: table for name, table in cohorts[1].items() if name != "embeddings"}
    others["clinical"] = others["clinical"][["size"]]
    audited = hs.benchmark(predictions=applied.folder / "benchmark/applied_predictions.tsv", **others)
    columns = ["verdict", "n", "rho", "auc", "c_index", "p_plain", "p_technical", "p_known", "p_composition"]
    pd.testing.assert_frame_equal(audited.verdicts[columns], applied.verdicts[columns])


@pytest.mark.parametrize(
    ("rename", "message"), [("TP53=mutated", "has no column 'TP53'"), ("size=Mutated", "would have 'mutated' twice")]
)
def test_a_name_that_is_absent_or_taken_is_refused(cohorts, rename, message):
    with pytest.raises(hs.InputError, match=message):
        hs.benchmark(**cohorts[1], apply=cohorts[0], rename=[rename])
