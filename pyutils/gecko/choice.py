"""Which method leads, and whose attention explains the label.

The plain mean leads a training fold unless another method is surely better there.

To test attention, a slide's tile features are averaged three ways: under it, under the same weights on shuffled tiles,
and evenly. Each average gets the same probe, and they are compared by their squared errors in held-out patients. Those
still differ where every AUC is 1.
"""

import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from pyutils.gecko.metrics import Predictions, grouped, over_folds, resampled_aucs, resamples
from pyutils.gecko.probes import logistic_probe
from pyutils.gecko.settings import ANCHORED, LEAD, MEAN, OWN, SHUFFLED, UNTRAINED, Choice
from pyutils.gecko.tables import AttentionTest, Candidate, Cell
from pyutils.stats.multiplicity import holm

PLAIN = Cell(MEAN, "deep", None)
LEADING = Cell(LEAD, "chosen", None)
# How often a fold may leave the mean, or attention pass, by luck. The rival methods share it.
ALPHA = 0.05


def choose(
    asked: str, candidates: Sequence[Candidate], tests: Sequence[AttentionTest], scored: Collection[str]
) -> Choice:
    """`asked` is --gecko_lead, and `scored` the methods that give scores with no labels."""
    if asked != "auto":
        return Choice(asked, "ensemble", asked, next((test.passed for test in tests if test.method == asked), None))
    if not candidates:
        method = next((method for method in ("gecko", "gecko_genes", ANCHORED) if method in scored), None)
        # Where the answer is known, both of these find the tumour, and GECKO's own attention often avoids it.
        mapped = ANCHORED if ANCHORED in scored else UNTRAINED
        return Choice(method, "ensemble", mapped, None) if method else Choice(MEAN, PLAIN.embedding, mapped, None)
    votes = Counter((row.method, row.embedding) for row in candidates if row.chosen)
    methods = Counter(method for method, _ in votes.elements())
    # The method and the embedding that most folds chose. The mean wins a tie.
    lead, embedding = max(sorted(votes), key=lambda vote: (methods[vote[0]], vote[0] == MEAN, votes[vote]))
    best = min(
        (test for test in tests if test.passed), key=lambda test: (test.method != lead, test.error), default=None
    )
    return Choice(lead, embedding, best.method, True) if best else Choice(lead, embedding, UNTRAINED, None)


def fold_candidates(evidence: Sequence[Predictions], classes: Sequence[str], *, seed: int) -> Iterator[Candidate]:
    """`evidence` has scores of training patients, each from a model that was not fitted to that patient's label."""
    for fold, parts in grouped(evidence, lambda part: part.fold).items():
        plain, counts = next(part for part in parts if part.cell == PLAIN), resamples(parts, seed + fold)
        errors, rows = -ndtri(ALPHA / max(len(parts) - 1, 1)), []
        for part in (part for part in parts if part.labels.nunique() > 1):
            aucs = resampled_aucs(part, classes, counts)[0]
            gains = aucs - resampled_aucs(plain.of(part.labels.index), classes, counts)[0]
            low = gains[0] - errors * gains[1:].std()
            rows.append(
                Candidate(fold, part.cell.method, part.cell.embedding, len(part.labels), aucs[0], gains[0], low)
            )
        best = max(rows, key=lambda row: (row.gain_low, row.method == MEAN))
        yield from (replace(row, chosen=row is best) for row in rows)


def lead_predictions(
    candidates: Sequence[Candidate],
    tested: Sequence[Predictions],
    evidence: Sequence[Predictions],
    classes: Sequence[str],
) -> Iterator[Predictions]:
    """Each test fold's all-label predictions by the method that its training fold chose."""
    chosen = {row.fold: Cell(row.method, row.embedding, None) for row in candidates if row.chosen}
    training = {part.fold: part for part in evidence if part.cell == chosen.get(part.fold)}
    for test in (part for part in tested if part.cell == chosen.get(part.fold)):
        if len(set(chosen.values())) > 1:
            # Methods have scales of their own, so each one's scores are first made into probabilities.
            train = training[test.fold]
            probe = logistic_probe(_logits(train), train.labels, classes, standardise=True)
            test = replace(test, scores=probe(_logits(test)))
        yield replace(test, cell=LEADING)


def _logits(predictions: Predictions) -> np.ndarray:
    logs = np.log(predictions.scores.clip(1e-30))
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))


def attention_averages(attention: np.ndarray, features: np.ndarray, slide: str, *, seed: int) -> dict[str, np.ndarray]:
    """One slide's `(tiles, dimensions)`, averaged under its attention and under the same weights shuffled."""
    shuffled = np.random.default_rng([seed, 27, zlib.crc32(slide.encode())]).permutation(attention)
    return dict(zip((OWN, SHUFFLED), np.array([attention, shuffled], np.float32) @ features, strict=True))


def attention_tests(predictions: Sequence[Predictions], classes: Sequence[str]) -> list[AttentionTest]:
    """From held-out predictions, whose `embedding` says which average they are from. The mean's are among them."""
    by_average = grouped(predictions, lambda part: (part.cell.method, part.cell.embedding))
    tests = []
    for method in sorted({method for method, _ in by_average} - {MEAN}):
        if (labels := over_folds(by_average[method, OWN]).labels).nunique() < 2:
            continue
        keys, once = ((method, OWN), (method, SHUFFLED), (MEAN, OWN)), pd.DataFrame(1.0, [0], labels.index)
        averages = [over_folds(by_average[key]).of(labels.index) for key in keys]
        truth = labels.to_numpy()[:, None] == np.array(classes)
        errors = [np.square(average.scores - truth).sum(axis=1) for average in averages]
        aucs = [resampled_aucs(average, classes, once)[0][0] for average in averages]
        p = _surely_positive(errors[1] - errors[0])
        tests.append(AttentionTest(method, len(labels), False, p, p, *aucs, *(error.mean() for error in errors)))
    return [
        replace(test, p_holm=p, passed=bool(p <= ALPHA and test.error <= test.error_mean))
        for test, p in zip(tests, holm(np.array([test.p for test in tests])), strict=True)
    ]


def _surely_positive(gains: np.ndarray) -> float:
    """A one-sided paired t-test. Held-out predictions share training data, so its variance is doubled."""
    # Even attention gives the same averages but for rounding.
    if (deviation := gains.std(ddof=1)) < 1e-6:
        return 1.0
    return float(stdtr(len(gains) - 1, -gains.mean() / (deviation * np.sqrt(2 / len(gains)))))
