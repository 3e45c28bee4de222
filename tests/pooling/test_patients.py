import numpy as np
import pytest

from pyutils.pooling.methods import mean, read_tiles
from pyutils.pooling.patients import common_recipe, pool_patients
from pyutils.tables.features import feature_writer
from pyutils.task.errors import InputError


def stored(path, embeddings, **recipe):
    with feature_writer(path, {"recipe": recipe}) as writer:
        writer.append(embeddings, None)
    return path


def test_a_patients_slides_count_equally_whatever_their_size(tmp_path):
    rng = np.random.default_rng(0)
    tiles = {name: rng.normal(size=(count, 4)).astype(np.float32) for name, count in (("a", 9000), ("b", 1), ("c", 3))}
    files = {name: stored(tmp_path / name, values) for name, values in tiles.items()}
    means = {slide: mean(read_tiles(path), 0) for slide, path in files.items()}
    patients, pooled = pool_patients(means, {"a": "q", "b": "q", "c": "p"})
    assert patients == ["p", "q"]
    np.testing.assert_allclose(pooled, [tiles["c"].mean(0), (tiles["a"].mean(0) + tiles["b"][0]) / 2], atol=1e-6)


def test_recipes_are_not_mixed_but_an_unrecorded_value_conflicts_with_nothing():
    sizes = {"a": None, "b": 112, "c": None, "d": 256}
    recipes = {name: {"tile_um": size} for name, size in sizes.items()}
    with pytest.raises(InputError, match="tile_um is 112 for slide b and 256 for slide d"):
        common_recipe(recipes)
    del recipes["d"]
    assert common_recipe(recipes) == {"tile_um": 112}
