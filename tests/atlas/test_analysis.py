from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom, mannwhitneyu, norm, spearmanr
from statsmodels.stats.multitest import multipletests

from pyutils.atlas.analysis import analyse, project
from pyutils.atlas.inputs import AtlasInputs
from pyutils.atlas.tables import AtlasTables
from tests.fixtures.atlases import QUICK, simulated_study

GENES = [f"G{number:03d}" for number in range(120)]
GRADIENT, HOSPITAL = GENES[:20], GENES[20:40]
# The charts are left to follow the hospital, so that its genes and signatures are there to be lost.
SETTINGS = replace(QUICK, drivers="G000, g001,G002,absent", ordering="pc1", neighbours=5, site_adjusted=False)


def written(tables, folder):
    tables.write(folder, {}, tsv=False)
    return {name: kind.frame(folder / f"{name}.parquet") for name, kind in AtlasTables.kinds().items()}


def notes(tables):
    return {row.what: row.reason for row in tables.notes}


@pytest.fixture(scope="module")
def study():
    study, gradient = simulated_study()
    rng = np.random.default_rng(1)
    signatures = study.expression[GENES[:1] + HOSPITAL + GENES[40:45]].assign(rare=np.arange(200) < 2)
    death = rng.exponential(np.exp(gradient))
    inputs = AtlasInputs(
        traits={"signatures": signatures.astype(float)},
        follow_up=pd.DataFrame({"patient_id": study.included, "endpoint": "OS", "time": death, "event": True}),
        endpoints=["OS"],
        external=simulated_study(seed=5, patients=80, first_id=1000)[0].expression,
        pathways={"rising": [g for g in GRADIENT if int(g[1:]) % 4 < 3], "unrelated": GENES[60:80], "tiny": GENES[:2]},
    )
    return replace(study, inputs=inputs)


@pytest.fixture(scope="module")
def analysed(study, tmp_path_factory):
    atlas, tables = analyse(study, SETTINGS)
    return atlas, written(tables, tmp_path_factory.mktemp("atlas"))


@pytest.fixture
def tables(analysed):
    return analysed[1]


def test_every_row_of_genes_can_be_had_from_scipy_and_the_patients_table(study, tables):
    patients, genes = tables["patients"].set_index("patient_id"), tables["genes"]
    values, chart = study.expression["G003"], patients["chart"]
    paths = tables["paths"].set_index("path")["charts"]
    hot = chart.isin(tables["charts"].query("hotspot")["chart"])
    for row in genes.query("gene == 'G003' and test != 'union'").itertuples():
        if row.test == "transition":
            first, second = row.contrast.split("-")
            expected = mannwhitneyu(values[chart == second], values[chart == first])
        elif row.test == "monotonic":
            step = chart.map({name: at for at, name in enumerate(paths[row.contrast])}).dropna()
            rho = spearmanr(values[step.index], step).statistic
            expected = rho, 2 * norm.sf(abs(rho) * np.sqrt(len(step) - 1))
        elif row.test in ("pc1", "ordering"):
            expected = spearmanr(values, patients[row.test])
        else:
            inside = hot if row.test == "hotspot" else chart == row.contrast
            expected = mannwhitneyu(values[inside], values[~inside])
        assert (row.statistic, row.p) == pytest.approx(tuple(expected), rel=1e-6)
    assert genes["test"].nunique() == 7
    for _, own in genes.groupby("test"):
        np.testing.assert_allclose(own["q_bh"], multipletests(own["p"], method="fdr_bh")[1])
    assert not genes[["statistic", "p", "q", "q_site"]].isna().any(axis=None)


def test_genes_that_follow_only_the_hospital_are_found_before_adjustment_and_not_after(tables):
    union = tables["gene_summary"].query("test == 'union'").set_index("gene")
    assert (union.loc[GRADIENT + HOSPITAL, "q"] < 0.05).all()
    assert (union.loc[GRADIENT, "q_site"] < 0.05).all()
    assert (union.loc[HOSPITAL, "q_site"] >= 0.05).all()
    counts = tables["discovery"].set_index("test")
    assert counts.loc["union", "genes_shuffled"] == 0
    assert counts.loc["chart", "agreement"] > 0.9


def test_trends_are_the_planted_genes_mean_z_scores_by_chart(study, tables):
    trends, chart = tables["trends"], tables["patients"].set_index("patient_id")["chart"]
    assert len(trends)
    assert set(trends["gene"]) <= set(GRADIENT)
    scores = (study.expression - study.expression.mean()) / study.expression.std(ddof=0)
    cells = pd.MultiIndex.from_frame(trends[["chart", "gene"]])
    np.testing.assert_allclose(trends["mean"], scores.groupby(chart).mean().stack()[cells], atol=1e-5)
    np.testing.assert_allclose(trends["error"], scores.groupby(chart).sem().stack()[cells], atol=1e-5)


def test_each_genes_strongest_contrast_has_an_interval_around_its_effect(tables):
    summary = tables["gene_summary"].query("test != 'union'")
    assert len(summary) == 6 * 120
    assert summary["effect"].between(summary["ci_low"] - 1e-6, summary["ci_high"] + 1e-6).mean() > 0.99
    lowest = tables["genes"].groupby(["test", "gene"])["p"].min()
    np.testing.assert_array_equal(summary["p"], lowest[pd.MultiIndex.from_frame(summary[["test", "gene"]])])


def test_signatures_of_the_hospital_are_lost_and_that_of_the_gradient_is_kept(tables):
    rows = tables["associations"].query("family == 'signatures'")
    assert rows.query("feature == 'G000' and axis == 'pc1'")["change"].item() == "kept"
    hospital = rows[rows["feature"].isin(HOSPITAL)]["change"].value_counts()
    assert hospital["lost"] >= 30 > 2 >= hospital.get("kept", 0)
    assert rows[rows["p"].isna()]["reason"].str.contains("5 of whom differ").tolist() == [True] * 4
    assert (
        tables["confounding"].set_index("family").loc["all", "lost"]
        == (tables["associations"]["change"] == "lost").sum()
    )
    tested = rows.dropna(subset="p")
    np.testing.assert_allclose(tested["p_random"], tested["p"], atol=0.15)


def test_the_planted_pathway_is_found_three_ways_against_the_tested_genes(tables):
    trends = tables["pathways"].query("test == 'monotonic'").groupby("pathway")["q"].min()
    assert trends["rising"] < 1e-6 < 0.05 < trends["unrelated"]
    enrichment = tables["enrichment"].set_index("pathway")
    gsea = enrichment.query("method == 'gsea' and contrast == 'pc1'")
    assert gsea.loc["rising", "q"] < 0.05 < gsea.loc["unrelated", "q"]
    best = enrichment.query("method == 'over_representation'").sort_values("p").iloc[0]
    own = tables["genes"].query("contrast == @best.contrast and q < 0.05")
    drawn = ((own["effect"] > 0) == (best["direction"] == "up")).sum()
    assert (best.name, best["p"]) == ("rising", pytest.approx(hypergeom.sf(best["hits"] - 1, 120, 15, drawn)))
    assert "tiny" in tables["exclusions"]["id"].tolist()


def test_drivers_rank_high_and_their_recovery_comes_with_that_of_random_panels(tables):
    assert tables["drivers"]["reason"].notna().tolist() == [False, False, False, True]
    ranks, union = tables["driver_ranks"].set_index("ranking"), tables["genes"].query("test == 'union'")
    panels = np.random.default_rng(0).permuted(np.tile(union["q_adjusted"] < 0.05, (20_000, 1)), axis=1)[:, :3]
    assert ranks.loc["union", "random_panels"] == pytest.approx(panels.all(axis=1).mean(), abs=0.005)
    assert ranks.loc["pc1", "auc"] > 0.85
    assert ranks.loc["pc1", "median_percentile"] < 1 / 6


def test_real_discoveries_replicate_above_chance_in_held_out_and_external_patients(tables):
    rows = tables["replication"]
    held_out = rows[rows["cohort"].str.startswith("held out")]
    assert (len(held_out), set(held_out["n"])) == (12, {60})
    assert (held_out["value"] > held_out["chance"]).all()
    assert held_out.query("measure == 'replicated'")["value"].min() > 0.7
    assert held_out.query("measure == 'replicated'")["chance"].max() < 0.06
    external = rows.query("cohort == 'external expression'").iloc[0]
    assert (external["value"] > 0.8, external["chance"]) == (True, pytest.approx(0.5, abs=0.12))
    assert tables["survival"].query("model == 'pc1'")["p"].item() < 1e-6


def test_a_new_cohort_in_the_saved_atlas_replicates_unless_its_expression_is_anothers(study, analysed, tmp_path):
    atlas, tables = analysed
    new = simulated_study(seed=7, patients=100, first_id=190)[0]
    found = written(project(atlas, tables["gene_summary"], new, SETTINGS), tmp_path)
    assert found["patients"]["in_atlas"].sum() == 10
    replicated = found["replication"].query("measure == 'replicated'")
    assert (set(replicated["n"]), (replicated["value"] > 0.6).all()) == ({90}, True)
    mixed = replace(new, expression=new.expression.set_axis(new.included[::-1]))
    found = written(project(atlas, tables["gene_summary"], mixed, SETTINGS), tmp_path)
    assert (found["replication"].query("measure == 'replicated'")["value"] < 0.25).all()


def test_reordering_patients_and_genes_changes_no_result(study, tables, tmp_path):
    def mixed(table):
        return table.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)

    inputs = study.inputs
    inputs = replace(
        inputs,
        traits={"signatures": mixed(inputs.traits["signatures"])},
        follow_up=inputs.follow_up[::-1],
        external=mixed(inputs.external),
        pathways={name: genes[::-1] for name, genes in reversed(inputs.pathways.items())},
    )
    other = replace(
        study,
        embeddings=study.embeddings[::-1],
        included=study.included[::-1],
        expression=mixed(study.expression),
        sites=study.sites[::-1],
        inputs=inputs,
    )
    for name, table in written(analyse(other, replace(SETTINGS, threads=2))[1], tmp_path).items():
        pd.testing.assert_frame_equal(table, tables[name], check_exact=True, obj=name)


def test_absent_inputs_and_too_few_patients_are_skipped_with_their_reasons(study):
    bare = replace(study, expression=None, sites=study.sites[:0], inputs=AtlasInputs())
    atlas, tables = analyse(bare, QUICK)
    assert atlas is not None
    assert "no --expression" in notes(tables)["gene discovery"]
    assert {"associations", "survival"} <= set(notes(tables))
    assert (
        "30 patients have expression"
        in notes(analyse(replace(bare, expression=study.expression[:30]), QUICK)[1])["gene discovery"]
    )
    atlas, tables = analyse(replace(bare, included=study.included[:20]), QUICK)
    assert (atlas, list(notes(tables))) == (None, ["the atlas"])


def test_a_disconnected_graph_and_unusable_genes_are_marked(study, tmp_path):
    apart = study.embeddings.add(np.where(np.arange(200) < 100, 40, -40), axis=0)
    expression = study.expression.assign(constant=0.1, sparse=np.where(np.arange(200) < 100, np.nan, np.arange(200)))
    expression.iloc[0, 0] = np.nan
    broken = replace(study, embeddings=apart, expression=expression, inputs=AtlasInputs())
    found = analyse(broken, replace(SETTINGS, neighbours=1))[1]
    assert "pieces, which no path joins" in notes(found)["the graph"]
    assert "the monotonic test" in notes(found)
    tables = written(found, tmp_path)
    assert set(tables["paths"]["reason"]) == {"no edges join its two ends"}
    assert tables["exclusions"][["kind", "id"]].to_numpy().tolist() == [
        ["gene", "constant"],
        ["gene", "sparse"],
        ["values", "G000"],
    ]
    assert tables["genes"]["q"].notna().all()
    assert np.isfinite(tables["patients"].select_dtypes(float)).all(axis=None)
    assert np.isfinite(tables["charts"][["curvature", "gaussian_95"]]).all(axis=None)
