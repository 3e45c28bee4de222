"""The feature store, through the functions that the tasks call, with a stand-in for the network."""

import shutil
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pyutils.encoders import batch, encoding, import_batch
from pyutils.encoders.engines import CpuEngine
from pyutils.plan.keys import wanted
from pyutils.slides.settings import Tiling
from pyutils.slides.tiling import tile_slides
from pyutils.store.feature_files import FeatureFile
from pyutils.store.features import FeatureStore
from pyutils.store.lookup import look_up_batch
from pyutils.store.places import Place
from pyutils.task.batch import StagedSlide
from tests.fixtures.encoding import RECORD, MeanColour, embedder
from tests.fixtures.slides import section, write_slide
from tests.fixtures.stores import contents, folders_in


class Killed(BaseException):
    pass


class Cohort:
    """Slides of nine tiles in a folder, and runs on them. It counts the tiles that go through the network."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.blocks, self.tasks = folder, [], count()
        for module in (batch, import_batch):
            monkeypatch.setattr(module, "run_isolated", lambda work, items, crashed: list(work(items)))
        monkeypatch.setattr(encoding, "start_engine", self._engine)
        for seed, name in enumerate("ab"):
            self.scan(name, seed)
        Image.fromarray(np.pad(np.ones((1, 2), np.uint8), ((1, 3), (1, 2)))).resize((50, 50), 0).save(folder / "m.png")

    @property
    def tiles(self):
        return sum(self.blocks)

    def scan(self, name, seed):
        write_slide(self.folder / f"{name}.tif", section(9, fat=0, seed=seed))

    def _engine(self, encoders, weights, threads):
        network = MeanColour()
        model = embedder(network)
        model.encoder = encoders[0]
        # This run's own list, since a killed run's threads may still be at work.
        network.register_forward_pre_hook(lambda _, inputs, blocks=self.blocks: blocks.append(len(inputs[0])))
        return CpuEngine([model], threads=1)

    def run(self, slides="ab", *, mask=False, record=None, places=None, tile_mpp=0.5, **tiling):
        """Each slide's features, as later tasks are given them."""
        folders, task, self.blocks = places or folders_in(self.folder), self.folder / f"task{next(self.tasks)}", []
        paths = [self.folder / f"{name}.tif" for name in slides]
        staged = [StagedSlide(p.stem, p, mask=self.folder / "m.png" if mask else None, files=[p]) for p in paths]
        list(tile_slides(staged, tiling=Tiling(224, tile_mpp, **tiling), out=task, threads=1))
        encoder = replace(RECORD, **record or {})
        job = wanted([encoder], apply_icc=False, max_dropped=0.1)
        found = look_up_batch(FeatureStore(folders), task / "grids", job)
        lacking = [slide for slide in staged if slide.slide_id in found.lacking]
        made, self.summary = batch.encode_batch(
            lacking, batch.EncodingTask(folders, task / "grids", job, task), batch.Models([encoder], [task])
        )
        self.rows = {row.slide_id: row for row in found.rows + made.rows}
        return {path.rpartition("/")[2][0]: path for path in found.files["e"] + made.files["e"]}

    def stored(self):
        return {name: data for name, data in contents(self.folder / "results").items() if name.endswith(".parquet")}

    def drop_work(self):
        shutil.rmtree(self.folder / "work", ignore_errors=True)


@pytest.fixture
def cohort(tmp_path, monkeypatch):
    return Cohort(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("other", "encoded"),
    [
        ({"max_tiles": 2}, 0),
        ({"record": {"sample_error": 0.1}}, 0),
        ({"mask": True}, 0),
        ({"tile_mpp": 1.0}, 2),
        ({"record": {"weights_sha256": "other"}}, 18),
    ],
)
def test_another_recipe_is_stored_beside_the_first_and_encodes_only_tiles_that_are_new(cohort, other, encoded):
    cohort.run()
    before = cohort.stored()
    cohort.drop_work()
    cohort.run(**other)
    assert (cohort.tiles >= encoded > 0 or cohort.tiles == 0 == encoded, len(cohort.stored())) == (True, 4)
    assert f" {cohort.tiles} tiles" in cohort.summary
    assert cohort.stored().items() > before.items()
    assert cohort.rows["a"].file in cohort.stored().keys() - before.keys()
    cohort.drop_work()
    cohort.run()
    assert (cohort.tiles, cohort.rows["a"].file) == (0, "features/e/a.parquet")


def test_whole_features_take_the_plain_name_from_a_sample_and_so_does_a_changed_slide(cohort):
    plain = cohort.folder / "results/features/e/a.parquet"
    cohort.run(max_tiles=2)
    cohort.run()
    assert (cohort.tiles, len(pd.read_parquet(plain))) == (14, 9)
    before = set(cohort.stored().values())
    cohort.scan("a", seed=7)
    assert Place.at(cohort.run()["a"]).has_bytes_of(Place.at(plain))
    assert (cohort.tiles, set(cohort.stored().values()) > before) == (9, True)


DAMAGE = {
    "emptied": lambda data: b"",
    "cut": lambda data: data[:-100],
    "zeroed": lambda data: bytes(len(data)),
    "one byte": lambda data: data[:300] + bytes([data[300] ^ 1]) + data[301:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("work", [True, False])
def test_a_damaged_file_is_mended_from_the_work_folder_or_encoded_again_and_is_kept(cohort, damage, work):
    cohort.run()
    file = cohort.folder / "results/features/e/a.parquet"
    whole = file.read_bytes()
    file.write_bytes(DAMAGE[damage](whole))
    if not work:
        cohort.drop_work()
    cohort.run()
    assert (cohort.tiles, file.read_bytes()) == (0 if work else 9, whole)
    assert cohort.stored()["features/e.damaged/a.parquet"] == DAMAGE[damage](whole)


def test_damage_in_the_work_folder_is_mended_from_the_results(cohort):
    file = Place.at(cohort.run()["a"])
    whole = file.read()
    file.write(DAMAGE["one byte"](whole))
    assert (Place.at(cohort.run()["a"]).read(), cohort.tiles) == (whole, 0)


def test_a_users_file_or_link_under_a_features_name_stays(cohort):
    (folder := cohort.folder / "results/features/e").mkdir(parents=True)
    pd.DataFrame({"mine": [1]}).to_parquet(folder / "a.parquet")
    (folder / "b.parquet").symlink_to(cohort.folder / "nowhere")
    mine = (folder / "a.parquet").read_bytes()
    cohort.run()
    cohort.drop_work()
    cohort.run()
    assert (cohort.tiles, (folder / "a.parquet").read_bytes(), (folder / "b.parquet").is_symlink()) == (0, mine, True)


def test_features_outlive_the_work_folder_when_linked_now_or_by_an_earlier_release(cohort):
    files = cohort.run(places=folders_in(cohort.folder, link=True))
    (link := cohort.folder / "results/features/e/b.parquet").unlink()
    link.symlink_to(files["b"])
    cohort.run()
    cohort.drop_work()
    assert (len(cohort.run()), cohort.tiles) == (2, 0)


@pytest.mark.parametrize("given", ["copy", "copy/features"])
def test_a_copied_folder_gives_its_recipe_and_its_features(cohort, given):
    record = {"resampling": "lanczos"}
    cohort.run(record=record)
    shutil.copytree(cohort.folder / "results/features", cohort.folder / "copy/features")
    places = folders_in(cohort.folder / "new", reuse=Place.at(cohort.folder / given))
    assert FeatureStore(places).recipe("e", "w", ["a"]).items() >= record.items()
    assert FeatureStore(places).recipe("e", "other weights", ["a"]) is None
    assert (len(cohort.run(record=record, places=places)), cohort.tiles) == (2, 0)


def test_reuse_none_encodes_again_once_for_each_session(cohort):
    cohort.run()
    before = cohort.stored()
    for session, tiles in (("one", 18), ("one", 0), ("two", 18)):
        cohort.run(places=folders_in(cohort.folder, afresh=True, session=session))
        assert (cohort.tiles, cohort.stored()) == (tiles, before)


def test_a_bucket_keeps_each_recipe_for_a_new_work_folder_and_for_reuse(cohort, bucket):
    def tiles(work, outdir="results", reuse=None, **tiling):
        places = folders_in(cohort.folder, work=bucket.at(work), outdir=bucket.at(outdir), reuse=reuse)
        assert cohort.run(places=places, **tiling)["a"].startswith(f"{bucket.scheme}://study/{work}/")
        return cohort.tiles

    assert [tiles("first", max_tiles=2), tiles("second"), len(bucket.contents("results/features"))] == [4, 14, 4]
    assert [tiles("second", "elsewhere", max_tiles=3), tiles("third", tile_mpp=1.0) > 0] == [0, True]
    assert [tiles("fourth", tile_mpp=1.0), tiles("fifth", "other", bucket.at("results"), tile_mpp=1.0)] == [0, 0]


def imported(cohort, path):
    scratch = cohort.folder / f"task{next(cohort.tasks)}"
    found = import_batch.import_batch(
        [StagedSlide("s", path, encoder="made")], folders_in(cohort.folder), scratch=scratch
    )
    return np.stack(pd.read_parquet(found.files["made"][0])["embedding"]).tolist()


def test_an_imported_files_key_follows_its_bytes(cohort):
    file, plain = cohort.folder / "s.npy", cohort.folder / "results/features/made/s.parquet"
    for values in ([[1.0, 2.0]], [[3.0, 4.0]], [[1.0, 2.0]]):
        np.save(file, values)
        assert imported(cohort, file) == values == np.stack(pd.read_parquet(plain)["embedding"]).tolist()
    assert len(cohort.stored()) == 2


def test_features_imported_from_the_store_itself_are_neither_moved_nor_stored_twice(cohort):
    np.save(file := cohort.folder / "s.npy", [[1.0, 2.0]])
    imported(cohort, file)
    before = cohort.stored()
    assert (imported(cohort, cohort.folder / "results/features/made/s.parquet"), cohort.stored()) == ([[1, 2]], before)


OPTIONS = ({}, {}, {"max_tiles": 2}, {"max_tiles": 5, "seed": 1}, {"mask": True}, {"tile_mpp": 1.0})
RECORDS = ({}, {}, {"sample_error": 0.1}, {"resampling": "lanczos"})


def tiles_in(paths):
    """Each tile, by all that decides its embedding."""
    files = [FeatureFile.read(Place.at(path)) for path in paths]
    return {
        (file.stamp["slide"]["sha256"], file.recipe["tile_mpp"], file.recipe["resampling"], position)
        for file in files
        for position in file.positions
    }


@pytest.mark.parametrize("seed", range(6))
def test_through_random_runs_and_failures_no_tile_is_lost_or_encoded_twice_and_results_are_a_fresh_runs(
    cohort, monkeypatch, seed
):
    rng, steps, rename, ever = np.random.default_rng(seed), [np.inf], Place._rename, set()

    def mortal(place, target):
        steps[0] -= 1
        if steps[0] < 0:
            raise Killed
        rename(place, target)

    monkeypatch.setattr(Place, "_rename", mortal)
    for turn in range(14):
        if rng.random() < 0.15:
            cohort.scan("a", seed=int(rng.integers(3)) + 2)
        options = OPTIONS[rng.integers(len(OPTIONS))] | {"record": RECORDS[rng.integers(len(RECORDS))]}
        slides, places = rng.choice(["a", "ab", "ab"]), folders_in(cohort.folder, link=rng.random() < 0.3)
        steps[0] = rng.integers(6) if rng.random() < 0.3 else np.inf
        try:
            files = cohort.run(slides, places=places, **options)
        except Killed:
            files = None
        steps[0], encoded = np.inf, cohort.tiles
        kept = tiles_in(cohort.folder.glob("results/features/*/[ab].parquet"))
        assert kept >= ever
        if files:
            assert kept >= tiles_in(files.values())
            assert encoded <= len(tiles_in(files.values()) - ever)
            fresh = cohort.run(slides, places=folders_in(cohort.folder / f"fresh{turn}"), **options)
            for slide in slides:
                pd.testing.assert_frame_equal(pd.read_parquet(files[slide]), pd.read_parquet(fresh[slide]), rtol=1e-6)
        ever = kept
        if rng.random() < 0.4:
            cohort.drop_work()
