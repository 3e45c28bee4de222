"""One model against another, on the patients who have both."""

from dataclasses import asdict

import numpy as np

from pyutils.benchmark.harness import Competitor, by_patients, refusal
from pyutils.benchmark.study import Study, rows_of, varies
from pyutils.benchmark.tables import Findings, findings
from pyutils.stats.correlation import rho
from pyutils.stats.paired import rho_difference, swap_test
from pyutils.tables.parquet import Row


def contrast(first: np.ndarray, second: np.ndarray, target: np.ndarray, study: Study, *, ranked: bool = True) -> Row:
    """Two models' predictions of one target, for the same patients."""
    drawing = {"permutations": study.further.permutations, "seed": study.seed}
    return {
        "n": len(target),
        "rho": rho(first, target, ranked=ranked),
        "rho_against": rho(second, target, ranked=ranked),
        **asdict(rho_difference(first, second, target, seed=study.seed, ranked=ranked)),
        "p": swap_test(first, second, target, ranked=ranked, stop_early=study.has_many_targets, **drawing),
    }


def compare(embedding: Competitor, control: Competitor, study: Study) -> Findings:
    """Both are fitted again on the patients who have both."""
    found = findings()
    for patients, names in by_patients(study, embedding.values, control.values):
        folds = study.folds[patients].to_numpy()
        reason = refusal(folds) and f"only {len(patients)} patients have both"
        if not reason and control.features != "intercept" and not varies(rows_of(control.values, patients)):
            reason = "the control is the same in every patient"
        if reason:
            what = f"{embedding.features} against {control.features}"
            found["skipped"] += [{"target": name, "what": what, "reason": reason} for name in names]
            continue
        models = [competitor.fit(patients, folds) for competitor in (embedding, control)]
        for name in names:
            endpoint = study.endpoint(name, patients)
            ours, theirs = (endpoint.predict(model, folds) for model in models)
            pair = {"target": name, "features": embedding.features, "against": control.features}
            found["comparisons"].append(pair | contrast(ours, theirs, endpoint.response, study, ranked=endpoint.ranked))
    return found
