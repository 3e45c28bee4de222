import pytest

from pyutils.gecko.packing import pack, training_seconds
from pyutils.gecko.settings import Fit, Settings

METHODS = ("gecko", "anchored", "abmil", "panther", "untrained")
FITS = [[Fit(method, f"evaluation_{fold}", "concepts") for method in METHODS] for fold in range(5)]


@pytest.mark.parametrize("seconds", [0.01, 7, 40, 5000])
def test_every_fit_is_in_one_task(seconds):
    tasks = pack(FITS, seconds=seconds)
    assert sorted(map(repr, (fit for task in tasks for fit in task))) == sorted(repr(f) for own in FITS for f in own)
    assert all(tasks)


def test_a_real_cohorts_networks_have_a_task_each_and_a_demos_share_one():
    real = pack(FITS, seconds=training_seconds(Settings(), slides=1000, tiles=4096, dimensions=1024))
    assert [[fit.method for fit in task] for task in real[:4]] == [
        ["gecko"],
        ["abmil"],
        ["panther"],
        ["anchored", "untrained"],
    ]
    assert (
        len(pack(FITS, seconds=training_seconds(Settings(epochs=5, width=16), slides=24, tiles=9, dimensions=384))) == 1
    )
