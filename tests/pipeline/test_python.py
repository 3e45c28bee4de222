"""One simulated table of embeddings, with every kind of target, through the pipeline and through the Python API."""

import re

import numpy as np
import pandas as pd
import pytest

import histosignal as hs
from tests.fixtures.nextflow import nextflow, put_back
from tests.fixtures.released import lost_outputs

pytestmark = [pytest.mark.pipeline, pytest.mark.slow, pytest.mark.ci]

TARGETS = ["size", "receptor", "subtype", "months:died"]
SETTINGS = {"permutations": 299, "bootstraps": 50, "min_gene_share": 0.3}
FILES = {"expression": "rna.csv", "clinical": "clinical.csv", "programmes": "sets.gmt", "mutations": "calls.maf"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("table"), np.random.default_rng(0)
    ids, seen = pd.Index([f"P{at:03d}" for at in range(90)], name="patient_id"), rng.normal(size=(90, 12))
    noisy = seen + rng.normal(0, 0.5, seen.shape)
    embeddings = pd.DataFrame(seen, ids).add_prefix("f").assign(site=np.array(list("ABCDE"))[np.arange(90) % 5])
    embeddings.to_csv(folder / "embeddings.csv")
    pd.DataFrame(8 + noisy, ids).add_prefix("G").to_csv(folder / "rna.csv")
    (folder / "sets.gmt").write_text("panel\t\tG0\tG1\tX1\tX2\tX3\n")
    clinical = {
        "size": noisy[:, 2],
        "later": noisy[:, 9],
        "grade": rng.integers(1, 4, 90),
        "receptor": np.where(noisy[:, 3] > 0, "positive", "negative"),
    }
    clinical |= {"subtype": np.array(list("xyz"))[noisy[:, 4:7].argmax(axis=1)], "died": rng.binomial(1, 0.7, 90)}
    pd.DataFrame(clinical | {"months": rng.exponential(np.exp(noisy[:, 7]))}, ids).to_csv(folder / "clinical.csv")
    calls = {"Hugo_Symbol": np.where(noisy[:, 8] > 0, "TP53", "TTN"), "Tumor_Sample_Barcode": ids}
    pd.DataFrame(calls).assign(Variant_Classification="Missense_Mutation").to_csv(
        folder / "calls.maf", sep="\t", index=False
    )
    controls = {"composition_tumour": noisy[:, 0], "composition_fat": noisy[:, 10], "cells_count": noisy[:, 11]}
    pd.DataFrame(controls, ids).to_csv(folder / "controls.csv")
    # These have no RNA and only the later target, which therefore widens the cohort.
    for name in ("embeddings.csv", "controls.csv", "clinical.csv"):
        table = pd.read_csv(folder / name, index_col=0)
        further = table[:6].rename(index=lambda patient: f"{patient}b")
        numbers = further.select_dtypes("number").columns
        further[numbers] = rng.normal(size=(6, len(numbers)))
        pd.concat([table, further[["later"]] if "later" in further else further]).to_csv(folder / name)
    return folder


def launch(folder, targets, *more):
    given = FILES | SETTINGS | {"input": "embeddings.csv", "covariates": "controls.csv", "genes": "all"}
    given |= {"targets": ",".join(targets), "mutated_genes": "TP53", "survival": "months:died"}
    return nextflow(
        folder, *(word for name, value in given.items() for word in (f"--{name}", str(value))), *more
    ).succeeded()


@pytest.fixture(scope="module")
def run(folder):
    return launch(folder, TARGETS)


def frames(folder):
    table = pd.read_csv(folder / "embeddings.csv", index_col=0)
    given = {"sites": table.pop("site"), "controls": folder / "controls.csv"}
    return table, given | {name: folder / file for name, file in FILES.items()}


def test_every_table_of_the_benchmark_and_the_atlas_is_the_same(run, folder):
    (table, given), theirs = frames(folder), hs.load_results(run.results)
    ours = hs.benchmark(table, **given, **SETTINGS, targets=TARGETS, mutated_genes=["TP53"], genes=["all"])
    assert len(ours.verdicts) == 6
    assert set(ours.table("benchmark/scores")["kind"].dropna()) >= {"classes", "survival"}
    del given["programmes"], given["mutations"]
    atlas = hs.atlas(table, **given, survival=["months:died"], permutations=299, bootstraps=50)
    for name in (name for name in theirs.tables if name.startswith(("benchmark", "atlas", "cohort"))):
        pd.testing.assert_frame_equal(
            (atlas if name.startswith("atlas") else ours).table(name), theirs.table(name), obj=name
        )
    assert sorted({*ours.plots, *atlas.plots}) == theirs.plots
    assert lost_outputs(run.results, only=("cohort/pathways",)) == []


def test_another_tools_predictions_are_audited_alike_with_no_features(run, folder, tmp_path):
    rows = run.table("benchmark/predictions").query(
        "features == 'embeddings' and split == 'patient' and target == 'size'"
    )
    for fold, own in rows.rename(columns={"observed": "size", "predicted": "score"}).groupby("fold"):
        (split := tmp_path / "folds" / f"split-{fold}").mkdir(parents=True)
        own[["patient_id", "size", "score"]].to_csv(split / "p.csv", index=False)
    given = ["--predictions", "folds", "--predicted_by", "size=score", "--covariates", folder / "controls.csv"]
    audited = nextflow(tmp_path, *given, "--permutations", "99").succeeded()
    assert "Already known: nothing" in audited.log
    ours = hs.benchmark(
        predictions=tmp_path / "folds", predicted_by=["size=score"], controls=folder / "controls.csv", permutations=99
    )
    pd.testing.assert_frame_equal(audited.table("benchmark/verdicts"), ours.table("benchmark/verdicts"))
    assert ours.verdicts["verdict"].to_dict() == {"size": "beyond_controls"}


def test_a_new_target_is_scored_alone_to_the_same_numbers_and_leaves_the_atlas_cached(run, folder):
    with put_back(folder):
        again = launch(folder, [*TARGETS, "later"], "-resume")
        assert re.findall(r"\((\d+) targets scored, (\d+) as before\)", again.log) == [("1", "6")] * 3
        assert again.table("cohort/patients")["included"].sum() == 96
        assert not {"BUILD_ATLAS", "POOL"} & set(again.executed)
        table, given = frames(folder)
        fresh = hs.benchmark(table, **given, **SETTINGS, targets=[*TARGETS, "later"], mutated_genes=["TP53"])
        for name in ("scores", "adjusted", "comparisons", "verdicts", "predictions", "nulls"):
            pd.testing.assert_frame_equal(again.table(f"benchmark/{name}"), fresh.table(f"benchmark/{name}"), obj=name)
