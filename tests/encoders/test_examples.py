import numpy as np
import pytest
from PIL import Image

from pyutils.encoders.examples import example_tiles
from pyutils.encoders.recipe import Encoder
from pyutils.task.errors import InputError

ENCODER = Encoder("plain", "timm", None, tile_px=10, tile_mpp=0.5)


def test_an_image_is_cut_at_its_scale_or_taken_for_one_tile(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(24, 46, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(path := tmp_path / "a.png")
    tiles = example_tiles(path, ENCODER, mpp=0.25, place="")
    np.testing.assert_allclose(
        np.hstack(tiles), pixels[2:22, 3:43].reshape(10, 2, 20, 2, 3).mean(axis=(1, 3)), atol=0.5
    )
    assert example_tiles(path, ENCODER, mpp=None, place="").shape == (1, 10, 10, 3)
    with pytest.raises(InputError, match=r"line 2: 'a\.png' is 46 × 24 pixels, and a tile of plain takes 50"):
        example_tiles(path, ENCODER, mpp=0.1, place="line 2")


def test_a_file_that_is_no_image_is_named(write):
    with pytest.raises(InputError, match=r"line 2: 'a\.png' cannot be used"):
        example_tiles(write("a.png", "text"), ENCODER, mpp=None, place="line 2")
