import numpy as np
import pandas as pd
import pytest

from pyutils.cohort.traits import trait_columns
from pyutils.readers.records import read_records

RNG = np.random.default_rng(0)
IDENTIFIERS = {
    "MRN": RNG.integers(1000, 99999, 18),
    "record_number": RNG.integers(1000, 99999, 18),
    "HospitalNo": RNG.integers(1000, 99999, 18),
    "Aktenzeichen": RNG.choice(np.arange(10**6, 10**7), 18, replace=False),
    "row": np.arange(18) + 101,
    "code": [f"{7 * at:05d}" for at in range(18)],
    "who": [f"Person {letter}" for letter in "ABCDEFGHIJKLMNOPQR"],
}
TRAITS = {
    "age": RNG.choice(np.arange(30, 90), 18, replace=False),
    "days_to_birth": -RNG.choice(np.arange(10_000, 30_000), 18, replace=False),
    "age_in_days": RNG.choice(np.arange(10_000, 30_000), 18, replace=False),
    "lymph_node_number": RNG.integers(0, 30, 18),
    "ID": RNG.normal(size=18),
    "hospital_id": RNG.integers(1, 3, 18),
}


@pytest.fixture
def records(tmp_path):
    pd.DataFrame({"patient_id": [f"p{at}" for at in range(18)]} | IDENTIFIERS | TRAITS).to_csv(
        tmp_path / "c.csv", index=False
    )
    return read_records(tmp_path / "c.csv")


def test_identifiers_are_never_traits_and_each_has_its_reason(records):
    table, exclusions = trait_columns(records)
    assert list(table) == list(TRAITS)
    assert {row.id: row.reason for row in exclusions} == dict.fromkeys(IDENTIFIERS, "it identifies patients or samples")


def test_a_column_that_the_user_names_is_used(records):
    assert "row" in trait_columns(records, named=["row"])[0]
