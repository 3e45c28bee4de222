import numpy as np
import pytest

from pyutils.encoders.reuse import reuse
from pyutils.tables.features import GRID, feature_writer


@pytest.fixture
def published(tmp_path):
    GRID.write(tmp_path / "s.parquet", {"x": range(10), "y": range(10), "tissue": [1] * 10})
    about = {"key": "k", "slide": {"slide_id": "s"}, "recipe": {"encoder": "e", "tile_um": 112}}
    with feature_writer(tmp_path / "old" / "s.parquet", about) as writer:
        writer.append(np.random.default_rng(0).random((8, 500), np.float32), np.zeros((8, 2)))
    return tmp_path / "old" / "s.parquet"


def test_a_file_with_the_key_is_copied_with_its_counts(published, tmp_path):
    row = reuse(published, key="k", grids=tmp_path, out=tmp_path)
    assert (row["n_tiles"], row["n_dropped"]) == (8, 2)
    assert (tmp_path / "features" / "e" / "s.parquet").read_bytes() == published.read_bytes()


@pytest.mark.parametrize(
    ("key", "damage"),
    [
        ("other", lambda data: data),
        ("k", lambda data: b""),
        ("k", lambda data: data[:-1]),
        ("k", lambda data: data[:4000] + bytes(4096) + data[8096:]),
    ],
)
def test_another_key_or_any_damage_is_passed_over(published, tmp_path, key, damage):
    published.write_bytes(damage(published.read_bytes()))
    assert reuse(published, key=key, grids=tmp_path, out=tmp_path) is None
    assert not (tmp_path / "features").exists()
