"""Linear probes with few labels or all, and how well the strongest concepts name the class."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from pyutils.gecko.checkpoint import Probe
from pyutils.gecko.concepts import Concepts
from pyutils.gecko.tables import ConceptAccuracy
from pyutils.stats.ridge import Ridge, Scaling, decompose

SHOTS, REPEATS, TOP_CONCEPTS = (1, 5, 10, 25), 10, (1, 3, 5)


def ridge_probe(
    values: np.ndarray, labels: pd.Series, classes: Sequence[str], scaling: Scaling | None = None
) -> tuple[Probe, np.ndarray]:
    """The benchmark's model of classes, and the `(patients, classes)` scores of its patients, each left out in turn.

    Few patients cannot tell how a feature varies, so they are standardised by the `scaling` of more.
    """
    scaling, flags = scaling or Scaling(values), (labels.to_numpy()[:, None] == np.array(classes)).astype(float)
    centred = (values - (mean := values.mean(axis=0))) / scaling.deviation
    ridge, unseen = Ridge(centred), np.where(flags.any(axis=0), 0, -np.inf)
    penalties, dual = ridge.solve(flags, len(classes))
    by_patient = ridge.basis @ dual
    if flags.sum(axis=0).max() == 1:
        # With one patient a class, leaving one out cannot tell penalties apart, and rounding would choose.
        products = centred @ centred.T + values.shape[1] * np.eye(len(values))
        by_patient = np.linalg.solve(products, flags - flags.mean(axis=0))
    weights = by_patient.T @ centred / scaling.deviation
    # With this factor, the softmax of predictions that lie near the even share is those predictions.
    slope = flags.any(axis=0).sum()
    probe = Probe(slope * weights, slope * (flags.mean(axis=0) - weights @ mean) + unseen)
    return probe, softmax(slope * ridge.left_out(flags, penalties[0]) + unseen, axis=1)


def logistic_probe(
    values: np.ndarray, labels: pd.Series, classes: Sequence[str], *, standardise: bool = False
) -> Probe:
    """The paper's: scikit-learn's default logistic regression.

    It is solved for centred features, in the span of the patients where that is smaller. The optimum is the same,
    and is reached in far fewer steps.
    """
    # Not at the top: it takes a second, and the tasks that train and embed read probes without fitting any.
    from sklearn import config_context
    from sklearn.linear_model import LogisticRegression

    mean, scale = values.mean(axis=0), Scaling(values).deviation if standardise else 1.0
    centred, axes = (values - mean) / scale, None
    if values.shape[1] > len(values) and centred.any():
        basis, eigenvalues = decompose(centred)
        centred, axes = basis * np.sqrt(eigenvalues), basis.T @ centred / np.sqrt(eigenvalues)[:, None]
    with config_context(skip_parameter_validation=True):
        fit = LogisticRegression(max_iter=10_000).fit(centred, pd.Index(classes).get_indexer(labels))
    weights, intercepts = np.zeros((len(classes), values.shape[1])), np.full(len(classes), -np.inf)
    halves = np.array([[-0.5], [0.5]]) if len(fit.classes_) == 2 else np.ones((1, 1))
    weights[fit.classes_] = halves * (fit.coef_ if axes is None else fit.coef_ @ axes) / scale
    intercepts[fit.classes_] = halves[:, 0] * fit.intercept_ - weights[fit.classes_] @ mean
    return Probe(weights, intercepts)


def draws(labels: pd.Series, *, seed: int) -> Iterator[tuple[int, int, pd.Series]]:
    """Shots, repeat and the labels drawn. A draw holds the smaller ones of its repeat, and a small class gives all."""
    rng, labels = np.random.default_rng([seed, 22]), labels.sort_index()
    codes = pd.factorize(labels)[0]
    for repeat in range(REPEATS):
        order, turn = rng.permutation(len(labels)), np.empty(len(labels), int)
        for code in np.unique(codes):
            members = order[codes[order] == code]
            turn[members] = np.arange(len(members))
        yield from ((shots, repeat, labels[turn < shots]) for shots in SHOTS)


def concept_accuracy(
    values: np.ndarray, labels: pd.Series, concepts: Concepts, probe: Probe | None, *, method: str, fold: int
) -> Iterator[ConceptAccuracy]:
    """The share of each patient's strongest concepts, by `(patients, concepts)`, that are of their class."""
    truth = pd.Index(concepts.classes).get_indexer(labels)
    measures = {"unsupervised": (values, truth)}
    if probe:
        predicted = probe(values).argmax(axis=1)
        weighted = probe.weights[predicted] * values
        measures |= {"supervised": (weighted, truth), "agreement with the prediction": (weighted, predicted)}
    for measure, (strength, classes) in measures.items():
        right = concepts.class_of[np.argsort(-strength, axis=1, kind="stable")] == classes[:, None]
        for top in (top for top in TOP_CONCEPTS if top < len(concepts.names)):
            yield ConceptAccuracy(method, fold, measure, top, right[:, :top].mean(), right.mean())
