import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from pyutils.benchmark.harness import score
from pyutils.explain.tissue_types import TYPE_CARRIERS, Looks, split_predictions, type_carriers
from pyutils.predict.competitor import Competitor
from pyutils.predict.fold_models import fold_models
from pyutils.predict.study import Study
from pyutils.tissues.cohort import site_effect
from tests.fixtures.studies import flat

PATIENTS = [f"p{at:03d}" for at in range(200)]
FOLDS, SITES = (pd.Series(np.arange(200) % count, PATIENTS) for count in (5, 4))


def simulated_looks(rng, shift=0.0):
    """Three types, of which the first is most of the tissue. `shift` moves each patient's types, or all alike."""
    means = 3 * rng.normal(size=(3, 20)) + rng.normal(0, 0.3, (200, 3, 20)) + shift
    return Looks(PATIENTS, rng.dirichlet([12, 4, 4], 200), means)


def pooled(looks):
    return pd.DataFrame(np.einsum("pt,ptd->pd", looks.shares, looks.means), PATIENTS)


def carriers(looks, target, **kinds):
    study = Study(pd.DataFrame({"y": target}, PATIENTS), FOLDS, SITES.astype(str), **kinds)
    held_out = fold_models(study, pooled(looks), ["y"])
    rows = type_carriers(looks, list("abc"), held_out, study, "y", encoder="e", named=True)
    return TYPE_CARRIERS.table(list(rows)).to_pandas()


@pytest.mark.parametrize("seed", range(5))
def test_the_terms_add_up_to_each_prediction(seed):
    looks, weights = simulated_looks(rng := np.random.default_rng(seed)), rng.normal(size=(150, 20))
    means = pooled(looks).to_numpy()[:150]
    terms = np.hstack(split_predictions(looks, np.arange(150), weights))
    np.testing.assert_allclose(terms.sum(axis=1), np.vecdot(means - means.mean(axis=0), weights), atol=1e-9)


def test_the_held_out_models_make_the_benchmarks_predictions_for_every_kind_of_target():
    means = pooled(simulated_looks(rng := np.random.default_rng(0)))
    targets = {
        "number": means[0].mask(rng.random(200) < 0.2),
        "classes": rng.integers(3, size=200),
        "time": rng.exponential(size=200),
    }
    kinds = {"classes": {"classes": list("xyz")}, "events": {"time": pd.Series(rng.random(200) < 0.6, PATIENTS)}}
    study = Study(pd.DataFrame(targets, PATIENTS), FOLDS, permutations=9, **kinds)
    held_out, rows = (
        fold_models(study, means, list(targets)),
        flat(score(Competitor("e", means, "primary"), study))["predictions"],
    )
    assert len(rows) > 900
    for row in rows:
        (model,) = (
            own for own in held_out.of(row["patient_id"]) if (own.target, own.class_) == (row["target"], row["class"])
        )
        assert means.loc[row["patient_id"]] @ model.weights + model.intercept == pytest.approx(row["predicted"])


def test_less_of_the_commonest_type_is_put_on_it_and_not_on_those_that_fill_its_place():
    looks = simulated_looks(rng := np.random.default_rng(0))
    first = carriers(looks, rng.normal(0, 0.05, 200) - looks.shares[:, 0]).nlargest(1, "share")
    assert first[["type", "part", "direction"]].to_numpy().tolist() == [["a", "amount", -1]]


@pytest.mark.parametrize("seed", range(3))
def test_an_amount_is_no_appearance_where_most_tiles_are_mixed(seed):
    """A tile is of the first type if a quarter of it is, so most of a change in that tissue lies inside such tiles."""
    rng = np.random.default_rng(seed)
    tissues, amount = 3 * rng.normal(size=(3, 20)), rng.uniform(0.3, 0.8, 200)
    held = rng.beta(2 * amount[:, None], 2 * (1 - amount[:, None]), (200, 100))
    others = rng.integers(1, 3, held.shape)
    tiles = held[..., None] * tissues[0] + (1 - held[..., None]) * tissues[others] + rng.normal(size=(200, 100, 20))
    members = np.eye(3)[np.where(held > 0.25, 0, others)]
    means = np.einsum("pnt,pnd->ptd", members, tiles) / members.sum(axis=1)[..., None].clip(1)
    found = carriers(Looks(PATIENTS, members.mean(axis=1), means), amount).set_index(["type", "part"])["share"]
    assert found["a", "amount"] > 4 * found["a", "appearance"]


def test_a_class_is_named_with_the_type_that_carries_it():
    looks = simulated_looks(np.random.default_rng(0))
    classes = np.where(looks.shares[:, 1] > 0.25, 2, np.arange(200) // 100)
    first = carriers(looks, classes, classes={"y": list("xyz")}).nlargest(1, "share")
    assert first[["type", "class", "direction"]].to_numpy().tolist() == [["b", "z", 1]]


def test_a_change_in_every_tile_alike_is_carried_by_no_type():
    cause = (rng := np.random.default_rng(0)).normal(size=200)
    found = carriers(simulated_looks(rng, cause[:, None, None] * rng.normal(size=20)), cause + rng.normal(0, 0.5, 200))
    assert found.query("part == 'appearance'")["share"].tolist() == pytest.approx([0.6, 0.2, 0.2], abs=0.05)
    assert not found["carries"].any()


@pytest.mark.parametrize(("effect", "follows"), [(0, False), (0.3, False), (2, True)])
def test_a_type_follows_the_hospital_by_the_adjusted_r_squared(effect, follows):
    shares = effect * SITES + np.random.default_rng(0).normal(size=200)
    expected = smf.ols("shares ~ C(sites)", pd.DataFrame({"shares": shares, "sites": SITES})).fit().rsquared_adj
    assert site_effect(shares, SITES) == (pytest.approx(max(expected, 0)), follows)
