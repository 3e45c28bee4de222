"""False and true discoveries on TCGA-BRCA's own atlas, with its expression shuffled across patients."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from pyutils.atlas.confounders import Confounders, site_adjusted, site_strata
from pyutils.atlas.contrasts import TESTS, atlas_contrasts
from pyutils.atlas.discovery import discover, genes_discovered, genes_found
from pyutils.atlas.model import build_atlas
from pyutils.atlas.settings import Settings
from pyutils.cohort.genes import variable_genes
from pyutils.readers.tcga_sites import real_site
from pyutils.stats.permutation import shuffles
from pyutils.stats.rank_tests import centred_ranks
from tests.fixtures.atlases import tcga_brca

LONG = pytest.mark.simulation


@pytest.fixture(scope="module")
def cohort(public_data):
    """Its charts may follow the hospital, and its sites are TCGA's codes."""
    embeddings, expression = tcga_brca(public_data)
    return atlas_of(embeddings, expression, adjusted=False, site_of=lambda patient, code: code)


def atlas_of(embeddings, expression, *, adjusted=True, site_of=real_site):
    sites = pd.Series([site_of(patient, patient[5:7]) for patient in embeddings.index], embeddings.index)
    embeddings = site_adjusted(embeddings, sites) if adjusted else embeddings
    atlas = build_atlas(embeddings, Settings())
    values = variable_genes(expression, atlas.patients, limit=5000, scope="")[0].to_numpy()
    return values, atlas_contrasts(atlas, atlas.place(embeddings)), site_strata(sites)


@pytest.mark.slow
def test_with_uni_the_site_adjusted_atlas_finds_more_genes_within_hospitals(public_data):
    slides = pd.read_csv(public_data / "tcga_brca/uni_slide_means.csv.gz", index_col=0)
    expression = pd.read_csv(public_data / "tcga_brca/rna_log2_6000genes.csv.gz", index_col=0)
    both, counts = slides.groupby(slides.index.str[:12]).mean().align(expression, "inner", axis=0), []
    for adjusted in (False, True):
        values, contrasts, strata = atlas_of(*(own.sort_index() for own in both), adjusted=adjusted)
        counts.append(genes_found(discover(values, contrasts, Confounders(strata)).q, contrasts)["union"].sum())
    print(f"\nUNI: {counts[0]} genes, and {counts[1]} with the site-adjusted atlas")
    assert counts[1] > 2 * counts[0]


@pytest.mark.parametrize("genes", [20, pytest.param(5000, marks=LONG)])
def test_shuffled_expression_gives_a_gene_in_at_most_18_of_200_runs(cohort, genes):
    values, contrasts, _ = cohort
    values, rng, runs = values[:: len(values) // genes], np.random.default_rng(0), Counter()
    for _ in range(200):
        q = discover(values.take(rng.permutation(values.shape[1]), axis=1), contrasts).q
        runs.update({test: int(found.any()) for test, found in genes_found(q, contrasts).items()})
    print(dict(runs))
    assert set(runs) == {*TESTS, "union"}
    assert max(runs.values()) <= 18


@LONG
def test_so_do_the_tests_within_sites_when_each_site_keeps_its_own_expression(cohort):
    values, contrasts, strata = cohort
    rng, runs = np.random.default_rng(1), Counter()
    for _ in range(200):
        order = np.empty(len(strata), int)
        order[np.argsort(strata, kind="stable")] = np.argsort(strata + rng.random(len(strata)))
        q = discover(values[::5].take(order, axis=1), contrasts, Confounders(strata)).q
        runs.update({test: int(found.any()) for test, found in genes_found(q, contrasts).items()})
    print(dict(runs))
    assert max(runs.values()) <= 18


@pytest.mark.parametrize("test", [*TESTS, "union"])
@pytest.mark.parametrize(("genes", "repeats"), [(500, 5), pytest.param(5000, 20, marks=LONG)])
def test_an_effect_of_its_own_kind_is_found_within_the_nominal_rate(cohort, test, genes, repeats):
    """A tenth of the genes each follow one contrast: by 2 SD between charts or ends of a path, else by 0.3 SD."""
    values, contrasts, _ = cohort
    own = [contrast for contrast in contrasts if test in (contrast.test, "union")]
    rng, planted, power, false = np.random.default_rng(2), genes // 10, [], []
    for _ in range(repeats):
        null = rng.permuted(values[:genes], axis=1)
        for gene in null[:planted]:
            contrast = own[rng.integers(len(own))]
            scores = centred_ranks(contrast.scores[None])[0]
            shift = (
                2 * scores / np.ptp(scores)
                if contrast.test in ("transition", "monotonic", "chart")
                else 0.3 * scores / scores.std()
            )
            gene[contrast.patients] += gene.std() * shift
        found = genes_found(discover(null, own).q, own)[test]
        power.append(found[:planted].mean())
        false.append(found[planted:].sum() / found.sum())
    print(f"{test}: power {np.mean(power):.3f}, false discovery rate {np.mean(false):.3f}")
    assert np.mean(power) >= 0.9
    assert np.mean(false) <= 0.05 + 2 * np.std(false, ddof=1) / np.sqrt(repeats)


@pytest.mark.parametrize("adjusted", [True, False])
@pytest.mark.parametrize("null", ["hospital means plus noise", "shuffled within hospitals"])
@pytest.mark.parametrize(("genes", "draws"), [(50, 20), pytest.param(1000, 100, marks=LONG)])
def test_the_hospital_alone_gives_discoveries_in_at_most_5_of_100_draws(
    public_data, cohort, adjusted, null, genes, draws
):
    values, contrasts, strata = atlas_of(*tcga_brca(public_data)) if adjusted else cohort
    values, rng, plain, discovered = values[:: len(values) // genes], np.random.default_rng(3), [], 0
    means = pd.DataFrame(values.T).groupby(strata).transform("mean").to_numpy().T
    for order in shuffles(len(strata), count=draws, seed=3, strata=strata):
        noise = (values - means).std(axis=1, keepdims=True) * rng.normal(size=values.shape)
        drawn = means + noise if null.startswith("hospital") else values.take(order, axis=1)
        found = genes_discovered(discover(drawn, contrasts, Confounders(strata)).q, contrasts)
        discovered += any(own.any() for own in found.values())
        if len(plain) < 5:
            plain.append(int(genes_found(discover(drawn, contrasts).q, contrasts)["union"].sum()))
    print(f"\n{null}, {adjusted=}: discoveries in {discovered} of {draws} draws; the plain test found {plain} genes")
    assert discovered <= 0.05 * draws
    assert adjusted or sum(plain) > 0
