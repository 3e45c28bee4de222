"""Does attention find the tumour, where 5 to 25% of a slide's tiles are tumour? The slides are simulated."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from pyutils.gecko.baselines import anchored_attention
from pyutils.gecko.settings import Settings
from tests.fixtures.attention import outcome, trained_once
from tests.fixtures.bags import fitted_by, scenario
from tests.fixtures.real_bags import encoded_pool, lung_scenario, lung_slides, real_scenario, stamp_scenario
from tests.fixtures.tissues import stamp_pool

NARROW = Settings(width=64)
# No method was tried on these before it was settled.
SEEDS = range(2000, 2008)


def of(job, is_tumour, *methods):
    return outcome(fitted_by(job, *methods, "untrained"), job.bags, is_tumour)


@pytest.fixture(params=["labelled", "stamp", "lung"])
def bags(request, public_data, real_model):
    """Their name, and a function from a seed to a job and its tumour tiles."""
    if request.param == "labelled":
        return request.param, partial(real_scenario, encoded_pool(public_data, real_model))
    if request.param == "stamp":
        return request.param, partial(stamp_scenario, stamp_pool(public_data))
    return request.param, partial(lung_scenario, lung_slides(public_data))


def over_the_seeds(bags, settings, *others):
    (name, make), found = bags, {}
    # A model of the lung cohort takes longest.
    for seed in SEEDS[1:3] if name == "lung" else SEEDS:
        job, is_tumour = make(seed, settings=settings)
        found[seed] = outcome([trained_once(job, name), *fitted_by(job, *others, "untrained")], job.bags, is_tumour)
    by_seed = pd.concat(found, names=["seed"])
    print(
        name,
        by_seed.groupby("method", sort=False).mean().round(3),
        by_seed.xs("gecko", level="method").round(2),
        sep="\n",
    )
    return by_seed


@pytest.mark.simulation
def test_at_the_papers_setting_the_lead_keeps_up_with_the_mean_and_attention_that_passes_is_on_the_tumour(bags):
    """It prints the manual's table."""
    found = over_the_seeds(bags, Settings(), "anchored", "abmil")
    with_all = found["all labels"].groupby("method").mean()
    assert with_all["lead"] >= with_all["mean"] - 0.005
    if "tumour" in found:
        assert (found.query("passed == 1")["tumour"] > 0.15).all(), "more than tiles at random"


@pytest.mark.simulation
@pytest.mark.parametrize("rate", [1e-4, 1e-3])
def test_a_narrow_model_learns_the_label_too(bags, rate):
    """It prints the manual's comparison of settings."""
    assert over_the_seeds(bags, Settings(width=64, rate=rate)).xs("gecko", level="method")["all labels"].mean() > 0.6


def test_anchored_attention_finds_the_tumour_through_a_stain_and_passes_its_test():
    found = of(*scenario("stain", 0), "anchored")
    assert (found.loc["anchored", "tumour"] >= 0.8, found.loc["anchored", "passed"]) == (True, 1)
    assert found.loc["anchored", "10 labels"] > found.loc["mean", "10 labels"]


def test_a_shift_of_a_whole_slide_leaves_its_anchored_attention_and_like_tiles_share_it():
    prior = (rng := np.random.default_rng(0)).random((9, 3))
    np.testing.assert_allclose(*(anchored_attention(own, spread=20) for own in (prior, prior + rng.random(3))))
    np.testing.assert_allclose(anchored_attention(0 * prior, spread=20), 1 / 9)


@pytest.mark.parametrize(("tiles", "counted"), [(1, 1), (26, 13), (10_000, 20)])
def test_anchored_attention_never_rests_on_a_few_tiles(tiles, counted):
    prior = np.random.default_rng(0).random((tiles, 4))
    prior[0, 0] = 5
    attention = anchored_attention(prior, spread=20)
    assert (attention.argmax(), 1 / np.square(attention).sum()) == (0, pytest.approx(counted, rel=0.02))


def test_the_published_method_finds_the_tumour_and_its_class_where_nothing_else_moves_the_concepts():
    found = of(*scenario("clean", 0, settings=Settings(width=64, rate=1e-3)), "gecko").loc["gecko"]
    assert found["no labels"] > 0.9
    assert found["tumour"] > 0.45, "three times what a random choice gets"


def test_it_finds_nothing_where_there_is_nothing():
    found = of(*scenario("null", 0, train=64, tiles=64, settings=NARROW), "gecko", "anchored").loc[
        ["gecko", "anchored"]
    ]
    # With 100 patients a class, chance has a standard error of 0.04.
    assert found["no labels"].tolist() == pytest.approx([0.5, 0.5], abs=0.1)
    assert not found["passed"].any()
