"""Publishing and --apply, with the work folder and --outdir in a bucket."""

import shutil

import numpy as np
import pandas as pd
import pytest

import histosignal as hs
from pyutils.store.places import Place
from pyutils.store.results import ResultsFolder
from pyutils.task.errors import InputError
from tests.fixtures.stores import contents, folders_in

COMMON = ("report.html", "cohort/patients.tsv", "pipeline_info/parameters.json", "atlas/e/prototypes/a b.jpg")
FIRST = dict.fromkeys((*COMMON, "benchmark/models.parquet", *(f"figures/{n}.svg" for n in range(48))), b"first")
SECOND = dict.fromkeys((*COMMON, "figures/0.svg", "atlas/f/atlas.parquet"), b"second run")
USERS = dict.fromkeys(("notes.txt", "figures/mine.svg", "features/e/a.parquet"), b"mine")


def folders(bucket, folder):
    return folders_in(folder, work=bucket.at("work"), outdir=bucket.at("results"))


def shown(bucket):
    files = bucket.contents("results")
    return {name: data for name, data in files.items() if not name.startswith(("earlier/", "pipeline_info/written/"))}


def publish(bucket, folder, *tasks):
    results = ResultsFolder(folders(bucket, folder))
    assert results.open() == []
    return results.publish(tasks)


def test_a_run_is_published_whole_and_the_next_moves_it_aside_in_few_requests(bucket, tmp_path):
    first, second = bucket.put("work/a/results", FIRST), bucket.put("work/b/results", SECOND)
    bucket.put("results", USERS)
    start = bucket.requests
    assert publish(bucket, tmp_path, first) == []
    first_run = bucket.requests - start
    assert shown(bucket) == FIRST | USERS
    assert publish(bucket, tmp_path, first) == []

    start = bucket.requests
    (said,) = publish(bucket, tmp_path, second)
    assert max(first_run, (bucket.requests - start)) < 10 * len(FIRST)
    aside = bucket.contents(said.partition("://study/")[2].removesuffix("."))
    assert (shown(bucket), aside.pop("pipeline_info/written/results.json")[:1], aside) == (SECOND | USERS, b"{", FIRST)


def test_a_users_file_under_a_results_name_stops_it(bucket, tmp_path):
    bucket.put("results", USERS)
    with pytest.raises(InputError, match=r"figures/mine\.svg"):
        publish(bucket, tmp_path, bucket.put("work/a/results", SECOND | {"figures/mine.svg": b"second run"}))
    assert shown(bucket) == USERS


@pytest.mark.parametrize("where", ["results/pipeline_info/incoming/figures/", "results/earlier/", "results/figures/"])
def test_a_copy_that_does_not_arrive_fails_the_run_loses_nothing_and_is_made_by_the_next(
    bucket, tmp_path, monkeypatch, where
):
    old = dict.fromkeys(SECOND, b"first")
    publish(bucket, tmp_path, bucket.put("work/a/results", old))
    second, copy = bucket.put("work/b/results", SECOND), Place._copy_bytes
    with monkeypatch.context() as patch:
        patch.setattr(Place, "_copy_bytes", lambda own, to: (where in to.path and "svg" in to.path) or copy(own, to))
        with pytest.raises(InputError, match=r"did not arrive whole.*figures/0\.svg"):
            publish(bucket, tmp_path, second)
    assert "report.html" not in shown(bucket) or shown(bucket) == old
    publish(bucket, tmp_path, second)
    aside = {name.partition("/")[2]: data for name, data in bucket.contents("results/earlier").items()}
    assert (shown(bucket), aside.items() >= old.items()) == (SECOND, True)


def test_a_tasks_results_that_are_not_there_fail_the_run(bucket, tmp_path):
    with pytest.raises(InputError, match=r"missing from the work folder: \w+://study/work/gone"):
        publish(bucket, tmp_path, bucket.put("work/a/results", SECOND), bucket.at("work/gone"))
    assert shown(bucket) == {}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    rng, ids = np.random.default_rng(0), [f"p{number}" for number in range(40)]
    embeddings = pd.DataFrame(rng.normal(size=(40, 20)), ids)
    clinical = pd.DataFrame({"y": embeddings[0] + rng.normal(size=40)})
    results = hs.benchmark(embeddings[:25], clinical=clinical, targets=["y"], permutations=99)
    shutil.copytree(results, folder := tmp_path_factory.mktemp("trained") / "results")
    return folder, embeddings, hs.benchmark(embeddings, apply=results).table("benchmark/applied_predictions")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_models_that_were_published_there_predict_the_same(bucket, tmp_path, trained):
    """In the pipeline it is Nextflow that fetches them."""
    folder, embeddings, expected = trained
    publish(bucket, tmp_path, Place.at(folder))
    assert shown(bucket) == {name: data for name, data in contents(folder).items() if "/written/" not in name}
    models = bucket.at("results/models")
    for name in models.files():
        (models / name).on_disk(tmp_path)
    predictions = hs.benchmark(embeddings, apply=tmp_path / models.path).table("benchmark/applied_predictions")
    pd.testing.assert_frame_equal(predictions, expected)
    assert predictions["in_training"].sum() == 25
