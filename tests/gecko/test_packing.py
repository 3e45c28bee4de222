import re

import pytest

from pyutils.gecko.packing import Size, forecast, pack
from pyutils.gecko.settings import Fit, Settings

METHODS = ("gecko", "anchored", "abmil", "panther", "untrained")
FITS = [Fit(method, f"evaluation_{fold}", "concepts") for fold in range(5) for method in METHODS]
TINY, REAL = Size([9] * 24, 384, Settings(epochs=5, width=16)), Size([4096] * 1000, 1024, Settings())


@pytest.mark.parametrize("size", [TINY, Size([40] * 800, 192, Settings(width=64)), REAL])
def test_every_fit_is_in_one_task(size):
    tasks = pack(FITS, size)
    assert sorted(map(repr, (fit for task in tasks for fit in task))) == sorted(map(repr, FITS))
    assert all(tasks)


def test_a_real_cohorts_networks_have_a_task_each_and_a_demos_share_one():
    assert {task[0].method for task in pack(FITS, REAL) if len(task) == 1} >= {"gecko", "abmil"}
    assert len(pack(FITS, TINY)) == 1


def test_the_forecast_is_in_the_unit_that_suits_it():
    assert re.search(r"about \d+ minutes? of", forecast(FITS, TINY))
    assert re.search(r"about \d+ hours of", forecast(FITS * 10, REAL))
