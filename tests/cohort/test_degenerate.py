import numpy as np
import pandas as pd
import pytest

from pyutils.cohort.controls import COLUMNS
from pyutils.cohort.degenerate import usable_covariates, wild_values
from pyutils.cohort.targets import cohort_targets

IDS = [f"p{number:02d}" for number in range(80)]


def column(seed=0, **values):
    drawn = pd.Series(np.random.default_rng(seed).normal(5, 2, 80), IDS)
    drawn.update(pd.Series(values, dtype=float))
    return drawn


def targets(**columns):
    return cohort_targets(IDS, None, {}, pd.DataFrame(columns, IDS))


@pytest.mark.parametrize(
    "planted", [{"p03": 999}, {"p03": -999, "p04": 1e6}, {"p03": 52.0}, dict.fromkeys(IDS[:20], 99)], ids=str
)
def test_typing_errors_and_codes_for_unknown_are_left_out_by_name(planted):
    found = targets(score=column(**planted))
    assert set(found.scores.index[found.scores["score"].isna()]) == set(planted)
    assert {row.id for row in found.exclusions if row.kind == "value"} == set(planted)
    assert next(iter(planted)) in found.warnings[0]


def test_ordinary_columns_and_a_distinct_group_lose_nothing():
    rng = np.random.default_rng(0)
    for draw in (rng.normal, rng.uniform, rng.exponential, lambda size: rng.poisson(0.5, size)):
        assert sum(wild_values(pd.Series(draw(size=80))).any() for _ in range(200)) <= 2
    assert not wild_values(column(**{patient: 100 + at for at, patient in enumerate(IDS[:8])})).any()
    assert not wild_values(pd.Series([0] * 70 + [1] * 10)).any()


@pytest.mark.parametrize("spread", [1, 1.5, 2])
def test_a_skewed_measurement_keeps_its_extremes_and_loses_a_code_or_a_wrong_unit(spread):
    draws = [pd.Series(own) for own in np.random.default_rng(0).lognormal(0, spread, (300, 80))]
    assert sum(wild_values(own).any() for own in draws) <= 3
    for planted in (99999, 1e8):
        assert np.mean([wild_values(own.mask(own.index == 3, planted))[3] for own in draws]) > 0.95


def test_real_counts_and_ratios_of_cells_keep_their_extremes(public_data):
    """b466348 took values from 7 of these 607 columns."""
    table = pd.read_csv(public_data / "tcga_brca/pathai_hifs_607.csv.gz").select_dtypes("number")
    assert sum(wild_values(values).any() for _, values in table.items()) <= 1


@pytest.mark.parametrize(("months", "lost"), [(120.0, []), (9999.0, ["p03"])])
def test_a_long_survivor_is_kept_and_a_code_for_an_unknown_time_is_not(months, lost):
    times, events = pd.DataFrame({"os": column(p03=months).abs()}), pd.DataFrame({"os": True}, IDS)
    found = cohort_targets(IDS, None, {}, times, events=events)
    assert list(found.scores.index[found.scores["os"].isna()]) == lost
    assert [row.id for row in found.exclusions] == lost
    assert len(found.warnings) == len(lost)


def test_a_long_tail_that_is_kept_gets_advice():
    found = targets(burden=column(p00=22, p01=60))
    assert found.scores["burden"].count() == 80
    assert "log scale" in found.warnings[0]


@pytest.mark.parametrize(("rare", "kept"), [(1, False), (4, False), (5, True)])
def test_a_class_needs_five_patients(rare, kept):
    (programme,) = targets(mutated=[1.0] * rare + [0.0] * (80 - rare)).programmes
    assert (programme.reason is None) == kept
    assert kept or f"only {rare} of its 80 patients differ" in programme.reason


def test_covariates_lose_constant_columns_and_wild_values_but_not_a_rare_scanner():
    columns = {
        "composition_flat": pd.Series(0.3, IDS),
        "composition_one_differs": pd.Series([0.3] * 79 + [0.4], IDS),
        "cells_count": column(p07=9999),
        "technical_mpp": column(p00=5000) / 1000 + 0.25,
    }
    rows = pd.DataFrame(columns).reset_index(names="patient_id").melt("patient_id", var_name="name")
    kept, exclusions = usable_covariates(
        rows.assign(family=rows["name"].str.split("_").str[0]).reindex(columns=COLUMNS)
    )
    assert kept["name"].value_counts().to_dict() == {"technical_mpp": 80, "cells_count": 79}
    assert {row.id for row in exclusions} == {"composition_flat", "composition_one_differs", "p07"}
