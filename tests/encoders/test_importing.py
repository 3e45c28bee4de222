import h5py
import numpy as np
import pandas as pd
import pytest
import torch

from pyutils.encoders.engines import CpuEngine
from pyutils.encoders.export import export_h5
from pyutils.encoders.importing import import_slides, read_features
from pyutils.tables.features import FEATURES
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import SlideError
from tests.fixtures.encoding import MeanColour, embedder, encode, stored
from tests.fixtures.slides import rescanned, section, tile, write_slide

VALUES = np.arange(12, dtype=np.float32).reshape(3, 4)
CORNERS = np.array([[1024, 0], [0, 512], [512, 512]])


def hdf5(path, attributes=(), **datasets):
    with h5py.File(path, "w") as file:
        file.attrs.update(attributes)
        for name, (data, own) in datasets.items():
            file.create_dataset(name, data=data).attrs.update(own)


TRIDENT = {
    "patch_size": 256,
    "patch_size_level0": 512.0,
    "target_magnification": 20,
    "level_dim": (9, 9),
    "overlap": "None",
}
STAMP = {"extractor": "uni", "unit": "um", "tile_size_um": 128.0}
WRITERS = {
    "tensor.pt": (lambda path: torch.save(torch.tensor(VALUES, dtype=torch.bfloat16), path), False, None),
    "array.npy": (lambda path: np.save(path, VALUES.astype(float)), False, None),
    "clam.h5": (lambda path: hdf5(path, features=(VALUES, {}), coords=(CORNERS.astype(np.int32), {})), True, None),
    "trident.h5": (
        lambda path: hdf5(path, features=(VALUES, {"encoder": "uni"}), coords=(CORNERS, TRIDENT)),
        True,
        128,
    ),
    "stamp.h5": (
        lambda path: hdf5(path, STAMP, feats=(np.float16(VALUES), {}), coords=(np.float32(CORNERS / 4), {})),
        True,
        128,
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_tools_file_is_stored_with_level_0_corners_where_it_has_them(tmp_path, name):
    write, has_corners, tile_um = WRITERS[name]
    write(tmp_path / name)
    (row,) = import_slides([StagedSlide("s", tmp_path / name, mpp=0.25, encoder="e")], out=tmp_path)
    path = tmp_path / "features" / "e" / "s.parquet"
    table = pd.read_parquet(path)
    assert (row.status, row.n_tiles, FEATURES.provenance(path)["recipe"].get("tile_um")) == ("ok", 3, tile_um)
    np.testing.assert_array_equal(np.stack(table["embedding"]), VALUES)
    np.testing.assert_array_equal(table[["x", "y"]], CORNERS if has_corners else np.full((3, 2), np.nan))


def test_microns_are_never_passed_off_as_pixels(tmp_path):
    WRITERS["stamp.h5"][0](tmp_path / "s.h5")
    found = read_features(tmp_path / "s.h5")
    assert found.corners is None
    assert "give 'mpp'" in found.warning


def test_a_slide_level_vector_is_one_row(tmp_path):
    hdf5(tmp_path / "s.h5", features=(VALUES[0], {}), coords=(CORNERS, {}))
    assert read_features(tmp_path / "s.h5").embeddings.shape == (1, 4)


class Marker:
    """Makes a file if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("name", ["s.pt", "s.npy"])
def test_pickled_objects_are_refused_and_not_run(tmp_path, name):
    marker = Marker(tmp_path / "ran")
    torch.save(marker, tmp_path / "s.pt")
    np.save(tmp_path / "s.npy", np.array([marker]))
    with pytest.raises(SlideError, match="plain"):
        read_features(tmp_path / name)
    assert not marker.path.exists()


@pytest.mark.parametrize(
    ("datasets", "reason"),
    [
        ({"coords": CORNERS}, "no features, only coords"),
        ({"features": np.zeros(0), "coords": np.zeros((0, 2))}, "holds no tiles"),
        ({"features": VALUES, "coords": CORNERS[:2]}, "do not fit its 3 tiles"),
        ({"features": np.where(VALUES == 5, np.nan, VALUES)}, "1 of its 3 tiles are not finite"),
        ({"features": np.zeros((2, 3, 4))}, "its shape is (2, 3, 4)"),
    ],
)
def test_an_unusable_file_gets_a_failed_row(tmp_path, datasets, reason):
    hdf5(tmp_path / "s.h5", **{name: (data, {}) for name, data in datasets.items()})
    (row,) = import_slides([StagedSlide("s", tmp_path / "s.h5", encoder="e")], out=tmp_path)
    assert row.status == "failed"
    assert reason in row.reason


def test_our_features_come_back_from_their_parquet_and_from_their_export(tmp_path):
    path = write_slide(tmp_path / "s.tif", rescanned(section(), 0.265), 0.265)
    tile(path)
    encode([path], CpuEngine([embedder(MeanColour())], threads=1))
    parquet = tmp_path / "features" / "stand_in" / "s.parquet"
    export_h5(parquet, tmp_path / "s.h5")
    for file in (parquet, tmp_path / "s.h5"):
        found = read_features(file)
        np.testing.assert_equal((found.corners, found.embeddings), stored(path))
        assert (found.recipe["tile_um"], found.slide["tile_level0_px"]) == (112, 423)
    with h5py.File(tmp_path / "s.h5") as file:
        about = file["coords"].attrs
        clam = (about["patch_level"], about["patch_size"])
        trident = about["patch_size"] * about["level0_magnification"] / about["target_magnification"]
    assert (clam, trident) == ((0, 423), pytest.approx(423))


@pytest.mark.parametrize(
    "values", [np.zeros((9, 32)), np.full((9, 32), 0.5), np.ones(32), np.arange(9.0)[:, None] * np.ones(32)]
)
def test_a_file_that_holds_no_information_fails_its_slide(tmp_path, values):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(SlideError, match="its encoding failed"):
        read_features(tmp_path / "a.npy")


def test_rows_of_padding_are_left_out_with_their_positions(tmp_path):
    tiles = np.random.default_rng(0).normal(size=(5, 32)).astype(np.float32)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["features"], file["coords"] = np.pad(tiles, ((0, 3), (0, 0))), np.arange(16).reshape(8, 2)
    found = read_features(tmp_path / "a.h5")
    np.testing.assert_array_equal(found.embeddings, tiles)
    assert (len(found.corners), "3 of its 8 tiles" in found.warning) == (5, True)
