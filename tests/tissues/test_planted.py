"""Planted signals in simulated cohorts of real tile features. The method was settled on seeds from 1000 on."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

from tests.fixtures.real_bags import classed_tiles, encoded_pool
from tests.fixtures.tissues import carriers_of, planted_cohort, pool_of, stained_pool, stamp_pool, types_of

LONG = pytest.mark.simulation


@pytest.fixture(scope="module")
def stamp(public_data):
    return stamp_pool(public_data)


@pytest.fixture(scope="module")
def stained(public_data, real_model):
    return stained_pool(encoded_pool(public_data, real_model))


@pytest.fixture(
    params=[("stamp", 4), pytest.param(("stamp", 40), marks=LONG), pytest.param(("stained", 40), marks=LONG)],
    ids="{0[0]}-{0[1]}".format,
)
def draws(request):
    """A function from what is planted to its cohorts."""
    pool = request.getfixturevalue(request.param[0])
    return lambda planted: (planted_cohort(pool, planted, seed) for seed in range(request.param[1]))


@pytest.mark.parametrize("named", [True, False], ids=["named", "unnamed"])
@pytest.mark.parametrize("planted", ["amount", "appearance"])
def test_the_first_carrier_is_the_planted_type_and_if_named_in_the_planted_way(draws, planted, named):
    right = []
    for cohort in draws(planted):
        first = carriers_of(cohort, named=named).dropna(subset="type").query("carries == True").nlargest(1, "share")
        way = planted if named else "either"
        right.append(first[["truth", "part"]].to_numpy().tolist() == [[cohort.carrier, way]])
        if right[-1] and way == "amount":
            assert first["direction"].item() == 1
    print(f"right in {sum(right)} of {len(right)}")
    assert np.mean(right) >= 0.9


@pytest.mark.parametrize("named", [True, False], ids=["named", "unnamed"])
def test_a_shift_of_whole_hospitals_is_given_to_the_hospital_and_to_no_type(draws, named):
    carriers = [
        carriers_of(cohort, named=named).query("carries == True")["part"].tolist() for cohort in draws("hospital")
    ]
    print(f"the hospital alone in {carriers.count(['site'])} of {len(carriers)}")
    assert carriers.count(["site"]) >= 0.9 * len(carriers)


def agreement(cohort):
    """Normalised mutual information of found types and of plain k-means, with the true types and with the hospital."""
    types, tiles = types_of(cohort, named=False), np.vstack(list(cohort.slides.values()))
    found = {
        "ours": np.concatenate([types.assign(own) for own in cohort.slides.values()]),
        "plain": KMeans(len(types.names), random_state=0).fit(tiles[::4]).predict(tiles),
    }
    known = {
        "types": np.concatenate(list(cohort.truth.values())),
        "hospital": np.repeat(cohort.sites, list(map(len, cohort.slides.values()))),
    }
    return pd.Series({(a, b): normalized_mutual_info_score(found[a], known[b]) for a in found for b in known})


def test_found_types_follow_hospitals_less_than_plain_k_means_does(stamp):
    scores = agreement(planted_cohort(stamp, "nothing", 0))
    print(scores.round(2))
    assert scores["ours", "hospital"] < scores["plain", "hospital"]
    assert scores["ours", "types"] > scores["plain", "types"]


@LONG
def test_found_types_agree_with_peoples_classes_more_than_with_the_stain(public_data, real_model):
    encoded, classes = classed_tiles(public_data, real_model)
    stains, tiles = np.indices(encoded.shape[:2]).reshape(2, -1)
    pool = pool_of(encoded.reshape(-1, encoded.shape[2]), stains, np.unique(classes, return_inverse=True)[1][tiles])
    scores = pd.concat([agreement(planted_cohort(pool, "nothing", seed)) for seed in range(10)], axis=1)
    print(scores.T.describe().round(2))
    assert scores.loc["ours", "types"].min() > scores.loc["ours", "hospital"].max()
