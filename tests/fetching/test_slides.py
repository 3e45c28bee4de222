"""From a server to the store and back, with a model that is a tile's mean colour."""

import hashlib
import json
import shutil
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from pyutils.encoders.batch import Models
from pyutils.encoders.engines import CpuEngine
from pyutils.encoders.geometry import Geometry
from pyutils.fetching.prefetch import clear_leftovers, landing_folder
from pyutils.fetching.run import fetch_batch
from pyutils.fetching.settings import FetchJob, FetchOptions
from pyutils.fetching.slides import FetchingTask
from pyutils.plan.keys import wanted
from pyutils.slides.cutting import tiles_to_show
from pyutils.slides.grid import read_grid
from pyutils.slides.measurements import measure_slide
from pyutils.slides.settings import Tiling
from pyutils.slides.tiling import tile_slides
from pyutils.store.kept import KEPT_VERSION
from pyutils.store.places import Place
from pyutils.tables.results import MEASUREMENTS
from pyutils.task.batch import Remote, StagedSlide
from tests.fixtures.encoding import RECORD, MeanColour, embedder
from tests.fixtures.plans import planned
from tests.fixtures.slides import section, write_slide
from tests.fixtures.stores import folders_in

# By KEPT_VERSION: the tiles of slide `a`, and the sum of the logarithms of its measurements.
GOLDEN = {3: (4, 23.214)}


class Bench:
    def __init__(self, folder, server):
        self.folder, self.server, self.tasks, self.loads, self.held = folder, server, count(), 0, []
        for seed, name in enumerate("abcd"):
            self.scan(name, seed)

    def scan(self, name, seed):
        (self.server.store / name).mkdir(parents=True, exist_ok=True)
        return write_slide(self.file(name), section(4, seed=seed))

    def file(self, name):
        return self.server.store / name / "slide.tif"

    def engine(self, encoders, weights, threads):
        self.loads += 1
        network = MeanColour()
        model = embedder(network)
        model.encoder = encoders[0]
        network.register_forward_pre_hook(
            lambda *_: self.held.append(len(list(self.folder.glob("work/fetching/**/*.tif"))))
        )
        return CpuEngine([model], threads=1)

    def run(self, names="ab", *, md5=True, gb=1.0, places=None, **tiling):
        """The ids of the slides that were transferred."""
        self.server.asked.clear()
        slides = []
        for name in names:
            content = self.file(name).read_bytes()
            known = (len(content), hashlib.md5(content).hexdigest()) if md5 else ()
            slides.append(StagedSlide(name, Path("slide.tif"), remote=Remote(f"{self.server.url}/data/{name}", *known)))
        geometry = Geometry(
            Tiling(224, 0.5, **tiling), True, True, wanted([RECORD], apply_icc=False, max_dropped=0.1), finest=True
        )
        job = FetchJob(FetchOptions(fetch_gb=gb, fetch_tasks=1), {"g": geometry}, "classical")
        self.out = self.folder / f"task{next(self.tasks)}" / "out"
        fetch_batch(
            slides,
            FetchingTask("batch", job, places or folders_in(self.folder), self.out, Models([RECORD], [self.folder])),
        )
        self.told = json.loads((self.out / "found.json").read_text())
        self.failed = {
            row["slide_id"]: row.get("reason")
            for row in self.told["geometries"][0]["features"]["rows"]
            if row["status"] != "ok"
        }
        return "".join(sorted({name for name, headers in self.server.asked if headers["Range"] != "bytes=0-0"}))


@pytest.fixture
def bench(tmp_path, server, monkeypatch):
    made = Bench(tmp_path, server)
    monkeypatch.setattr("pyutils.encoders.encoding.start_engine", made.engine)
    monkeypatch.setattr("pyutils.fetching.run.run_isolated", lambda work, items, crashed: list(work(items)))
    return made


def test_a_fetched_slide_has_the_tiles_and_measurements_of_the_file_and_pictures_stand_in_for_it(bench, tmp_path):
    bench.run()
    local = StagedSlide("a", bench.file("a"), files=[bench.file("a")])
    list(tile_slides([local], tiling=Tiling(224, 0.5), out=tmp_path / "local", threads=1))
    for name in ("grids/a.parquet", "thumbnails/a.jpg"):
        assert (bench.out / "0/tiling" / name).read_bytes() == (tmp_path / "local" / name).read_bytes()
    expected = list(map(asdict, measure_slide(local, tmp_path / "local/grids/a.parquet")))
    np.testing.assert_equal(
        MEASUREMENTS.read(bench.out / "measurements.parquet").to_pylist()[: len(expected)], expected
    )

    grid = read_grid(tmp_path / "local/grids/a.parquet")[0]
    shown, real = (
        np.array(tiles_to_show(path, grid.corners.tolist(), side=grid.side), float)
        for path in (Path(bench.told["albums"]["a"][0]).parent, bench.file("a"))
    )
    assert np.abs(shown - real).mean() < np.abs(shown[::-1] - real).mean() / 3

    found = len(grid), np.nansum(np.log1p(np.abs([row["value"] for row in expected])))
    assert found == pytest.approx(GOLDEN[KEPT_VERSION], abs=0.02), "raise KEPT_VERSION, and add its figures here"


def test_the_disk_is_bounded_and_left_empty_and_the_model_is_loaded_once(bench, tmp_path):
    assert bench.run("abcd", gb=2.5e-9 * bench.file("a").stat().st_size) == "abcd"
    assert (max(bench.held), bench.loads, bench.failed) == (2, 1, {})
    assert not list(tmp_path.glob("work/**/*.tif"))


@pytest.mark.parametrize("md5", [True, False])
def test_a_stored_slide_is_not_fetched_again_but_a_changed_one_is(bench, tmp_path, md5):
    assert bench.run(md5=md5) == "ab"
    first = (bench.out / "measurements.parquet").read_bytes()
    shutil.rmtree(tmp_path / "work")
    assert (bench.run(md5=md5), (bench.out / "measurements.parquet").read_bytes()) == ("", first)
    elsewhere = replace(folders_in(tmp_path / "other"), reuse=Place.at(tmp_path / "results"))
    assert bench.run(md5=md5, places=elsewhere) == ""
    bench.scan("b", 9)
    assert bench.run("abc", md5=md5) == "bc"
    assert bench.run(md5=md5, max_tiles=2, seed=0) == "ab"


def test_a_slide_whose_server_cannot_say_if_it_changed_is_always_fetched(bench):
    for _ in range(2):
        bench.server.faults["a"] = ["bare"] * 2
        assert bench.run("a", md5=False) == "a"


@pytest.mark.parametrize("pattern", ["a/" + "?" * 16 + ".zip", "a/*.pictures.zip"])
def test_what_was_kept_and_is_damaged_is_fetched_again(bench, tmp_path, pattern):
    bench.run()
    (file,) = (tmp_path / "results/fetched").glob(pattern)
    file.write_bytes(file.read_bytes()[:500])
    assert (bench.run(), bench.run(), bench.failed) == ("a", "", {})


def test_a_corrupt_a_missing_an_unreadable_and_too_large_a_slide_each_fail_alone(bench):
    bench.server.faults.update(a=["corrupt"] * 2, b=[404])
    bench.file("c").write_bytes(b"no slide")
    bench.scan("e", 0).write_bytes(bytes(2 * bench.file("d").stat().st_size))
    bench.run("abced", gb=1.5e-9 * bench.file("d").stat().st_size)
    assert list(bench.failed) == list("abce")
    for name, cause in zip("abce", ("another md5", "HTTP 404", "cannot be read", "Raise --fetch_gb"), strict=True):
        assert cause in bench.failed[name]
    assert bench.run("abcd") == "ab"


def test_a_manifest_is_fetched_only_if_none_of_its_slides_is_on_disk(tmp_path, write):
    rows = "".join(f"{at}\tp{at}.svs\t{'A' * 32}\t{6 * 10**9}\n" for at in range(3))
    write("manifest.txt", f"id\tfilename\tmd5\tsize\n{rows}")
    given = {"input": "manifest.txt", "analyses": "none", "gdc_url": "http://127.0.0.1:1/"}
    batches = planned(tmp_path, **given).cohort.batches
    assert [batch.fetched for batch in batches] == [True] * 3
    assert Remote("http://127.0.0.1:1/data/0", 6 * 10**9, "a" * 32, gdc=True) in [
        own.slides[0].remote for own in batches
    ]
    assert "a task may hold 5. Raise --fetch_gb" in planned(tmp_path, **given, fetch_tasks=4).cohort.problems[0]
    assert "does not exist" in planned(tmp_path, **given, slide_dir=".").cohort.problems[0]
    (tmp_path / "p0.svs").touch()
    assert "does not exist" in planned(tmp_path, **given).cohort.problems[1]


def test_a_killed_runs_slides_are_deleted_by_the_next_run_and_not_by_a_check(tmp_path):
    folders = folders_in(tmp_path)
    own, stale = (landing_folder(replace(folders, owner=owner), "batch", tmp_path) for owner in ("this", "killed"))
    for folder in (own, stale):
        folder.mkdir(parents=True)
    clear_leftovers(replace(folders, owner="check", checking=True))
    assert (own.exists(), stale.exists()) == (True, True)
    clear_leftovers(replace(folders, owner="this"))
    assert (own.exists(), stale.exists()) == (True, False)
