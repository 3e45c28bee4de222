"""How many tiles does a slide need? Seeded samples of the stored embeddings, so nothing is encoded again."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from pyutils.benchmark.tables import TileBudget
from pyutils.pooling.patients import pool_patients
from pyutils.pooling.reduced import SEEDS
from pyutils.predict.competitor import Competitor, by_patients, refusal
from pyutils.predict.study import Study
from pyutils.stats.correlation import rho
from pyutils.stats.ridge import decompose


def score_budgets(
    name: str,
    means: Mapping[str, np.ndarray | None],
    patient_of: Mapping[str, str],
    study: Study,
    *,
    budgets: Sequence[int],
) -> list[TileBudget]:
    """From each slide's `sample_means`, flat or not."""
    shaped = {
        slide: np.reshape(values, (len(budgets), SEEDS, -1)) for slide, values in means.items() if values is not None
    }
    everyone, pooled = pool_patients(shaped, patient_of)
    rows = []
    for position, budget in enumerate(budgets):
        draws = [pd.DataFrame(pooled[:, position, seed], everyone) for seed in range(SEEDS)]
        for patients, targets in by_patients(study, draws[0]):
            folds, endpoints = study.folds[patients].to_numpy(), [study.endpoint(each, patients) for each in targets]
            if refusal(folds):
                continue
            models = [
                Competitor(name, draw, "variant", components=study.components).fit(patients, folds) for draw in draws
            ]
            scores = np.array(
                [[rho(e.predict(m, folds), e.response, ranked=e.ranked) for m in models] for e in endpoints]
            )
            first = [decompose((d.loc[patients] - d.loc[patients].mean()).to_numpy(), components=1)[0] for d in draws]
            # Each is centred and of unit length, so their product is their correlation.
            agreement = min(abs((a.T @ b).sum()) for a, b in combinations(first, 2))
            rows += [
                TileBudget(target, name, budget, len(patients), each.mean(), each.min(), each.max(), agreement)
                for target, each in zip(targets, scores, strict=True)
            ]
    return rows
