import pandas as pd
import pytest

from pyutils.cohort.ordinal import in_order


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("AJCC_PATHOLOGIC_TUMOR_STAGE", ["STAGE 0", "STAGE I", "Stage IB", "stage iia", "STAGE IIIC1", "STAGE IV"]),
        ("stage", ["1", "2a", "2b", "3"]),
        ("tumor_grade", ["G1", "G2", "G3"]),
        ("grade", ["Low Grade", "intermediate", "High"]),
    ],
)
def test_stages_and_grades_rise_in_their_order(name, levels):
    assert in_order(pd.Series([*levels, None], name=name, dtype=object)).diff().iloc[1:-1].gt(0).all()


@pytest.mark.parametrize(("name", "levels"), [("type", ["1", "2"]), ("stage", ["local", "II"])])
def test_anything_else_stays_classes(name, levels):
    assert in_order(pd.Series(levels, name=name, dtype=object)).tolist() == levels
