from dataclasses import replace

import numpy as np
import pytest

from pyutils.gecko.embedding import embed_slides
from pyutils.gecko.fitted import read_fitted, read_vectors, write_fitted, write_vectors
from pyutils.gecko.fitting import progress_file
from pyutils.gecko.predictions import Predicted, predict
from pyutils.gecko.training_bags import sampling_note, write_bags
from pyutils.mil.bags import Bags, staged_bags
from pyutils.tables.features import feature_writer
from tests.fixtures.bags import evaluated, scenario


def stored(folder, slides):
    """Feature files whose first column is the tile's number, and so is its x."""
    for slide, values in slides.items():
        with feature_writer(folder / f"{slide}.parquet", {"recipe": {}, "key": slide}) as writer:
            writer.append(values, np.column_stack([np.arange(len(values)), np.zeros(len(values))]))
    return {slide: folder / f"{slide}.parquet" for slide in slides}


@pytest.mark.parametrize(("tiles", "slide_bytes", "kept"), [(4096, 1e9, 4096), (4096, 1e6, 472)])
def test_bags_keep_to_both_bounds_and_hold_the_same_tiles_of_both_encoders(tmp_path, tiles, slide_bytes, kept):
    for name, width in (("concept", 4), ("deep", 512)):
        sizes = {"large": 10_000, "small": 30}
        stored(tmp_path / name, {slide: np.arange(size)[:, None] * np.ones(width) for slide, size in sizes.items()})
    counts = write_bags(staged_bags(tmp_path), tmp_path / "bags", tiles=tiles, slide_bytes=slide_bytes, seed=0)
    assert counts == {"large": [kept, 10_000], "small": [30, 30]}
    assert sum(file.stat().st_size for file in tmp_path.glob("bags/*/large.parquet")) <= slide_bytes
    bag = staged_bags(tmp_path / "bags")["large"]
    np.testing.assert_array_equal([bag.deep[:, 0], bag.concept[:, 0]], [bag.corners[:, 0]] * 2)
    assert len(set(bag.corners[:, 0])) == kept
    assert bag.corners[:, 0].mean() == pytest.approx(5000, abs=500)
    assert f"a random {kept:,} tiles of each of the 1 slides" in sampling_note(counts)
    assert sampling_note({"small": counts["small"]}) is None


def test_fitting_embedding_by_batch_and_predicting_through_files_is_the_same_as_all_at_once(tmp_path):
    job = scenario("stain", 0, train=16, test=8, tiles=20)[0]
    write_fitted(job.fit(), tmp_path / "fitted")
    fitted, slides = read_fitted(tmp_path / "fitted"), list(job.split.slides.index)
    for number in (0, 1):
        (vectors,), _ = embed_slides([fitted], job.bags, slides[number::2])
        write_vectors({"gecko": vectors}, tmp_path / f"{number}.safetensors")
    apart, together = Predicted(), evaluated(job)
    predict(fitted, read_vectors(sorted(tmp_path.glob("*.safetensors")))["gecko"], apart)
    assert sum(len(part.labels) for part in together.tested) > 8
    assert apart.tables == together.tables
    for name in ("tested", "evidence", "attended"):
        rows = ([vars(row) for part in getattr(result, name) for row in part.rows()] for result in (apart, together))
        np.testing.assert_equal(*rows)


def test_a_model_that_was_trained_on_samples_explains_every_tile(tmp_path):
    job = scenario("stain", 0, train=8, test=0, tiles=60)[0]
    files = stored(tmp_path / "concept", {slide: bag.deep for slide, bag in job.bags.items()})
    write_bags(Bags(files, files), tmp_path / "bags", tiles=10, slide_bytes=1e9, seed=0)
    job = replace(job, split=replace(job.split, scheme="all"), bags=staged_bags(tmp_path / "bags"))
    tables = embed_slides([job.fit()], Bags(files, files), files)[1]
    assert [len(row.attention) for row in tables.attention] == [60] * 8


def test_an_attempt_copies_the_epochs_of_the_same_job_alone_and_writes_only_in_its_own_folder(
    tmp_path, monkeypatch, write
):
    files = stored(tmp_path / "concept", {"s": np.ones((2, 2))})
    job = replace(scenario("stain", 0, train=4, test=0, tiles=12)[0], bags=Bags(files, files))

    def attempt(folder, settings):
        (tmp_path / "work" / folder).mkdir(parents=True)
        monkeypatch.chdir(tmp_path / "work" / folder)
        return progress_file(job.model, job.bags, [write("settings.json", settings)], work=tmp_path / "work").absolute()

    attempt("aa/1", "one").write_text("epochs")
    assert not attempt("bb/2", "other").exists()
    again = attempt("cc/3", "one")
    assert (again.parent.name, again.read_text()) == ("3", "epochs")
