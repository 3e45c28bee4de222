import numpy as np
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
