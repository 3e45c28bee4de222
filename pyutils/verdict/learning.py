"""Would more patients help? The model is trained on one fold, then on two, and so on, and tested on the rest."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from statistics import fmean

import numpy as np

from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.predict.ensemble import Ensemble
from pyutils.predict.study import rows_of
from pyutils.stats.ridge import WholeRidge
from pyutils.verdict.scores import resampled
from pyutils.verdict.tables import LearningPoint

MOST_SIZES, MOST_STARTS = 4, 5


def learning_curves(model: Ensemble, targets: Sequence[str]) -> list[LearningPoint]:
    """For targets that share their patients. Each size is tried from several folds on, and has their mean score."""
    if not model.can_be_refitted:
        return []
    study, points = model.study, []
    patients = study.patients(targets[0], model.covered)
    numbers, folds = np.unique(study.folds[patients], return_inverse=True)
    for size in np.unique(np.linspace(1, len(numbers) - 1, MOST_SIZES).round()):
        masks = [(folds - start) % len(numbers) < size for start in range(min(len(numbers), MOST_STARTS))]
        masks, scores = [train for train in masks if train.sum() >= MIN_PATIENTS], defaultdict(list)
        with ThreadPoolExecutor(study.threads) as pool:
            for target, measure, score in chain(*pool.map(partial(_scores, model, targets, patients), masks)):
                scores[target, measure].append(score)
        points += [
            LearningPoint(
                target, model.name, round(np.sum(masks) / len(masks)), measure, fmean(each), min(each), max(each)
            )
            for (target, measure), each in scores.items()
        ]
    return points


def _scores(
    model: Ensemble, targets: Sequence[str], patients: list[str], train: np.ndarray
) -> list[tuple[str, str, float]]:
    """Each target's measure and score among those who are not in the `train` mask, if it varies on both sides."""
    values = [rows_of(encoder.values, patients) for encoder in model.encoders]
    ridges = [WholeRidge(features[train], components=model.study.components) for features in values]
    scores = []
    for target, endpoint in model.study.endpoints(targets, patients).items():
        if all(np.ptp(endpoint.training_response(side), axis=0).all() for side in (train, ~train)):
            response, together = endpoint.learned_from(train), len(endpoint.labels)
            predicted = np.mean(
                [
                    [fit.predict(features) for fit in ridge.fit(response, together)]
                    for ridge, features in zip(ridges, values, strict=True)
                ],
                axis=0,
            )
            tested = (~train)[None].astype(np.float32)
            scores.append(
                (target, endpoint.measure, float(resampled(endpoint.measure, endpoint, predicted.T, tested)[0]))
            )
    return scores
