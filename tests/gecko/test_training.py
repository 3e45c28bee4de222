from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from pyutils.gecko.checkpoint import load_checkpoint, save_checkpoint
from pyutils.gecko.pretraining import Sampler
from pyutils.gecko.splits import Split
from pyutils.mil.bags import Bag, Bags
from pyutils.task.errors import InputError
from tests.fixtures.bags import SMALL, evaluated, scenario, write_features


def small(method="gecko", scheme="all"):
    job = scenario("clean", 0, train=17, test=10, tiles=24, method=method)[0]
    return replace(job, split=replace(job.split, scheme=scheme))


def trained(job, expression=None, progress=None):
    return evaluated(job, expression, threads=1, progress=progress)


def predictions_of(result):
    return pd.DataFrame([row for part in result.tested for row in part.rows()])


def expression_of(job):
    return pd.DataFrame(
        np.random.default_rng(0).normal(size=(27, 12)), job.split.slides["patient_id"], list("abcdefghijkl")
    )


def same_weights(first, second):
    return all(
        np.array_equal(array, second.checkpoint.weights[name]) for name, array in first.checkpoint.weights.items()
    )


@pytest.mark.parametrize("method", ["gecko", "gecko_genes", "intra", "tangle", "dual_abmil", "gecko_keep_1"])
def test_every_method_learns_and_nothing_of_the_test_patients_reaches_it(method):
    job = replace(small(method), settings=replace(SMALL, epochs=12, rate=3e-3))
    first, expression = trained(job, expression_of(job)), expression_of(job)
    losses = [row.loss for row in first.tables.training]
    assert np.mean(losses[-3:]) < losses[0]
    for slide, patient in job.split.side(train=False)["patient_id"].items():
        job.bags[slide], expression.loc[patient] = Bag(*[job.bags[slide].deep[:7] * 3] * 2, None), 99
    assert same_weights(first, trained(job, expression))


def test_an_interrupted_training_goes_on_to_the_same_weights(tmp_path, monkeypatch):
    job, progress, epochs, epoch = small("gecko_genes"), tmp_path / "progress", [], Sampler.epoch
    whole = trained(job, expression_of(job))

    def interrupted(self, number):
        epochs.append(number)
        if epochs == [0, 1, 2]:
            raise KeyboardInterrupt
        return epoch(self, number)

    monkeypatch.setattr(Sampler, "epoch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        trained(job, expression_of(job), progress)
    resumed = trained(job, expression_of(job), progress)
    assert epochs == [0, 1, 2, 2]
    assert same_weights(whole, resumed)
    assert resumed.tables.training == whole.tables.training


def test_a_checkpoint_alone_gives_the_same_embeddings_and_a_second_cohort_its_own_shots(tmp_path):
    job = small()
    first = trained(job)
    save_checkpoint(first.checkpoint, tmp_path / "model.safetensors")
    saved = load_checkpoint(tmp_path / "model.safetensors")
    second = replace(job, split=Split("applied", 0, job.split.side(train=False)), prior=saved.prior)
    applied = evaluated(second, saved=saved)
    for slide, vector in applied.vectors["concept"].items():
        np.testing.assert_array_equal(vector, first.vectors["concept"][slide])
    before, after = (predictions_of(own) for own in (first, applied))
    np.testing.assert_allclose(*(np.stack(own[own["shots"].isna()]["scores"]) for own in (before, after)))
    assert after.query("shots == 1 and embedding == 'deep'").groupby("repeat").size().tolist() == [8] * 10
    (tmp_path / "cut.safetensors").write_bytes((tmp_path / "model.safetensors").read_bytes()[:-9])
    with pytest.raises(InputError, match=r"cut\.safetensors: the file cannot be read"):
        load_checkpoint(tmp_path / "cut.safetensors")


def test_a_slide_with_fewer_tiles_than_k_is_explained_on_the_same_scale_with_a_note():
    job = small()
    job.bags["s000"] = Bag(*[job.bags["s000"].deep[:2]] * 2, None)
    maps = trained(job).maps
    rows = pd.DataFrame(maps.slide_concepts).query("slide_id == 's000'")
    np.testing.assert_allclose(
        rows["value"], rows["weight"] * job.prior(job.bags["s000"].concept).mean(axis=0), rtol=1e-5
    )
    assert sorted(row.row for row in maps.top_tiles if row.slide_id == "s000") == [0, 1]
    assert "1 have fewer than K = 4 tiles" in trained(replace(job, method="untrained")).tables.notes[0].reason


def test_patients_without_expression_are_left_out_of_pretraining_and_still_predicted():
    job = small("tangle", "evaluation")
    expression = expression_of(job)
    result = trained(job, expression[:9])
    assert (result.tables.training[0].slides, predictions_of(result)["patient_id"].nunique()) == (9, 10)
    assert "2 training patients have the data" in trained(job, expression[:2]).tables.notes[0].reason


@pytest.mark.parametrize("method", ["gecko", "intra"])
def test_batches_are_even_and_bags_repeat_no_tile_before_they_must(method):
    job = small()
    job.bags["s000"] = Bag(*[job.bags["s000"].deep[:6]] * 2, None)
    slides = job.split.side(train=True)["patient_id"].to_dict()
    batches = list(Sampler(method, job.bags, slides, job.prior, None, SMALL, torch.device("cpu")).epoch(0))
    assert [len(batch.features) for batch in batches] == [6, 6, 5]
    for bag in (bag for batch in batches for bag in batch.features[..., 0].numpy()):
        assert np.ptp(np.unique(bag, return_counts=True)[1]) <= 1
        assert method == "gecko" or set(bag[:12]).isdisjoint(bag[12:])


def test_two_encoders_are_matched_tile_by_tile_or_refused(tmp_path):
    corners, values = np.array([[0, 0], [9, 0], [0, 9]]), np.arange(3, dtype=np.float32)[:, None]
    deep = {"s": write_features(tmp_path / "deep", values, corners)}
    bag = Bags(deep, {"s": write_features(tmp_path / "same", -values[::-1], corners[::-1])})["s"]
    np.testing.assert_array_equal(bag.deep, -bag.concept)
    with pytest.raises(InputError, match="not at the same places"):
        Bags(deep, {"s": write_features(tmp_path / "other", values, 2 * corners)})["s"]
