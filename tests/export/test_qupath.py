import json

import numpy as np
import pytest

from pyutils.export.qupath import Attention, write_tile_map
from pyutils.stats.ridge import LinearModel
from pyutils.tables.features import SlideFeatures

CORNERS = np.array([[100, 200], [150, 200], [100, 250]])


def tile_map(folder, corners, slide, **options):
    features = SlideFeatures("s", np.array([[1, 0], [0, 1], [2, 2]], np.float32), corners, slide)
    write_tile_map(features, folder / "map", **{"models": {}, "attention": None} | options)
    return json.loads((folder / "map").read_text())["features"] if (folder / "map").exists() else None


def test_tiles_count_from_the_scanned_area_and_carry_predictions_and_attention(tmp_path):
    models = {'100% "ER"': LinearModel(penalty=1, intercept=0.5, weights=np.array([1.0, -2]), median=np.zeros(2))}
    attention = Attention("gecko", np.array([100, 100, 150]), np.array([250, 200, 200]), np.array([0.5, 0.3, 0.2]))
    slide = {"tile_level0_px": 40, "bounds": {"x": 100, "y": 150}}
    tiles = tile_map(tmp_path, CORNERS, slide, models=models, attention=attention)
    assert tiles[1]["geometry"]["coordinates"] == [[[50, 50], [90, 50], [90, 90], [50, 90], [50, 50]]]
    assert [tile["properties"]["measurements"] for tile in tiles] == [
        {'predicted 100% "ER"': predicted, "GECKO attention": pytest.approx(weight)}
        for predicted, weight in ((1.5, 0.9), (-1.5, 0.6), (-1.5, 1.5))
    ]


def test_imported_tiles_are_as_large_as_their_spacing_and_need_positions(tmp_path):
    assert tile_map(tmp_path, None, {}) is None
    assert tile_map(tmp_path, CORNERS, {})[0]["geometry"]["coordinates"][0][2] == [150, 250]


def test_a_real_slide_with_fifty_targets_fits_its_bound_and_keeps_its_mean_and_commonest_types(tmp_path):
    rng = np.random.default_rng(0)
    features, corners = rng.normal(size=(10_000, 8)).astype(np.float32), 31 + 448 * np.argwhere(np.ones((100, 100)))
    models = {f"HALLMARK_OF_SOME_LENGTH_{n}": LinearModel(1, 3.0, rng.normal(size=8), np.zeros(8)) for n in range(50)}
    types = ["stroma", '100% "tumour"'], (corners[:, 0] > 448 * 2).astype(int)
    write_tile_map(SlideFeatures("s", features, corners), tmp_path / "map", models=models, attention=None, types=types)
    assert (tmp_path / "map").stat().st_size <= 4e6
    squares = json.loads((tmp_path / "map").read_text())["features"]
    assert squares[0]["geometry"]["coordinates"][0][::2] == [[31, 31], [31 + 3 * 448] * 2, [31, 31]]
    classes = [squares[at]["properties"]["classification"] for at in (0, -1)]
    assert classes == [{"name": "stroma", "color": [0, 114, 178]}, {"name": '100% "tumour"', "color": [230, 159, 0]}]
    measured = [square["properties"]["measurements"] for square in squares]
    for name, model in models.items():
        mean = sum(own["tiles"] * own[f"predicted {name}"] for own in measured) / 10_000
        assert mean == pytest.approx(model.predict(features).mean(), abs=1e-4)
