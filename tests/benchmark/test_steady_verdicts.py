"""Another seed gives the same conclusion, for 23 real targets. Those were fixed first, and the rule set on them."""

import pandas as pd
import pytest

import histosignal as hs
from pyutils.verdict.rule import NEGATIVE
from tests.fixtures.real_studies import STUDIES, only_the_verdicts

pytestmark = [pytest.mark.simulation, pytest.mark.filterwarnings("ignore::UserWarning")]
PASSING = ["beyond_controls", "imprecise_controls", "controls_missing"]


def test_over_ten_seeds_no_verdict_is_reversed_and_95_in_100_are_the_usual_one(public_data, monkeypatch):
    monkeypatch.setattr("pyutils.benchmark.local.run_contest", only_the_verdicts)
    runs = []
    for seed in range(10):
        runs.append(
            pd.concat({name: hs.benchmark(**study(public_data), seed=seed).verdicts for name, study in STUDIES.items()})
        )
        print(f"\nseed {seed}", runs[-1].filter(regex="^(verdict|rho|p_.*)$").to_string(), flush=True)
    verdicts = pd.concat([run["verdict"] for run in runs], axis=1)
    counts = verdicts.apply(pd.Series.value_counts, axis=1).fillna(0)
    print(counts.to_string(), f"usual: {counts.max(axis=1).sum():.0f} of {verdicts.size}", sep="\n")
    assert not (verdicts.isin(PASSING).any(axis=1) & verdicts.isin(list(NEGATIVE.values())).any(axis=1)).any()
    assert counts.max(axis=1).sum() >= 0.95 * verdicts.size
