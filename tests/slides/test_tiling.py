import json

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from pyutils.slides import flat_image, overview
from pyutils.slides.opening import open_slide
from pyutils.slides.stored_tiles import StoredTiles
from pyutils.tables.features import GRID
from tests.fixtures.slides import GLASS, corrupt, lattice, rescanned, section, tile, write_mrxs, write_slide

TISSUE = lattice(range(1, 4), range(1, 4))


@pytest.mark.parametrize(("mpp", "side"), [(0.5, 224), (0.25, 448), (0.265, 423)])
def test_tiles_cover_the_same_microns_at_any_scale(tmp_path, mpp, side):
    row, corners = tile(write_slide(tmp_path / "s.tif", rescanned(section(), mpp), mpp))
    assert (row.mpp, row.n_tiles) == (pytest.approx(mpp), 9)
    assert corners.tolist() == lattice(range(1, 4), range(1, 4), side)
    about = GRID.provenance(tmp_path / "grids" / "s.parquet")
    assert (about["slide"]["tile_level0_px"], about["recipe"]["tile_um"]) == (side, 112)


def test_the_scale_comes_from_the_file_unless_the_user_gives_one(tmp_path):
    path = write_slide(tmp_path / "a b (1).svs", section(), aperio="|AppMag = 20|MPP = 0.05")
    assert "no slide scanner gives" in tile(path)[0].reason
    row, corners = tile(path, mpp=0.5)
    assert (row.mpp_source, corners.tolist()) == ("samplesheet", TISSUE)


def test_ome_tiff_gives_its_own_scale_and_pyramid(tmp_path):
    scale = {f"PhysicalSize{axis}{part}": value for axis in "XY" for part, value in (("", 500), ("Unit", "nm"))}
    with tifffile.TiffWriter(tmp_path / "s.ome.tif") as tiff:
        tiff.write(section(), subifds=1, tile=(256, 256), compression="jpeg", metadata=scale)
        tiff.write(section()[::4, ::4], subfiletype=1, tile=(256, 256), compression="jpeg")
    assert [level.downsample for level in open_slide(tmp_path / "s.ome.tif").header.levels] == [1, 4]
    row, corners = tile(tmp_path / "s.ome.tif")
    assert (row.mpp, row.mpp_source, corners.tolist()) == (0.5, "OME PhysicalSize", TISSUE)


@pytest.mark.parametrize("name", ["s.png", "s.jpg"])
def test_a_flat_image_needs_a_scale_whatever_its_dpi(tmp_path, name):
    Image.fromarray(section()).save(tmp_path / name, dpi=(50800, 50800))
    assert "records no scale" in tile(tmp_path / name)[0].reason
    assert tile(tmp_path / name, mpp=0.5)[1].tolist() == TISSUE


@pytest.mark.parametrize("name", ["s.png", "s.ome.tif"])
def test_transparent_areas_are_glass(tmp_path, name):
    image = np.dstack([section(), np.full(section().shape[:2], 255, np.uint8)])
    image[:, 672:] = (150, 40, 120, 0)
    if name == "s.png":
        Image.fromarray(image).save(tmp_path / name)
    else:
        tifffile.imwrite(tmp_path / name, image, tile=(256, 256), photometric="rgb", extrasamples=["unassalpha"])
    assert tile(tmp_path / name, mpp=0.5)[1].tolist() == lattice(range(1, 3), range(1, 4))


def test_a_slide_with_bounds_and_unscanned_areas_is_tiled_in_level_0_coordinates(tmp_path):
    row, corners = tile(write_mrxs(tmp_path / "s.mrxs", section()))
    assert (row.mpp, (corners - (768, 512)).tolist()) == (0.5, TISSUE)


def test_a_slide_with_no_pyramid_is_read_in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "BLOCK_PX", 64)
    sizes, read = [], StoredTiles.read
    monkeypatch.setattr(StoredTiles, "read", lambda self, box, *rest: sizes.append(box.width) or read(self, box, *rest))
    assert tile(write_slide(tmp_path / "s.tif", section(), downsamples=[1]))[1].tolist() == TISSUE
    assert max(sizes) <= 240


@pytest.mark.parametrize("look", [{"strength": 0.12}, {"fat": 0.98}], ids=["faint", "fatty"])
def test_pale_tissue_is_kept_where_the_papers_rule_loses_it(tmp_path, look):
    path = write_slide(tmp_path / "s.tif", section(**look))
    assert tile(path)[1].tolist() == TISSUE
    assert "No tile is dark enough" in tile(path, tissue_mask="paper")[0].reason


@pytest.mark.parametrize("tint", [(0.9, 0.9, 0.9), (1, 0.94, 0.98), (0.97, 1, 0.95)])
def test_tissue_is_judged_against_the_slides_own_glass(tmp_path, tint):
    assert tile(write_slide(tmp_path / "s.tif", (section() * tint).astype(np.uint8)))[1].tolist() == TISSUE


def test_a_smooth_haze_of_stain_on_the_glass_is_not_tissue(tmp_path):
    image = section().astype(float)
    image[:300, :, 1] *= np.linspace(0.92, 1, 300)[:, None]
    assert tile(write_slide(tmp_path / "s.tif", image.astype(np.uint8)))[1].tolist() == TISSUE


def test_a_picture_with_no_glass_is_all_tissue(tmp_path):
    assert tile(write_slide(tmp_path / "s.tif", section()[224:896, 224:896]))[0].n_tiles == 9


@pytest.mark.parametrize("ink", [(30, 70, 170), (40, 130, 90), (35, 35, 38), (205, 35, 45), (140, 190, 225)])
def test_pen_is_dropped_on_glass_and_on_tissue(tmp_path, ink):
    image = section(16).copy()
    image[:, :150] = image[960:1100] = ink
    row, corners = tile(write_slide(tmp_path / "s.tif", image))
    assert corners.tolist() == lattice(range(1, 5), range(1, 4))
    assert "look like pen ink" in row.warning


def test_dust_and_shadows_are_not_tissue(tmp_path):
    image = section().copy()
    image[:200] = 200
    cv2.circle(image, (100, 600), 25, (150, 60, 140), cv2.FILLED)
    assert tile(write_slide(tmp_path / "s.tif", image))[1].tolist() == TISSUE
    assert [0, 448] not in tile(tmp_path / "s.tif", min_tissue=0.25)[1].tolist()


def test_a_hole_is_not_tiled_and_each_tile_records_its_share_of_tissue(tmp_path):
    image = section(36).copy()
    image[672:1120, 672:1120] = GLASS
    corners = tile(write_slide(tmp_path / "s.tif", image))[1].tolist()
    assert not any(corner in corners for corner in lattice((3, 4), (3, 4)))
    shares = dict(
        zip(map(tuple, corners), GRID.read(tmp_path / "grids" / "s.parquet")["tissue"].to_pylist(), strict=True)
    )
    assert shares[448, 448] == 1
    assert min(shares.values()) >= 0.5


def test_a_small_biopsy_on_a_large_slide_is_found(tmp_path):
    image = np.full((4480, 4480, 3), GLASS, np.uint8)
    image[896:1120, 2240:2464] = section()[448:672, 448:672]
    assert tile(write_slide(tmp_path / "s.tif", image))[1].tolist() == [[2240, 896]]


def test_the_papers_rule_is_seventy_percent_of_pixels_below_085(tmp_path):
    image = np.full((224, 672, 3), 230, np.uint8)
    image[:159, :224] = image[:154, 224:448] = 215
    image[:, 448:] = 218
    path = write_slide(tmp_path / "s.tif", image, codec="zlib")
    assert tile(path, tissue_mask="paper")[1].tolist() == [[0, 0]]


def test_a_cap_is_seeded_and_nested(tmp_path):
    path = write_slide(tmp_path / "s.tif", section(16))
    few, again, more, other = (tile(path, max_tiles=n, seed=s)[1].tolist() for n, s in ((5, 1), (5, 1), (9, 1), (5, 2)))
    assert (len(few), len(more)) == (5, 9)
    assert few == again != other
    assert all(corner in more for corner in few)


def square(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def test_geojson_regions_with_holes_and_overlaps_in_level_0_pixels(tmp_path, write):
    shifted = lambda *edges: (np.array(square(*edges)) + np.array([768, 512])).tolist()  # noqa: E731
    ring = {"type": "Polygon", "coordinates": [shifted(0, 0, 672, 672), shifted(224, 224, 448, 448)]}
    overlap = {"type": "MultiPolygon", "coordinates": [[shifted(448, 0, 896, 224)]]}
    features = [
        {"type": "Feature", "geometry": shape} for shape in (ring, overlap, {"type": "Point", "coordinates": [1, 1]})
    ]
    mask = write("m.geojson", json.dumps({"type": "FeatureCollection", "features": features}))
    corners = tile(write_mrxs(tmp_path / "s.mrxs", section()), mask=mask)[1] - (768, 512)
    assert corners.tolist() == lattice(range(4), [0]) + lattice((0, 2), [1]) + lattice(range(3), [2])


@pytest.mark.parametrize(
    "marks",
    [
        {"properties": {"objectType": "annotation"}},
        {"properties": {"object_type": "annotation"}},
        {"id": "PathAnnotationObject"},
    ],
)
def test_qupaths_regions_count_from_the_corner_of_the_scanned_area(tmp_path, write, marks):
    feature = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [square(224, 448, 896, 896)]}, **marks}
    corners = tile(write_mrxs(tmp_path / "s.mrxs", section()), mask=write("m.geojson", json.dumps([feature])))[1]
    assert (corners - (768, 512)).tolist() == lattice(range(1, 4), (2, 3))


def test_a_mask_image_of_any_resolution(tmp_path):
    mask = np.zeros((50, 50), np.uint8)
    mask[10:20, 20:50] = 1
    Image.fromarray(mask).save(tmp_path / "m.png")
    Image.fromarray(mask[:25]).save(tmp_path / "half.png")
    path = write_slide(tmp_path / "s.tif", section())
    assert tile(path, mask=tmp_path / "m.png")[1].tolist() == lattice(range(2, 5), [1])
    assert "another shape" in tile(path, mask=tmp_path / "half.png")[0].reason
    (tmp_path / "m.png").write_text("damaged")
    assert "Its mask m.png cannot be read" in tile(path, mask=tmp_path / "m.png")[0].reason


def test_a_mask_past_the_limit_is_refused_by_its_size(tmp_path, write, monkeypatch):
    monkeypatch.setattr("pyutils.readers.geojson.MAX_JSON_BYTES", 10)
    path = write_slide(tmp_path / "s.tif", section())
    assert "has over 10 bytes" in tile(path, mask=write("m.geojson", " " * 11))[0].reason


@pytest.mark.parametrize("level", [0, 1])
def test_a_corrupt_tile_does_not_change_the_grid(tmp_path, level):
    path = write_slide(tmp_path / "s.tif", section(), downsamples=[1, 4][: level + 1])
    corners = tile(corrupt(path, [0 if level else 12], level=level))[1]
    assert corners.tolist() == TISSUE


def truncated(path):
    path.write_bytes(write_slide(path, section()).read_bytes()[:5000])


UNUSABLE = {
    "The file is empty": lambda path: path.touch(),
    "cannot be read as a slide": lambda path: path.write_text("not a slide"),
    "Copy or scan it again": truncated,
    "Much of it is corrupt": lambda path: corrupt(write_slide(path, section(), downsamples=[1]), range(25)),
    "No tissue was found": lambda path: write_slide(path, np.full((500, 500, 3), GLASS, np.uint8)),
    "fluorescence": lambda path: write_slide(path, section() // 8),
    "smaller than one tile": lambda path: write_slide(path, section()[:200]),
    "too coarse": lambda path: write_slide(path, section(), 1.0),
    "not one 8-bit RGB image": lambda path: tifffile.imwrite(path, np.ones((3, 300, 300), np.uint16), ome=True),
}


@pytest.mark.parametrize("reason", UNUSABLE)
def test_an_unusable_slide_gets_a_row_with_its_reason_and_no_grid(tmp_path, reason):
    UNUSABLE[reason](tmp_path / "s.tif")
    row, _ = tile(tmp_path / "s.tif")
    assert (row.status, row.n_tiles) == ("failed", 0)
    assert reason in row.reason
    assert not (tmp_path / "grids").exists()


def test_an_mrxs_file_without_its_folder_says_so(write):
    assert "Put the folder 's' beside" in tile(write("s.mrxs", "x"))[0].reason


def test_a_flat_image_past_the_limit_is_refused_before_it_is_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr(flat_image, "MAX_PIXELS", 1000)
    Image.fromarray(section()).save(tmp_path / "s.png")
    (tmp_path / "s.png").write_bytes((tmp_path / "s.png").read_bytes()[:200])
    assert "over the limit of 1,000" in tile(tmp_path / "s.png", mpp=0.5)[0].reason
