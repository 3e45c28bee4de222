import json

import numpy as np
import pytest

from pyutils.cohort.checked import Inputs
from pyutils.readers.samplesheet import SlideRow
from pyutils.slides.annotated import annotated_tiles
from pyutils.tables.features import SlideFeatures
from pyutils.task.errors import InputError
from pyutils.tissues.inputs import read_type_examples
from pyutils.tissues.settings import pooled_names

ROW = SlideRow(2, "s1", "p1", "scans/first scan.svs", None, None, None, None, None, False)


def square(left, top, side):
    return [[left, top], [left + side, top], [left + side, top + side], [left, top + side], [left, top]]


def area(name, *rings, role="annotation"):
    properties = {"objectType": role} | ({"classification": {"name": name}} if name else {})
    return {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": rings}, "properties": properties}


def read(write, features, name="s1.geojson", encoding="utf-8"):
    inputs, text = Inputs(rows=[ROW]), features if isinstance(features, str) else json.dumps(features)
    return read_type_examples(None, [write(name, text, encoding)], inputs, ["uni"]), inputs.warnings


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("s1.geojson", "utf-8"), ("first scan.geojson", "utf-8-sig"), ("first scan.svs.json", "utf-16")],
)
def test_a_tile_takes_the_smallest_region_around_its_middle_counted_from_the_scanned_area(write, name, encoding):
    features = [
        area("Necrosis", square(10, 10, 10)),
        area("Tumor", square(0, 0, 30), square(20, 20, 10)),
        area("tumor", square(30, 30, 10)),
        area("Region*", square(0, 0, 40)),
        area(None, square(0, 30, 10)),
        area("Lymphocyte", square(4, 4, 2), role="cell"),
    ]
    named, warnings = read(write, {"type": "FeatureCollection", "features": features}, name, encoding)
    corners = 10 * np.argwhere(np.ones((4, 4)))[:, ::-1] + (500, 700)
    slide = SlideFeatures("s1", np.zeros((16, 2)), corners, {"tile_level0_px": 10, "bounds": {"x": 500, "y": 700}})
    found = "".join((label or ".")[0] for label in annotated_tiles(named.regions, slide))
    assert [found[at : at + 4] for at in (0, 4, 8, 12)] == ["TTT.", "TNT.", "TT..", "...T"]
    assert (named.names("uni"), "2 areas have no class" in warnings[0]) == (["Necrosis", "Tumor"], True)


@pytest.mark.parametrize(
    ("features", "name", "message"),
    [
        ([area("a", square(0, 0, 9))], "other.geojson", "other.geojson: none of this run's slides has that name"),
        ([area(None, square(0, 0, 9))], "s1.geojson", "s1.geojson: it has no outlined area with a class"),
        ([area("a", [[0, "x"]])], "s1.geojson", "s1.geojson: it cannot be read"),
        ("{", "s1.geojson", "s1.geojson: it cannot be read"),
        ([area(f"c{at}", square(0, 0, 9)) for at in range(21)], "s1.geojson", "the limit is 20"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(write, features, name, message):
    with pytest.raises(InputError, match=message):
        read(write, features, name)


@pytest.mark.parametrize(("corners", "message"), [(None, "no tile positions"), (np.array([[900, 900]]), "No tile of")])
def test_annotations_that_reach_no_tile_are_refused(write, corners, message):
    named = read(write, [area("a", square(0, 0, 9)), area("b", square(9, 9, 9))])[0]
    with pytest.raises(InputError, match=message):
        annotated_tiles(named.regions, SlideFeatures("s1", np.zeros((1, 2)), corners))


def test_a_type_pooled_alone_gets_a_safe_name_of_its_own():
    names = ["Immune cells", "immune-cells", "../$(x)", "nécrose", "肿瘤", "10x"]
    endings = ["Immune_cells", "type_2", "x", "necrose", "type_5", "type_6"]
    assert list(pooled_names("uni", names).values()) == [f"uni@{ending}" for ending in endings]
