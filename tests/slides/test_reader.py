import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image, ImageCms

from pyutils.slides.grid import TileGrid, tile_grid
from pyutils.slides.opening import open_slide
from pyutils.slides.reader import TileReader
from pyutils.slides.stored_tiles import StoredTiles
from tests.fixtures.slides import corrupt, rescanned, section, write_mrxs, write_slide


def read_all(path, mpp, *, grid=None, tile_um=112, **options):
    slide = open_slide(path)
    grid = grid or tile_grid(slide.header.bounds, tile_um=tile_um, mpp=mpp)
    reader = TileReader(slide, grid, tile_px=224, block_tiles=3, **options)
    with ThreadPoolExecutor(3) as pool:
        blocks = list(pool.map(reader.read, range(len(reader))))
    kept = TileGrid(np.concatenate([block.corners for block in blocks]), grid.side)
    assert len(kept) + sum(block.dropped for block in blocks) == len(grid)
    return kept, np.concatenate([block.pixels for block in blocks])


def worst_difference(path, grid, tiles):
    """Of any tile, from OpenSlide's level 0 under an exact box filter."""
    with openslide.OpenSlide(path) as slide:
        regions = [slide.read_region(corner, 0, (grid.side,) * 2).convert("RGB") for corner in grid.corners.tolist()]
    expected = [cv2.resize(np.float32(region), (224, 224), interpolation=cv2.INTER_AREA) for region in regions]
    return np.abs(tiles - np.array(expected)).mean(axis=(1, 2, 3)).max()


def all_tissue(mpp):
    """Tiles reach the right and bottom edges, where stored tiles are only partly inside the image."""
    side = 3 * round(112 / mpp)
    return rescanned(section(), mpp)[side // 3 :, side // 3 :][:side, :side]


LAYOUTS = {
    "ycbcr": {},
    "ycbcr, shared tables": {"shared_tables": True},
    "rgb": {"codec": "rgb"},
    "aperio rgb, shared tables": {"codec": "rgb", "shared_tables": True, "aperio": ""},
    "aperio jpeg 2000 rgb": {"codec": "j2k_rgb", "aperio": ""},
    "aperio jpeg 2000 ycbcr": {"codec": "j2k_ycbcr", "aperio": ""},
}


@pytest.mark.parametrize("mpp", [0.5, 0.25, 0.2527, 0.2325, 0.345])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_fast_reader_agrees_with_openslide(tmp_path, layout, mpp):
    path = write_slide(tmp_path / "s.tif", all_tissue(mpp), mpp, downsamples=[1], **LAYOUTS[layout])
    assert isinstance(open_slide(path).pixels(0), StoredTiles)
    grid, tiles = read_all(path, mpp)
    assert len(grid) == 9
    assert worst_difference(path, grid, tiles) <= 2


@pytest.mark.parametrize("mpp", [0.25, 0.2527, 0.2325, 0.125, 0.46])
@pytest.mark.parametrize("layout", ["ycbcr, shared tables", "rgb", "aperio jpeg 2000 rgb"])
def test_the_fast_reader_agrees_with_openslide_on_real_tissue(tmp_path, public_data, layout, mpp):
    image = np.asarray(Image.open(public_data / "tiles" / "TCGA-A7-A13E-01Z-00-DX1.jpg"))
    path = write_slide(tmp_path / "s.tif", image, mpp, downsamples=[1], **LAYOUTS[layout])
    assert worst_difference(path, *read_all(path, mpp)) <= 2


@pytest.mark.parametrize(
    ("name", "mpp"),
    [("CMU-1-Small-Region.svs", 0.499), ("CMU-1-Small-Region.svs", 0.25), ("TCGA-CR-7395-01A-01-TS1.svs", 0.5)],
)
def test_the_fast_reader_agrees_with_openslide_on_scanners_own_files(public_data, name, mpp):
    path = public_data / "slides" / name
    assert isinstance(open_slide(path).pixels(0), StoredTiles)
    assert worst_difference(path, *read_all(path, mpp)) <= 2


def test_other_layouts_go_through_openslide(tmp_path):
    path = write_slide(tmp_path / "s.tif", all_tissue(0.25), 0.25, codec="zlib")
    assert not isinstance(open_slide(path).pixels(0), StoredTiles)
    assert worst_difference(path, *read_all(path, 0.25)) <= 0.5


@pytest.mark.parametrize(("mpp", "reduction"), [(0.25, 2), (0.2527, 1), (0.125, 4)])
def test_each_stored_tile_is_decoded_once_and_as_small_as_fits(tmp_path, monkeypatch, mpp, reduction):
    slide = open_slide(write_slide(tmp_path / "s.tif", all_tissue(mpp), mpp, downsamples=[1]))
    reader = TileReader(slide, tile_grid(slide.header.bounds, tile_um=112, mpp=mpp), tile_px=224, block_tiles=2)
    decoded, decode = [], StoredTiles._decode
    monkeypatch.setattr(StoredTiles, "_decode", lambda self, *call: decoded.append(call) or decode(self, *call))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(reader.read, range(len(reader))))
    stored = (-(-slide.header.bounds.width // 240)) ** 2
    assert Counter(decoded) == {(index, reduction): 1 for index in range(stored)}


def test_decoded_tiles_are_let_go_as_the_reader_moves_on(tmp_path):
    image = np.tile(section()[224:896, 224:896], (12, 1, 1))
    slide = open_slide(write_slide(tmp_path / "s.tif", image, downsamples=[1]))
    reader = TileReader(slide, tile_grid(slide.header.bounds, tile_um=112, mpp=0.5), tile_px=224, block_tiles=3)
    tracemalloc.start()
    for block in range(len(reader)):
        reader.read(block)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < image.nbytes / 5


@pytest.mark.parametrize("downsample", [3.999, 4.0, 2.7])
def test_a_level_with_a_fractional_downsample_gives_the_same_field_of_view(tmp_path, downsample):
    image = cv2.GaussianBlur(rescanned(section(), 0.25), (0, 0), 6)
    path = write_slide(tmp_path / "s.tif", image, 0.25, downsamples=[1, downsample])
    corrupt(path, range(100))
    grid, tiles = read_all(path, 0.25, tile_um=224)
    assert len(grid) == 4
    for (x, y), tile in zip(grid.corners, tiles, strict=True):
        expected = cv2.resize(image[y : y + 896, x : x + 896], (224, 224), interpolation=cv2.INTER_AREA)
        assert np.abs(tile - expected.astype(float)).mean() < 3.5


@pytest.mark.parametrize(("codec", "from_share"), [("ycbcr", 0), ("ycbcr", 0.6), ("j2k_rgb", 0), ("zlib", 0.2)])
def test_a_corrupt_tile_costs_only_the_tiles_on_it(tmp_path, codec, from_share):
    options = {"aperio": ""} if codec == "j2k_rgb" else {}
    path = write_slide(tmp_path / "s.tif", section(), downsamples=[1], codec=codec, **options)
    whole, expected = read_all(path, 0.5)
    grid, tiles = read_all(corrupt(path, [6], from_share=from_share), 0.5)
    untouched = ~np.isin(whole.corners, (224, 448)).all(axis=1)
    np.testing.assert_array_equal(grid.corners, whole.corners[untouched])
    np.testing.assert_array_equal(tiles, expected[untouched])


def test_unscanned_areas_are_white_and_bounds_share_the_frame_of_the_coordinates(tmp_path):
    grid, tiles = read_all(write_mrxs(tmp_path / "s.mrxs", section()), 0.5)
    assert grid.corners[0].tolist() == [768, 512]
    assert np.abs(tiles[6] - section()[224:448, 224:448].astype(float)).mean() < 5
    assert (tiles[4][:, 130:] == 255).all()


def test_the_icc_profile_is_applied_only_on_request(tmp_path):
    # sRGB with its red and blue primaries exchanged.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    path = write_slide(tmp_path / "s.svs", section(), aperio="|MPP = 0.5", iccprofile=profile)
    grid, plain = read_all(path, 0.5)
    assert worst_difference(path, grid, plain) == 0
    np.testing.assert_allclose(read_all(path, 0.5, apply_icc=True)[1], plain[..., ::-1].astype(int), atol=2)


@pytest.mark.parametrize(
    "options",
    [
        {"tile": (256, 256), "compression": "zlib"},
        {"tile": (256, 256), "compression": "lzw", "planarconfig": "separate"},
        {"rowsperstrip": 50},
        {"planarconfig": "separate"},
    ],
)
def test_ome_tiff_layouts_give_their_pixels_exactly(tmp_path, options):
    data = section().transpose(2, 0, 1) if "planarconfig" in options else section()
    tifffile.imwrite(tmp_path / "s.ome.tif", data, photometric="rgb", **options)
    grid, tiles = read_all(tmp_path / "s.ome.tif", 0.5)
    np.testing.assert_array_equal(tiles, [section()[y : y + 224, x : x + 224] for x, y in grid.corners])
