import json
import re
import shutil

import pytest

from pyutils.plan.analyses import ANALYSES
from tests.fixtures.plans import first_part
from tests.fixtures.released import STORED


@pytest.fixture
def folder(tmp_path):
    for name in ("sheet.csv", "rna.csv", "a.svs", "gdc_sample_sheet.tsv"):
        (tmp_path / name).touch()
    return tmp_path


def named(plan):
    return [problem.split()[0].removesuffix(":") for problem in plan.problems]


@pytest.mark.parametrize(
    ("given", "running"),
    [
        ({}, ["tissues", "atlas"]),
        ({"expression": "rna.csv"}, ["benchmark", "tissues", "atlas", "spatial"]),
        ({"expression": "rna.csv", "concepts": "lung"}, ["benchmark", "tissues", "atlas", "gecko", "spatial"]),
        ({"expression": "rna.csv", "analyses": "benchmark"}, ["benchmark", "spatial"]),
        ({"expression": "rna.csv", "analyses": "none"}, []),
    ],
)
def test_the_analyses_are_those_that_are_asked_for_and_that_the_inputs_allow(folder, given, running):
    plan = first_part(folder, input="sheet.csv", **given)
    assert (plan.problems, [name for name, why in plan.skipped.items() if not why]) == ([], running)
    assert ("programmes" in plan.check.paths, "concepts" in plan.check.paths) == (
        "benchmark" in running,
        "gecko" in running,
    )


def test_every_contradiction_is_named_at_once(folder):
    given = {"analyses": "gecko", "targets": "age", "survival": "t:e", "gene_sets": "no.gmt", "gecko_methods": "tangle"}
    plan = first_part(folder, input="a.svs", fold_file="sheet.csv", folds=3, **given)
    expected = [
        "--analyses",
        "--targets",
        "--folds",
        "--survival",
        "--gene_sets",
        "--gecko_methods",
        "--gene_sets",
        "--input",
    ]
    assert named(plan) == expected


def test_a_table_that_was_refused_is_not_also_said_to_be_missing(folder):
    assert named(first_part(folder, input="sheet.csv", targets="age")) == ["--targets"]
    assert named(first_part(folder, input="sheet.csv", targets="age", refused=["clinical"])) == []


def test_lists_and_dependent_defaults_are_completed(folder):
    options = first_part(
        folder, input="sheet.csv", pooling="top_k, mean", magnifications="5,20", permutations=99
    ).options
    assert [options.benchmark.pooling, options.benchmark.magnifications, options.atlas.permutations] == [
        ["mean", "top_k"],
        [20, 5],
        99,
    ]


def test_a_folder_a_glob_and_a_gdc_sample_sheet_are_listed(folder):
    listings = first_part(folder, input="slides/*/x*.svs", expression="gdc_sample_sheet.tsv").listings
    assert (listings["input"].folder, listings["input"].glob) == ("slides/", "*/x*.svs")
    names = ["gdc_sample_sheet.tsv", "a.star_gene_counts.tsv", "a.star_gene_counts.tsv.parcel", "clinical.tsv"]
    assert [name for name in names if re.fullmatch(listings["expression"].names, name)] == names[:2]
    assert first_part(folder, input=".").listings["input"].glob == "**"


def test_a_finished_run_gives_its_models_and_its_recipe_and_refuses_another(folder):
    plan = first_part(folder, input="sheet.csv", apply=STORED)
    assert (plan.problems, plan.options.encoding.encoders) == ([], "dinov2_small")
    saved = plan.saved
    assert (len(saved.models), list(saved.atlases), list(saved.checkpoints)) == (2, ["dinov2_small"], ["gecko"])
    assert named(first_part(folder, input="sheet.csv", apply=STORED, tile_mpp=1.0)) == ["--tile_mpp"]
    assert "is also --outdir" in first_part(folder, input="sheet.csv", apply=STORED, outdir=STORED).problems[0]


@pytest.mark.parametrize(("analyses", "usable"), [("none", []), ("atlas", ["atlas"])])
def test_models_that_a_folders_last_run_did_not_fit_are_never_applied(folder, analyses, usable):
    record = shutil.copytree(STORED, folder / "old") / "pipeline_info" / "parameters.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"analyses": analyses}))
    plan = first_part(folder, input="sheet.csv", apply="old")
    assert [own.name for own in ANALYSES if own.has_saved(plan.saved)] == usable
    assert named(plan) == ([] if usable else ["--apply"])
