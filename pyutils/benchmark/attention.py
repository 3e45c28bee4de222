"""A network that learns which tiles to attend to, as a competitor of the mean."""

from collections.abc import Callable

import pandas as pd

from pyutils.benchmark.comparisons import contrast, in_folds
from pyutils.benchmark.harness import cell_predictions
from pyutils.benchmark.tables import BenchmarkTables, Cell, Score
from pyutils.predict.competitor import Competitor, by_patients, refusal
from pyutils.predict.endpoints import Endpoint
from pyutils.predict.predictions import Predictions
from pyutils.predict.study import Study
from pyutils.verdict.scores import measured

UNTESTED = "each permutation would have to train the network again"

# From the training patients' `(patients, columns)`, with gaps, to the other patients' predictions.
Learn = Callable[[pd.DataFrame], pd.DataFrame]


def score_attention(mean: Competitor, learn: Learn, study: Study) -> BenchmarkTables:
    """One network for each of the study's folds predicts all targets. `mean` is the same encoder's mean pooling."""
    patients_of = {
        target: patients
        for patients, targets in by_patients(study, mean.values)
        for target in targets
        if not refusal(study.folds[patients].to_numpy()) and study.endpoint(target, patients).varies
    }
    by_fold = []
    for fold in sorted({fold for patients in patients_of.values() for fold in study.folds[patients]}):
        responses = {target: _response(study, target, patients, fold) for target, patients in patients_of.items()}
        predicted = learn(pd.concat(responses, axis=1))
        by_fold.append(predicted[study.folds.reindex(predicted.index) == fold])

    everyone, parts = pd.concat(by_fold or [pd.DataFrame()]), []
    for target, patients in patients_of.items():
        endpoint, cell = (
            study.endpoint(target, patients),
            Cell(target, f"{mean.features}@abmil", "abmil", "abmil", "patient"),
        )
        # A class that a training fold lacks has no column there.
        values = everyone[target].loc[patients, _columns(endpoint)].fillna(0).to_numpy()
        ours, measures = (
            Predictions.of(target, cell.features, patients, endpoint, values),
            measured(endpoint, values, seed=study.seed),
        )
        tables = BenchmarkTables(
            scores=[
                Score(
                    cell=cell, n=len(patients), measures=measures, role="variant", reason=UNTESTED, kind=endpoint.kind
                )
            ],
            comparisons=[contrast(ours, next(in_folds(mean, [target], patients, study)), study, with_gain=True)],
            predictions=cell_predictions(cell, ours, study, study.folds[patients].to_numpy()),
        )
        parts.append(tables)
    return BenchmarkTables.joined(parts)


def _response(study: Study, target: str, patients: list[str], tested: int) -> pd.DataFrame:
    training = [patient for patient in patients if study.folds[patient] != tested]
    endpoint = study.endpoint(target, training)
    return pd.DataFrame(endpoint.response, training, _columns(endpoint))


def _columns(endpoint: Endpoint) -> list[str]:
    # pandas drops an empty name from a two-level header.
    return [label or "value" for label in endpoint.labels]
