from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest

from pyutils.encoders import versions
from pyutils.encoders.catalogue import CATALOGUE
from pyutils.plan.forecast import Counts, forecast
from pyutils.plan.keys import wanted
from tests.fixtures.plans import planned, write_sheet

UNI = replace(CATALOGUE["uni"], weights_sha256="abc")


@pytest.fixture
def plan(tmp_path):
    write_sheet(tmp_path, 30)
    columns = {"patient_id": [f"p{at}" for at in range(30)], "age": np.arange(30), "kind": ["LUAD", "LUSC"] * 15}
    pd.DataFrame(columns).to_csv(tmp_path / "clinical.csv", index=False)
    return lambda **given: planned(tmp_path, input="sheet.csv", clinical="clinical.csv", targets="age", **given)


def key(record, apply_icc=False):
    return wanted([record], apply_icc=apply_icc, max_dropped=0).keys["uni"]


@pytest.mark.parametrize(
    "change",
    [
        {"weights_sha256": "x"},
        {"precision": "float16"},
        {"resampling": "lanczos"},
        {"sample_error": 0.1},
        {"mean": (0, 0, 0)},
        {"pooling": "cls"},
        {"arguments": {}},
    ],
)
def test_what_decides_the_numbers_is_in_the_key(change):
    assert key(replace(UNI, **change)) != key(UNI) != key(UNI, apply_icc=True)


def test_descriptions_and_another_loaders_version_are_not_in_the_key_and_its_own_versions_are(monkeypatch):
    before = key(UNI)
    monkeypatch.setitem(versions.LOADER_VERSIONS, "conch", 99)
    assert key(replace(UNI, licence="x", paper="x", revision="x", source=None, half="bfloat16")) == before
    monkeypatch.setitem(versions.LOADER_VERSIONS, "timm", 99)
    after = key(UNI)
    monkeypatch.setattr(versions, "PIXEL_VERSION", 99)
    assert len({before, after, key(UNI)}) == 3


def test_encoders_share_a_geometry_and_only_the_smallest_required_one_is_measured(plan):
    geometries = plan(encoders="uni,phikon,conch", magnifications="40").jobs.geometries
    assert {name: (list(own.wanted.keys), own.required, own.measured) for name, own in geometries.items()} == {
        "224 px at 0.5 mpp": (["phikon", "uni"], True, True),
        "448 px at 0.5 mpp": (["conch"], True, False),
        "224 px at 0.25 mpp": (["phikon@40x", "uni@40x"], False, False),
        "448 px at 0.25 mpp": (["conch@40x"], False, False),
    }


def test_every_way_of_scoring_is_one_contest(plan):
    jobs = plan(encoders="uni", magnifications="20,10", pooling="top_k", projections=True).jobs.analyses["benchmark"]
    assert [(own.kind, own.name, [(part.encoder, part.pooling) for part in own.parts]) for own in jobs.contests] == [
        ("model", "the verdict's model", [("uni", "mean")]),
        ("controls", "controls", []),
        *((kind, "uni", [("uni", "mean")]) for kind in ("encoder", "random32", "pca32")),
        ("plain", "uni", [("uni", "top_k")]),
        ("plain", "uni@20x+10x", [("uni", "mean"), ("uni@10x", "mean")]),
        ("plain", "uni@10x", [("uni@10x", "mean")]),
    ]
    assert ([own.kind for own in jobs.further], jobs.needs_types) == (["mix"], False)


def test_a_new_seed_changes_neither_the_tiling_nor_the_reduction_unless_they_sample(plan):
    def seeded(seed, **given):
        jobs = plan(seed=seed, **given).jobs
        return jobs.geometries, jobs.representations

    assert seeded(0) == seeded(1)
    assert seeded(0, max_tiles=9)[0] != seeded(1, max_tiles=9)[0]
    assert seeded(0, tile_budgets="9")[1] != seeded(1, tile_budgets="9")[1]


def test_gecko_runs_the_deep_encoder_on_the_concept_encoders_tiles_and_shares_out_the_bags_disk(plan):
    whole = plan(encoders="conch,uni", concepts="lung", gecko_encoder="uni", gecko_methods="panther", bags_gb=3.0)
    jobs = whole.jobs.analyses["gecko"]
    assert (jobs.concept_encoder, jobs.deep_encoder, jobs.others) == ("conch", "uni@224um", ["conch", "uni"])
    assert (whole.jobs.records["uni@224um"].tile_mpp, whole.jobs.records["uni@224um"].variant_of) == (1, "uni")
    assert jobs.splitting.methods == {
        "all": ["untrained"],
        "evaluation": [],
        "benchmark": [],
    }
    assert jobs.bags["batch 1"].slide_bytes == 1e8


def test_the_forecast_counts_tiles_and_their_bytes(plan):
    whole = plan(encoders="uni")
    text = forecast(whole, Counts({"224 px at 0.5 mpp": [10_000] * 28}, {}))
    assert "uni: 28 of 30 slides usable, 280,000 tiles, 1.1 GB of features\n" in text
    assert "Analyses: benchmark, tissues, atlas" in text


def test_a_run_of_days_on_a_cpu_says_so_first_with_the_options_that_shorten_it(plan):
    whole, counts = plan(encoders="uni"), Counts({"224 px at 0.5 mpp": [10_000] * 28}, {})
    first = forecast(whole, counts).splitlines()[2]
    # 280,000 seconds
    assert first.startswith("  This run is very long without a GPU. Encoding takes about 3.2 days on 2 cores.")
    assert all(option in first for option in ("-profile gpu", "--stable_mean", "--encoders h0_mini"))
    sampled = plan(encoders="uni", stable_mean=True)
    assert "\n  Encoding takes about 7.8 hours on 2 cores.\n" in forecast(sampled, counts)


def test_a_saved_models_recipe_settles_what_is_auto_and_refuses_what_differs_before_any_work(plan):
    jobs = plan(encoders="uni").jobs
    (geometry,) = jobs.geometries.values()
    saved = {
        "uni": asdict(geometry.tiling)
        | geometry.wanted.recipes["uni"]
        | {"resampling": "area", "precision": "bfloat16"}
    }
    jobs = plan(encoders="uni", saved=saved).jobs
    assert (jobs.problems, jobs.records["uni"].resampling, jobs.records["uni"].precision) == (
        [],
        "area",
        "bfloat16",
    )
    (problem,) = plan(encoders="uni", saved=saved, resampling="lanczos").jobs.problems
    assert "resampling is area, and this run's would be lanczos" in problem
