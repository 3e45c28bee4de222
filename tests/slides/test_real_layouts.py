"""Slides in the layouts of public bug reports."""

import shutil

import numpy as np
import pytest
import tifffile

from pyutils.slides.grid import TileGrid
from tests.fixtures.slides import GLASS, section, tile, write_slide
from tests.slides.test_reader import read_all


@pytest.mark.parametrize(
    ("name", "tiles", "colour", "warning"),
    [
        ("jpeg_ycbcr_tagged_rgb/slide.tif", 4, (148, 112, 160), ""),
        ("three_channel_ome/slide.ome.tif", 4, (148, 112, 160), ""),
        ("black_unscanned/slide.tif", 4, (148, 112, 160), ""),
        ("two_scenes/slide.ome.tif", 4, (148, 112, 160), "The file holds 2 scenes"),
        ("tinted_glass/slide.tif", 4, None, "Its glass is tinted"),
        ("imagej_microns/slide.tif", 1, None, ""),
    ],
)
def test_it_gives_its_tissue_in_its_colours(tmp_path, public_data, name, tiles, colour, warning):
    path = tmp_path / name.partition("/")[2]
    shutil.copyfile(public_data / "failing_inputs" / name, path)
    row, corners = tile(path)
    assert (row.mpp, len(corners), (row.warning or "").partition(",")[0]) == (0.5, tiles, warning)
    if colour:
        pixels = read_all(path, 0.5, grid=TileGrid(corners, 224))[1]
        np.testing.assert_allclose(pixels.mean(axis=(0, 1, 2)), colour, atol=1)


@pytest.mark.parametrize("glass", [(240, 214, 228), (215, 228, 240), (238, 232, 200)])
def test_glass_of_any_tint_gives_the_tiles_of_clear_glass(tmp_path, glass):
    tinted = (section() * (np.array(glass) / GLASS)).astype(np.uint8)
    clear, corners = (tile(write_slide(tmp_path / "s.tif", image))[1] for image in (section(), tinted))
    np.testing.assert_array_equal(corners, clear)


@pytest.mark.parametrize("layout", [{}, {"tile": (256, 256), "compression": "zlib"}])
def test_channels_in_any_order_are_read_by_their_names_and_dyes_are_refused(tmp_path, layout):
    def write(*names):
        about = {"axes": "CYX", "Channel": {"Name": names}, "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
        planes = section().transpose(2, 0, 1)[::-1]
        tifffile.imwrite(tmp_path / "s.ome.tif", planes, photometric="minisblack", metadata=about, **layout)
        return tmp_path / "s.ome.tif"

    grid, tiles = read_all(write("Blue", "Green", "Red"), 0.5)
    np.testing.assert_array_equal(tiles, [section()[y : y + 224, x : x + 224] for x, y in grid.corners])
    assert "not one 8-bit RGB image" in tile(write("DAPI", "FITC", "TRITC"))[0].reason


def test_a_second_page_of_tissue_in_a_plain_tiff_is_warned_of(tmp_path):
    with tifffile.TiffWriter(tmp_path / "s.tif") as tiff:
        for image in (section(), section(4)):
            tiff.write(image, tile=(256, 256), resolution=(2e4, 2e4), resolutionunit="CENTIMETER", metadata=None)
    assert "2 scenes" in tile(tmp_path / "s.tif")[0].warning
