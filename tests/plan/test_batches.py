import numpy as np
import pytest

from pyutils.run.batches import divide, weight
from pyutils.task.batch import Entry


def random_weights(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.lognormal(20, 1.5, rng.integers(1, 1000))
    return {f"slide {at}": weight(Entry("s", bytes=int(size))) for at, size in enumerate(sizes)}


@pytest.mark.parametrize("seed", range(20))
def test_every_slide_is_in_one_batch_that_is_not_too_heavy_and_a_new_one_disturbs_only_its_own(seed):
    weights = random_weights(seed)
    batches = divide(weights)
    assert sorted(slide for members in batches.values() for slide in members) == sorted(weights)
    assert all(len(members) == 1 or sum(map(weights.get, members)) <= 1 + 1e-6 for members in batches.values())
    assert divide(dict(reversed(weights.items()))) == batches
    more = divide(weights | {"new": 0.3})
    assert sum(more.get(name) != members for name, members in batches.items()) <= 1


@pytest.mark.parametrize(
    ("count", "entry", "fewest", "most"),
    [
        (26, {"encoder": None, "bytes": 1e6}, 1, 1),
        (1000, {"encoder": None, "bytes": 1e9}, 125, 250),
        (1000, {"encoder": "e", "bytes": 5e4}, 2, 4),
        (10_000, {"encoder": "e", "bytes": 4e7}, 400, 800),
    ],
)
def test_batches_are_on_average_at_least_half_full(count, entry, fewest, most):
    assert fewest <= len(divide({f"s{at}": weight(Entry("s", **entry)) for at in range(count)})) <= most


def test_a_given_number_of_batches_is_kept_whatever_they_weigh():
    assert list(divide(random_weights(0), count=3)) == ["batch 1", "batch 2", "batch 3"]
    assert divide({}) == {}
