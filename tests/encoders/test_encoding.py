import threading

import cv2
import numpy as np
import pytest
import torch

from pyutils.encoders import encoding
from pyutils.encoders.engines import CpuEngine
from pyutils.slides.reader import TileReader
from pyutils.tables.features import FEATURES
from tests.fixtures.encoding import MeanColour, cosines, embedder, encode, stored
from tests.fixtures.slides import corrupt, rescanned, section, tile, write_slide


@pytest.fixture
def slides(tmp_path):
    paths = [write_slide(tmp_path / f"s{seed}.tif", section(seed=seed)) for seed in range(3)]
    for path in paths:
        tile(path)
    return paths


@pytest.mark.parametrize("threads", [1, 3])
def test_each_embedding_belongs_to_its_own_slide_and_place(slides, threads):
    rows = encode(slides, CpuEngine([embedder(MeanColour())], threads=threads))
    for seed, (path, (row,)) in enumerate(zip(slides, rows, strict=True)):
        corners, embeddings = stored(path)
        expected = [section(seed=seed)[y : y + 224, x : x + 224].mean(axis=(0, 1)) / 255 for x, y in corners]
        np.testing.assert_allclose(embeddings, expected, atol=0.004)
        assert (row.slide_id, row.status, row.n_tiles) == (path.stem, "ok", 9)
        assert min(row.read_s, row.wait_s, row.model_s) > 0


def test_one_read_feeds_every_encoder(slides, monkeypatch):
    reads, read = [], TileReader.read
    monkeypatch.setattr(TileReader, "read", lambda self, block, *rest: reads.append(block) or read(self, block, *rest))
    (rows,) = encode(slides[:1], CpuEngine([embedder(MeanColour(), name) for name in "ab"], threads=2))
    assert sorted(reads) == [0, 1, 2]
    assert [row.encoder for row in rows] == ["a", "b"]
    np.testing.assert_array_equal(stored(slides[0], "a")[1], stored(slides[0], "b")[1])


def test_the_next_slide_is_opened_while_this_one_is_still_in_the_model(slides, monkeypatch):
    second_opened, open_slide = threading.Event(), encoding.open_slide
    engine = CpuEngine([embedder(MeanColour())], threads=1)
    seen, run = [], engine._run
    monkeypatch.setattr(
        encoding, "open_slide", lambda path: (path == slides[1] and second_opened.set()) or open_slide(path)
    )
    monkeypatch.setattr(engine, "_run", lambda tiles: seen.append(second_opened.wait(20)) or run(tiles))
    encode(slides[:2], engine)
    assert seen[0]


def test_corrupt_tiles_are_counted_and_a_ruined_slide_leaves_the_rest_of_its_batch_alone(slides):
    corrupt(slides[0], range(25))
    corrupt(slides[1], [18])
    (ruined,), (damaged,), (sound,) = encode(slides, CpuEngine([embedder(MeanColour())], threads=2), max_dropped=0.2)
    assert (ruined.status, ruined.reason[:30]) == ("failed", "9 of its 9 tiles are corrupt. ")
    assert (damaged.status, damaged.n_tiles, damaged.n_dropped) == ("ok", 8, 1)
    assert [672, 672] not in stored(slides[1])[0].tolist()
    assert sound.n_tiles == 9
    assert sorted(path.name for path in (slides[0].parent / "features" / "stand_in").iterdir()) == [
        "s1.parquet",
        "s2.parquet",
    ]


def test_a_slide_that_no_longer_opens_fails_alone(slides):
    slides[1].write_text("gone")
    rows = encode(slides, CpuEngine([embedder(MeanColour())], threads=2))
    assert [row.status for (row,) in rows] == ["ok", "failed", "ok"]


def test_output_that_is_not_finite_is_never_stored(slides):
    engine = CpuEngine([embedder(network := MeanColour())], threads=1)
    network.register_forward_hook(lambda _module, _inputs, output: output * torch.nan)
    ((row,),) = encode(slides[:1], engine)
    assert "not finite" in row.reason


def test_the_same_tissue_at_20x_and_40x_gives_the_same_grid_and_nearly_the_same_embeddings(
    tmp_path, public_data, real_model
):
    encoder, weights = real_model("dinov2_small")
    fine = cv2.imread(str(public_data / "tiles" / "TCGA-A7-A13E-01Z-00-DX1.jpg"))[:896, :896, ::-1].copy()
    coarse = cv2.resize(fine, (448, 448), interpolation=cv2.INTER_AREA)
    paths = [
        write_slide(tmp_path / "x40.tif", fine, 0.25, codec="rgb"),
        write_slide(tmp_path / "x20.tif", coarse, codec="rgb"),
    ]
    for path in paths:
        tile(path)
    encode(paths, encoding.start_engine([encoder], {encoder.name: weights}, threads=2))
    (fine_corners, a), (coarse_corners, b) = (stored(path, encoder.name) for path in paths)
    np.testing.assert_array_equal(fine_corners, 2 * coarse_corners)
    assert len(a) == 4
    assert cosines(a, b).min() > 0.95
    assert cosines(a, b).min() > cosines(a, np.roll(b, 1, axis=0)).max()


def test_a_feature_file_holds_its_whole_recipe(tmp_path, real_model):
    encoder, weights = real_model("dinov2_small")
    path = write_slide(tmp_path / "s.tif", rescanned(section(1), 0.25), 0.25)
    tile(path)
    encode([path], encoding.start_engine([encoder], {encoder.name: weights}, threads=1))
    about = FEATURES.provenance(tmp_path / "features" / "dinov2_small" / "s.parquet")
    expected = {
        "source": "facebook/dinov2-small",
        "pooling": "cls",
        "tile_um": 112,
        "precision": "float32",
        "dimensions": 384,
    }
    assert expected.items() <= about["recipe"].items()
    assert (len(about["recipe"]["revision"]), len(about["recipe"]["weights_sha256"])) == (40, 64)
    assert (about["slide"]["tile_level0_px"], about["format_version"]) == (448, 1)
