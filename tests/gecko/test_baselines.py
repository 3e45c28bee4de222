from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import MinMaxScaler, normalize

from pyutils.encoders.text import TextEmbeddings
from pyutils.gecko.baselines import mixture, untrained
from pyutils.gecko.concepts import fit_prior, named_concepts, prompt, with_examples, with_texts
from pyutils.mil.bags import Bag
from pyutils.readers.concepts import ConceptRow
from tests.fixtures.bags import text_concepts

RNG = np.random.default_rng(0)
SLIDES = dict(enumerate(RNG.normal(1, 1, (3, 40, 8)).astype(np.float32)))
TEXTS = text_concepts(normalize(RNG.normal(size=(6, 8))).astype(np.float32))


def test_the_prior_is_the_cosine_scaled_on_the_training_slides_and_never_negative():
    projection = RNG.normal(size=(8, 8)).astype(np.float32)
    prior = fit_prior(replace(TEXTS, projection=projection), [0, 1], SLIDES.get)
    cosines = [cosine_similarity(slide @ projection, TEXTS.text_vectors) for slide in SLIDES.values()]
    expected = MinMaxScaler().fit(np.vstack(cosines[:2])).transform(cosines[2])
    assert expected.min() < 0
    np.testing.assert_allclose(prior(SLIDES[2]), expected.clip(0), atol=1e-5)
    trimmed = fit_prior(prior.concepts, [0, 1], SLIDES.get, quantile=0.1)
    np.testing.assert_allclose(trimmed.high, np.quantile(np.vstack(cosines[:2]), 0.9, axis=0), atol=1e-5)


def test_gecko_zero_is_each_classs_share_and_does_not_favour_the_one_with_more_concepts():
    m = np.array([[1, 2, 3, 4, 5, 5.0], [0] * 6])
    np.testing.assert_allclose(TEXTS.zero_scores(m), [[6 / 20, 14 / 20], [0.5, 0.5]])
    uneven = replace(TEXTS, class_of=np.array([1, 0, 1, 1, 1, 1]))
    np.testing.assert_allclose(uneven.zero_scores(np.ones((1, 6))), [[0.5, 0.5]])


def test_texts_are_the_name_and_description_and_classes_get_their_own_prompts():
    assert prompt("Keratin_pearls", "pink whorls; nests.") == "Keratin pearls; pink whorls; nests;"
    rows = [ConceptRow("", "A", "", "whole", "alpha"), ConceptRow("", "A", "a", "one"), ConceptRow("", "B", "b")]
    asked = []

    def embed(texts):
        asked.extend(texts)
        return TextEmbeddings(np.eye(len(texts)), None, 50.0)

    found = with_texts(named_concepts(rows)[0], rows, embed)
    assert [asked[at] for at in np.vstack([found.text_vectors, found.class_vectors]).argmax(axis=1)] == [
        "a; one;",
        "b;",
        "A; whole;",
        "B;",
    ]
    assert all("A" in asked[at] or "alpha" in asked[at] for at in np.flatnonzero(found.caption_vectors[0]))
    assert np.count_nonzero(found.caption_vectors, axis=1).tolist() == [8, 4]


def test_mi_zero_conceppath_and_the_pooled_priors_follow_their_formulas():
    prior, v = fit_prior(TEXTS, [0, 1], SLIDES.get), normalize(SLIDES[2])
    embeddings, scores = untrained(Bag(SLIDES[2], SLIDES[2], None), prior, prior(SLIDES[2]), top_k=3)
    best = [np.mean(sorted(v @ vector)[-10:]) for vector in TEXTS.caption_vectors]
    np.testing.assert_allclose(scores["mi_zero", "text"], softmax(10 * np.array(best)), rtol=1e-4)
    e = normalize(softmax(10 * v @ TEXTS.text_vectors.T, axis=1).T @ v)
    q = normalize([e[:3].mean(axis=0), e[3:].mean(axis=0)])
    np.testing.assert_allclose(
        scores["conceppath_zero", "text"], softmax(10 * (q * TEXTS.class_vectors).sum(axis=1)), rtol=1e-4
    )
    np.testing.assert_allclose(
        embeddings["top_k_prior", "concept"], [sum(sorted(own)[-3:]) for own in prior(SLIDES[2]).T], rtol=1e-5
    )
    assert ("nearest_example", "examples") not in scores


@pytest.mark.parametrize("label", [0, 1])
def test_examples_are_told_apart_despite_a_large_shared_mean(label):
    kinds = 50 + np.eye(8, dtype=np.float32)[:2]
    slides = {at: kind + RNG.normal(0, 0.1, (30, 8)).astype(np.float32) for at, kind in enumerate(kinds)}
    concepts = named_concepts([ConceptRow("", name, "c", image="x") for name in "AB"])[0]
    prior = fit_prior(with_examples(concepts, [(1, kinds[1:]), (0, kinds[:1])]), [0, 1], slides.get)
    scores = untrained(Bag(slides[label], slides[label], None), prior, prior(slides[label]), top_k=3)[1]
    assert {method for method, _ in scores} == {"mean_prior", "top_k_prior", "nearest_example"}
    assert all(own[label] > 0.8 for own in scores.values())


def test_panther_is_one_step_of_map_em():
    tiles, start = SLIDES[0].astype(float), SLIDES[1][:4].astype(float)
    q = normalize(np.column_stack([multivariate_normal(centre).pdf(tiles) for centre in start]), "l1")
    n = q.sum(axis=0) + 1
    means = np.array([(own @ tiles + centre) / count for own, centre, count in zip(q.T, start, n, strict=True)])
    variances = [(q[:, c] @ (tiles - means[c]) ** 2 + 1 + (start[c] - means[c]) ** 2) / n[c] for c in range(4)]
    np.testing.assert_allclose(mixture(SLIDES[0], start), np.concatenate([n / n.sum(), means, variances], axis=None))
