import numpy as np
import pandas as pd
import pytest

from pyutils.pooling.mixed_encoders import find_outsiders, mixed_encoder_messages
from tests.fixtures.atlases import tcga_brca


@pytest.fixture(scope="module")
def real(public_data):
    embeddings = tcga_brca(public_data)[0]
    return dict(zip(embeddings.index, embeddings.to_numpy(), strict=True))


def test_real_features_have_no_stranger_in_any_sample_centred_or_not(real):
    rng, mean = np.random.default_rng(0), np.mean(list(real.values()), axis=0)
    for size in (len(real), *[100, 30, 10] * 20):
        chosen = rng.choice(list(real), size, replace=False)
        assert find_outsiders({slide: real[slide] for slide in chosen}) == []
    assert find_outsiders({slide: vector - mean for slide, vector in real.items()}) == []


@pytest.fixture(scope="module")
def encoders(public_data, real):
    found = {
        name: pd.read_csv(public_data / f"tcga_brca/{name}_slide_means.csv.gz").select_dtypes("number").to_numpy()
        for name in ("uni", "conch")
    }
    lung = [np.load(file).mean(axis=0, dtype=float) for file in sorted(public_data.glob("tcga_lung/hipt/*.npy"))]
    return found | {"hipt": np.array(list(real.values())), "hipt of lung": np.array(lung)}


def judged(values):
    means = {f"s{at:04d}": row for at, row in enumerate(values)}
    return mixed_encoder_messages(means, dict.fromkeys(means), encoder="e", allowed=False)


@pytest.mark.parametrize("size", [100, 300])
@pytest.mark.parametrize("name", ["uni", "conch", "hipt", "hipt of lung"])
def test_no_random_set_from_one_real_encoder_is_stopped(encoders, name, size):
    rng = np.random.default_rng(0)
    assert not any(judged(rng.choice(encoders[name], size, replace=False)).problems for _ in range(200))


@pytest.mark.parametrize("names", [("uni", "conch"), ("conch", "uni"), ("conch", "hipt"), ("hipt", "conch")], ids=str)
def test_two_real_encoders_under_one_name_are_stopped(encoders, names):
    """The wider is cut to the other's width, and each is given the same usual length."""
    rng, width = np.random.default_rng(0), min(encoders[name].shape[1] for name in names)
    cut = [encoders[name][:, :width] / np.linalg.norm(encoders[name][:, :width], axis=1).mean() for name in names]
    draws = (
        np.vstack([rng.choice(cut[0], size - count, replace=False), rng.choice(cut[1], count, replace=False)])
        for size, count in [(100, 10), (100, 50), (300, 15), (300, 150)] * 10
    )
    stopped = [bool(judged(values).problems) for values in draws]
    print(f"{names}: {sum(stopped)} of {len(stopped)} mixtures are stopped")
    assert np.mean(stopped) >= 0.9


def test_a_few_strangers_are_named_and_used_unless_they_are_on_another_scale(encoders):
    few, scaled = encoders["uni"][:300].copy(), encoders["uni"][:300].copy()
    few[:3], scaled[0] = few[:3, ::-1], scaled[0] * 20
    assert (judged(few).problems, "s0000, s0001, s0002" in judged(few).warnings[0]) == ([], True)
    assert judged(scaled).problems


@pytest.mark.parametrize("count", [1, 100, 349])
@pytest.mark.parametrize("change", ["shuffled", "rotated", "unit length"])
def test_slides_in_another_space_or_on_another_scale_are_named(real, change, count):
    rng = np.random.default_rng(0)
    order, rotation = rng.permutation(192), np.linalg.qr(rng.normal(size=(192, 192)))[0]
    other = {
        "shuffled": lambda x: x[order],
        "rotated": lambda x: x @ rotation,
        "unit length": lambda x: x / np.linalg.norm(x),
    }
    chosen = sorted(rng.choice(list(real), count, replace=False))
    assert find_outsiders(real | {slide: other[change](real[slide]) for slide in chosen}) == chosen


def test_simulated_features_with_strong_causes_and_no_mean_profile_have_none():
    for seed in range(100):
        rng = np.random.default_rng(seed)
        causes, width, slides = rng.integers(1, 6), rng.choice([16, 64, 384]), rng.choice([12, 40, 200])
        values = rng.normal(size=(slides, causes)) @ rng.normal(size=(causes, width))
        values += rng.choice([0.1, 0.5, 2]) * rng.normal(size=values.shape)
        assert find_outsiders({str(at): row for at, row in enumerate(values)}) == [], seed


def test_they_stop_the_run_unless_that_is_allowed_or_they_are_whole_hospitals(real):
    mixed = {slide: vector[::-1] if slide[5:7] == "A2" else vector for slide, vector in real.items()}
    unknown, hospitals = dict.fromkeys(real), {slide: slide[5:7] for slide in real}
    for sites, allowed, expected in ((unknown, False, [1, 0]), (unknown, True, [0, 1]), (hospitals, False, [0, 1])):
        found = mixed_encoder_messages(mixed, sites, encoder="hipt", allowed=allowed)
        assert [len(found.problems), len(found.warnings)] == expected
        assert "TCGA-A2-" in str(found)
