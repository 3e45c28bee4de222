"""QuPath's annotations name the tissue types, which are GECKO's concepts. The cohort is simulated from real tiles."""

import json

import numpy as np
import pandas as pd
import pytest

import histosignal as hs
from tests.fixtures.nextflow import nextflow
from tests.fixtures.tissues import planted_cohort, stamp_pool, write_cohort

pytestmark = [pytest.mark.pipeline, pytest.mark.slow]

INPUTS = {"input": "sheet.csv", "clinical": "clinical.csv", "label": "kind", "gecko_methods": "none"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, public_data):
    """Patients of the kind `rich` have more of the first type. Three slides have each tile outlined and classed."""
    cohort = planted_cohort(stamp_pool(public_data), "amount", 0, patients=60, tiles=64)
    write_cohort(cohort, folder := tmp_path_factory.mktemp("annotated"))
    clinical = pd.read_csv(folder / "clinical.csv")
    clinical.assign(kind=np.where(clinical["target"] > 0, "rich", "poor")).to_csv(folder / "clinical.csv", index=False)
    (folder / "annotations").mkdir()
    for slide in list(cohort.truth)[:3]:
        areas = [
            {
                "type": "Feature",
                "geometry": {
                    "type": "Polygon",
                    "coordinates": [
                        (100 * (np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) + np.divmod(at, 8)[::-1])).tolist()
                    ],
                },
                "properties": {"classification": {"names": ["poor" if kind else "rich", f"true {kind}"]}},
            }
            for at, kind in enumerate(cohort.truth[slide])
        ]
        (folder / "annotations" / f"{slide}.geojson").write_text(json.dumps(areas))
    return folder


def launch(folder, **more):
    return nextflow(folder, *(f"--{name}={value}" for name, value in (INPUTS | more).items())).succeeded()


def with_no_labels(run):
    return run.table("gecko/summary").query("method == 'mean_prior' and shots == 0").iloc[0]


@pytest.mark.ci
def test_the_pipelines_types_are_those_of_python_and_serve_as_concepts(folder):
    (folder / "concepts.csv").write_text(
        "class,concept,tissue_type\nrich,first,rich: true 0\npoor,second,poor: true 1\n"
    )
    shared = {"tissue_types": folder / "annotations", "pooled_types": "rich: true 0", "permutations": 99}
    run = launch(folder, **shared, targets="kind", concepts="concepts.csv", analyses="benchmark,tissues,gecko")
    ours = hs.benchmark(folder / "sheet.csv", clinical=folder / "clinical.csv", targets=["kind"], **shared)
    names = [name for name in ours.tables if name.startswith("tissues/")]
    assert len(names) == 6
    for name in (*names, "benchmark/scores", "benchmark/verdicts"):
        pd.testing.assert_frame_equal(ours.table(name), run.table(name), obj=name)
    assert (with_no_labels(run)["ci_low"] > 0.5, with_no_labels(run)["examples"]) == (True, 0)
    plain = run.table("gecko/summary").query("method == 'mean' and shots.isna()")["auc"].item()
    assert plain == pytest.approx(
        run.table("benchmark/scores").query("role == 'primary' and split == 'patient'")["auc"].item()
    )
    assert "the maps show only which tiles resemble the concepts" in (run.results / "report.html").read_text()


def test_the_annotations_serve_as_concepts_and_their_patients_are_set_aside(folder):
    run = launch(folder, concepts="annotations", analyses="gecko")
    assert sorted(run.table("gecko/concepts")["concept"]) == [f"true {kind}" for kind in range(4)]
    assert (with_no_labels(run)["ci_low"] > 0.5, with_no_labels(run)["examples"]) == (True, 3)
    assert run.table("gecko/predictions")["patient_id"].nunique() == 57
