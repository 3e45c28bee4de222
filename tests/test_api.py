"""`import histosignal`. That its numbers are the pipeline's is tested in `tests/pipeline/test_python.py`."""

import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import histosignal as hs
from tests.conftest import PROJECT
from tests.fixtures.released import STORED
from tests.fixtures.slides import section, write_slide


def test_importing_it_loads_no_large_library():
    code = "import sys, histosignal; print(*{'numpy', 'pandas', 'torch', 'click'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=PROJECT) == b"\n"
    assert all(getattr(hs, name) for name in dir(hs))


def test_a_slide_opens_and_a_file_without_a_scale_says_how_to_give_one(tmp_path):
    slide = hs.open_slide(write_slide(tmp_path / "s.tif", section(), codec="zlib"))
    assert (slide.mpp, slide.width, slide.thumbnail(100).size) == (0.5, 1120, (100, 100))
    np.testing.assert_array_equal(slide.region(300, 400, 50, 20), section()[400:420, 300:350])
    with pytest.raises(hs.SlideError, match=r"t\.tif: .*open_slide\(path, mpp=\.\.\.\)"):
        hs.open_slide(write_slide(tmp_path / "t.tif", section(), mpp=None))


@pytest.fixture
def cohort():
    rng, ids = np.random.default_rng(0), [f"p{at}" for at in range(80)]
    values = rng.normal(size=(80, 6))
    clinical = pd.DataFrame({"planted": values[:, 0], "kind": np.where(values[:, 1] > 0, "A", "B")}, ids)
    return anndata.AnnData(values, obs=pd.DataFrame({"site": list("xyzw") * 20}, ids)), clinical


def test_a_planted_target_is_beyond_unrelated_controls_and_not_beyond_itself(cohort, tmp_path):
    data, clinical = cohort
    controls = pd.DataFrame(
        data.X[:, [1, 4, 5]], clinical.index, ["composition_tumour", "cells_count", "composition_fat"]
    )
    options = {"clinical": clinical, "targets": ["planted", "kind"], "controls": controls, "permutations": 199}
    results = hs.benchmark(data, **options, outdir=tmp_path / "out")
    assert (results.verdicts["verdict"] == "beyond_controls").to_dict() == {"planted": True, "kind": False}
    hs.load_results(tmp_path / "out").embeddings().write_h5ad(tmp_path / "saved.h5ad")
    back = anndata.read_h5ad(tmp_path / "saved.h5ad")[data.obs_names]
    np.testing.assert_allclose(back.X, data.X, rtol=1e-6)
    assert (list(back.obs["site"]), "benchmark/scores" in results.tables) == (list(data.obs["site"]), True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.mask(frame > 2.2), "missing or infinite values"),
        (lambda frame: frame.add_suffix("th").assign(note="x"), "column 'note': 'x' is not a finite number"),
        (lambda frame: frame.reset_index(drop=True), "no column says whose each row is"),
        (lambda frame: pd.concat([frame, frame[:1].rename(index={"p0": "other"})]), "have the same features"),
    ],
)
def test_embeddings_that_cannot_be_right_are_refused(cohort, change, message):
    with pytest.raises(hs.InputError, match=message):
        hs.benchmark(change(cohort[0].to_df()), clinical=cohort[1], targets=["planted"])


def test_libraries_add_no_threads_to_an_analysis_and_have_theirs_again_afterwards(cohort, monkeypatch):
    def threads():
        return {library["num_threads"] for library in threadpool_info()}

    during = []
    monkeypatch.setattr("histosignal.study.ANALYSIS_STEPS", [lambda run: during.append(threads())])
    with threadpool_limits(2):
        before = threads()
        hs.benchmark(cohort[0], clinical=cohort[1], targets=["planted"])
        assert (during, threads()) == ([{1}], before)


def test_what_a_folder_lacks_is_named_beside_what_it_has(tmp_path):
    with pytest.raises(hs.InputError, match="Give the --outdir of a finished run"):
        hs.load_results(tmp_path)
    with pytest.raises(hs.InputError, match=r"no table 'scores'.*benchmark/models"):
        hs.Results(STORED).table("scores")


def test_a_folder_of_features_gives_figures_in_any_format_a_report_and_a_model_to_apply(cohort, tmp_path):
    data, clinical = cohort
    (folder := tmp_path / "uni").mkdir()
    for patient, row in data.to_df().iterrows():
        np.save(folder / f"{patient}.npy", [row + 1, row - 1])
    (folder / "p0.npy").write_text("cut off")
    with pytest.warns(UserWarning) as warned:
        results = hs.benchmark(folder, clinical=clinical, targets=["planted"], sites=data.obs["site"], permutations=99)
    assert any("Slide p0 is left out" in str(own.message) for own in warned)
    assert (results.encoders, results.table("cohort/patients")["site"].nunique()) == (["uni"], 4)
    for suffix, start in {"pdf": b"%PDF", "PNG": b"\x89PNG", "jpg": b"\xff\xd8", "svg": b"<?xml"}.items():
        results.plot("ranking").save(path := tmp_path / f"figure.{suffix}")
        assert path.read_bytes().startswith(start)
    with pytest.raises(hs.InputError, match=r"End the name in \.svg, \.pdf"):
        results.plot("ranking").save(tmp_path / "figure.eps")
    assert "planted" in results.report.html

    applied = hs.benchmark(data.to_df()[1:].rename(index="new{}".format), apply=results, imported_as="uni")
    predicted, fitted = applied.table("benchmark/applied_predictions"), results.table("benchmark/fitted")
    np.testing.assert_allclose(predicted["predicted"], fitted["predicted"], atol=1e-5)


def test_rows_from_another_encoder_are_refused_as_in_the_pipeline(cohort):
    rng, (_, clinical) = np.random.default_rng(0), cohort
    values = rng.normal(size=(80, 64)) / 3 + rng.normal(size=64)
    values[:20] = rng.normal(size=(20, 64)) / 3 + rng.normal(size=64)
    with pytest.raises(hs.InputError, match="allow_mixed_features"):
        hs.benchmark(pd.DataFrame(values, clinical.index), clinical=clinical, targets=["planted"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_gene_shar": 0.1}, "Did you mean min_gene_share"),
        ({"folds": 1}, "from 2 to 20"),
        ({"abmil": True}, "only the pipeline"),
    ],
)
def test_a_parameter_that_cannot_be_used_leaves_nothing_in_outdir(cohort, tmp_path, options, message):
    with pytest.raises(hs.InputError, match=message):
        hs.benchmark(cohort[0], clinical=cohort[1], targets=["planted"], outdir=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
