import numpy as np
from PIL import Image

from pyutils.export.pictures import run_cutting
from pyutils.tables.features import GRID
from pyutils.tables.pictures import Picture
from pyutils.tables.results import STATUS, SlideStatus
from pyutils.task.batch import Entry
from tests.fixtures.slides import section, write_slide


def test_a_strip_has_its_tiles_in_order_at_the_grids_size_and_a_broken_slide_costs_only_its_own(tmp_path, caplog):
    for folder in ("staged/1", "staged/2"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "staged/1/broken.tiff").write_bytes(b"no slide")
    write_slide(tmp_path / "staged/2/sound.tiff", section())
    batch = [Entry(name, name=f"{name}.tiff", files=[f"{name}.tiff"]) for name in ("broken", "sound")]
    STATUS.write(status := tmp_path / "status.parquet", [SlideStatus(slide_id="sound", status="ok", patient_id="p")])
    GRID.write(tmp_path / "grids/sound.parquet", [], {"slide": {"tile_level0_px": 224}})
    corners = [(448, 672), (224, 224)]
    wanted = [Picture("lost.jpg", "p", "broken", corners, 224), Picture("strip.jpg", "p", "sound", corners)]

    run_cutting(wanted, batch, tmp_path / "staged", tmp_path / "grids", status, None, [], tmp_path / "out")
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["strip.jpg"]
    assert "broken: " in caplog.text
    expected = np.hstack([section()[y : y + 224, x : x + 224] for x, y in corners])
    assert np.corrcoef(np.ravel(Image.open(tmp_path / "out/strip.jpg")), expected.ravel())[0, 1] > 0.95
