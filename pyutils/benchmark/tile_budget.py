"""How many tiles does a slide need? Seeded samples of the stored embeddings, so nothing is encoded again."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pyutils.benchmark.harness import Competitor, by_patients, refusal
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import Row
from pyutils.pooling.patients import pool_patients
from pyutils.pooling.reduced import SEEDS
from pyutils.stats.correlation import rho
from pyutils.stats.ridge import decompose


def score_budgets(
    name: str, means: Mapping[str, Any], patient_of: Mapping[str, str], study: Study, *, budgets: Sequence[int]
) -> list[Row]:
    """From each slide's `sample_means`, flat or not."""
    shaped = {slide: np.reshape(own, (len(budgets), SEEDS, -1)) for slide, own in means.items()}
    everyone, pooled = pool_patients(shaped, patient_of)
    rows = []
    for position, budget in enumerate(budgets):
        draws = [pd.DataFrame(pooled[:, position, seed], everyone) for seed in range(SEEDS)]
        for patients, targets in by_patients(study, draws[0]):
            folds, endpoints = study.folds[patients].to_numpy(), [study.endpoint(own, patients) for own in targets]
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
            cell = {"features": name, "tiles": budget, "n": len(patients), "pc1_agreement": agreement}
            rows += [
                cell | {"target": target, "rho": own.mean(), "rho_min": own.min(), "rho_max": own.max()}
                for target, own in zip(targets, scores, strict=True)
            ]
    return rows
