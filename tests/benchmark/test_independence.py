"""A target's results depend on no other target. The cohort is simulated: only some patients have the first target."""

import numpy as np
import pandas as pd
import pytest

import histosignal as hs
from pyutils.benchmark.run import run_contest
from pyutils.store.memo import Memo
from pyutils.store.places import Place
from tests.fixtures.endpoints import Cohort

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def given():
    cohort = Cohort(0, patients=150, dimensions=8)
    rng, few = cohort.rng, np.arange(150) < 70
    clinical = pd.DataFrame(cohort.morphology[:, None] + rng.normal(size=(150, 2)), cohort.ids, ["first", "further"])
    # Fewer than half of all patients have a grade, but all who have the first target do.
    clinical["first"], clinical["grade"] = clinical["first"].where(few), np.where(few, rng.integers(1, 4, 150), np.nan)
    controls = pd.DataFrame({"composition_tumour": cohort.tissue}, cohort.ids)
    tables = {"embeddings": cohort.embedding.values, "clinical": clinical, "sites": cohort.sites}
    return tables | {"covariates": controls, "permutations": 99, "repeats": 2}


def test_a_further_target_with_more_patients_moves_no_score_and_has_nothing_scored_again(given, tmp_path, monkeypatch):
    said = []

    def remembering(contest, representations, **options):
        said.append(run_contest(contest, representations, **options | {"memo": Memo(Place.at(tmp_path))}))

    fresh = hs.benchmark(**given, targets=["first", "further"])
    monkeypatch.setattr("pyutils.benchmark.local.run_contest", remembering)
    alone, _ = (hs.benchmark(**given, targets=targets) for targets in (["first"], ["first", "further"]))
    assert said[3:] == ["1 targets scored, 1 as before"] * 3
    for name in ("scores", "model_scores", "adjusted", "ceilings", "known", "carriers", "predictions"):
        tables = (results.table(f"benchmark/{name}").query("target == 'first'") for results in (alone, fresh))
        tables = [table.drop(columns=["p_holm", "q"], errors="ignore").reset_index(drop=True) for table in tables]
        assert len(tables[0])
        pd.testing.assert_frame_equal(*tables, obj=name, atol=1e-6)
    assert fresh.verdicts["p_known"].notna().to_dict() == {"first": True, "further": False}


def test_controls_given_under_both_of_their_names_are_refused(given):
    with pytest.raises(hs.InputError, match="covariates: this was given twice"):
        hs.benchmark(**given, controls=given["covariates"], targets=["first"])
