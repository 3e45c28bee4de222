"""What the atlas discovers when genes follow only the hospital or sequencing depth. The cohorts are simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pyutils.atlas.analysis import analyse, project
from pyutils.atlas.confounders import site_adjusted
from pyutils.atlas.inputs import AtlasInputs
from pyutils.atlas.model import build_atlas
from tests.fixtures.atlases import QUICK, simulated_study
from tests.fixtures.thinning import draws_with_genes

GENES = [f"G{number:03d}" for number in range(120)]
MORPHOLOGY, HOSPITAL, DEPTH = GENES[:20], GENES[20:40], GENES[40:60]


@pytest.fixture(scope="module")
def tables():
    pathways = {"morphology": MORPHOLOGY[:3] + MORPHOLOGY[4:7], "hospital": HOSPITAL, "depth": DEPTH}
    study, gradient = simulated_study(inputs=AtlasInputs(pathways=pathways))
    depth = gradient + np.random.default_rng(1).normal(0, 0.75, 200)
    study.expression[DEPTH] += 2 * np.tanh(depth.to_numpy())[:, None]
    study = replace(study, controls={"depth": depth.to_frame("depth_log_reads")})
    # The charts are left to follow the hospital, which is the harder case for the tests.
    return analyse(study, replace(QUICK, drivers="G000,G025,G045", site_adjusted=False))[1]


def test_only_morphology_is_discovered_and_it_leads_the_ranking(tables):
    summary = tables.gene_summary
    union = summary.query("test == 'union'").set_index("gene")
    assert (union.loc[MORPHOLOGY + DEPTH, "q_site"] < 0.05).all()
    assert (union.loc[HOSPITAL, "q"] < 0.05).all()
    assert set(union.index[:20]) == set(MORPHOLOGY)
    assert union.loc[MORPHOLOGY, "discovered"].all()
    # What a false discovery rate of 5% allows beside twenty true genes, with room for chance.
    assert union["discovered"].drop(MORPHOLOGY).sum() <= 3
    (counts,) = (row for row in tables.discovery if row.test == "union")
    assert counts.discovered == summary.query("discovered")["gene"].nunique()
    assert counts.discovered_shuffled <= 1 < 20 <= counts.genes_shuffled_within


def test_drivers_and_pathways_follow_suit(tables):
    assert [row.discovered for row in tables.drivers] == [True, False, False]
    along = tables.pathways.query("test == 'pc1'").set_index("pathway")
    assert along.loc["morphology", "q_adjusted"] < 1e-6
    assert along.loc["depth", "q_site"] < 1e-6 < 0.01 < along.loc["depth", "q_adjusted"]


def test_thinning_counts_by_a_depth_that_the_slides_show_discovers_nothing():
    (study, gradient), rng = simulated_study(patients=120), np.random.default_rng(2)
    reads = np.exp(9 + gradient.to_numpy() + rng.normal(0, 0.6, 120))
    atlas, sites = build_atlas(study.embeddings, QUICK), pd.factorize(study.sites)[0]
    pooled = rng.lognormal(6, 2, 1000).astype(int)
    plain, adjusted = draws_with_genes(atlas, atlas.place(study.embeddings), pooled, reads, sites, draws=20, genes=500)
    assert (plain, adjusted <= 1) == (20, True)


def commonest_site_share(tables):
    counts = pd.crosstab(tables.patients["chart"], tables.patients["site"])
    return counts.max(axis=1).sum() / counts.sum().sum()


def test_a_site_adjusted_atlas_mixes_hospitals_keeps_morphology_and_takes_in_new_ones():
    (study, _), settings, plain = simulated_study(), QUICK, replace(QUICK, site_adjusted=False)
    atlas, adjusted = analyse(study, settings)
    assert commonest_site_share(adjusted) < 0.45 < commonest_site_share(analyse(study, plain)[1])
    reversed_rows = analyse(replace(study, embeddings=study.embeddings[::-1]), settings)[1]
    pd.testing.assert_frame_equal(reversed_rows.patients, adjusted.patients, check_exact=True)
    assert set(MORPHOLOGY) <= set(adjusted.gene_summary.query("discovered")["gene"])
    again = project(atlas, adjusted.gene_summary, study, settings).patients
    pd.testing.assert_frame_equal(again, adjusted.patients)
    other, gradient = simulated_study(seed=1, first_id=1000)
    placed = project(atlas, adjusted.gene_summary, replace(other, embeddings=other.embeddings + 5), settings).patients
    assert abs(np.corrcoef(placed["pc1"], gradient)[0, 1]) > 0.95
    assert placed["unusual"].mean() < 0.1


def test_small_hospitals_keep_their_patients_own_differences():
    rng = np.random.default_rng(0)
    own, sites = rng.normal(size=(200, 30)), pd.Series(np.arange(200) // 2)
    shifts = np.outer(rng.normal(0, 10, 100), np.eye(30)[0])[sites]
    left = site_adjusted(pd.DataFrame(own + shifts), sites).to_numpy()
    assert left[:, 0].std() < 1.1
    # Plain centring would take half of the variance of every other direction.
    assert left[:, 1:].var(axis=0).mean() > 0.7
