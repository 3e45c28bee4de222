import pandas as pd

from pyutils.cohort.controls import BUILT_IN, COLUMNS, control_table, patient_controls
from pyutils.cohort.patients import without_controls
from pyutils.tables.results import Measurement


def test_slides_are_averaged_the_users_composition_joins_the_built_in_and_no_control_is_imputed():
    given = [
        ("a", slide, "composition", "mine", "tumour", value) for slide, value in (("1", 0.2), ("2", 0.4), ("failed", 9))
    ]
    measured = [
        Measurement(slide, name, 1.0)
        for slide in "123"
        for name in ("composition_fat", "cells_n", f"technical_scanner={slide}")
    ]
    controls = patient_controls(
        {"a": "x", "b": "y"},
        pd.DataFrame(given, columns=COLUMNS),
        measured,
        usable={"1": "a", "2": "a", "3": "b"},
    )
    values = controls.set_index(["patient_id", "name"])["value"].round(6)
    assert (values["a", "tumour"], values["a", "technical_scanner=1"], values["b", "site=y"]) == (0.3, 0.5, 1)
    assert controls.groupby("name")["source"].first()[["tumour", "composition_fat"]].tolist() == ["mine", BUILT_IN]
    assert [(row.id, row.scope) for row in without_controls(["a", "b"], controls)] == [("b", "composition")]


def test_sites_take_one_row_for_each_patient_and_read_back_as_indicators():
    sites = {f"p{at}": f"s{at % 630}" for at in range(8814)}
    rows = patient_controls(sites, pd.DataFrame(columns=COLUMNS), [], usable={})
    assert len(rows) == 8814
    expected = pd.get_dummies(pd.Series(sites), prefix="site", prefix_sep="=", dtype=float)
    assert control_table(rows).equals(expected.sort_index())
