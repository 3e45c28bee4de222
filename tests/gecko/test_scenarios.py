"""Does attention find the tumour, where 5 to 25% of a slide's tiles are tumour? The slides are simulated."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from pyutils.gecko.anchored import anchored_output
from pyutils.gecko.settings import ANCHORED, Settings
from tests.fixtures.attention import outcome
from tests.fixtures.bags import scenario
from tests.fixtures.real_bags import encoded_pool, real_scenario

NARROW = Settings(width=64)
# No method was tried on these before it was settled.
SEEDS = range(1000, 1016)


def ahead_of_the_mean(found):
    return np.all([found[f"probe_{shots}"] > found[f"mean_{shots}"] for shots in (1, 5, 10)], axis=0)


@pytest.fixture(params=["simulated", "real"])
def bags(request):
    """A function from a seed to a job and its tumour tiles. Every slide has a stain of its own."""
    if request.param == "simulated":
        return partial(scenario, "stain")
    return partial(real_scenario, encoded_pool(*map(request.getfixturevalue, ("public_data", "real_model"))))


def over_the_seeds(bags, method):
    found = pd.DataFrame(outcome(*bags(seed, method=method, settings=NARROW)) for seed in SEEDS)
    print(found.round(2).to_string(), found.mean().round(2).to_dict())
    return found


@pytest.mark.simulation
def test_anchored_attention_finds_the_tumour_in_fifteen_seeds_of_sixteen(bags):
    found = over_the_seeds(bags, ANCHORED)
    assert ((found["tumour"] >= 0.8) & ahead_of_the_mean(found)).sum() >= 15


@pytest.mark.simulation
def test_the_report_leads_with_the_method_that_finds_more_tumour(bags):
    shares = {method: over_the_seeds(bags, method)["tumour"].mean() for method in (ANCHORED, "gecko")}
    assert max(shares, key=shares.get) == Settings.lead


def test_anchored_attention_finds_the_tumour_through_a_stain():
    found = outcome(*scenario("stain", 0, method=ANCHORED))
    assert (found["tumour"] >= 0.8, ahead_of_the_mean(found)) == (True, True)


def test_a_shift_of_a_whole_slide_leaves_its_anchored_attention_and_like_tiles_share_it():
    rng = np.random.default_rng(0)
    features, prior = rng.normal(size=(9, 8)), rng.random((9, 3))
    before, after = (anchored_output(features, own, top_k=2) for own in (prior, prior + rng.random(3)))
    np.testing.assert_allclose(after["attention"], before["attention"])
    np.testing.assert_allclose(anchored_output(features, 0 * prior, top_k=2)["deep"], features.mean(axis=0))


def test_the_published_method_finds_the_tumour_and_its_class_where_nothing_else_moves_the_concepts():
    found = outcome(*scenario("clean", 0, settings=Settings(width=64, rate=1e-3)))
    assert found["zero"] > 0.9
    assert found["tumour"] > 0.45, "three times what a random choice gets"


@pytest.mark.parametrize("method", ["gecko", ANCHORED])
def test_it_finds_nothing_where_there_is_nothing(method):
    # With 100 patients a class, chance has a standard error of 0.04.
    assert outcome(*scenario("null", 0, train=64, tiles=64, method=method, settings=NARROW))["zero"] == pytest.approx(
        0.5, abs=0.1
    )
