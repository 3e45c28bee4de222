"""Who competes, and what is asked of each."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pyutils.benchmark.comparisons import adjusted_tests, compare
from pyutils.benchmark.harness import MIN_SITES, Competitor, score
from pyutils.benchmark.sites import predict_site
from pyutils.benchmark.study import CONTROL_FAMILIES, Study
from pyutils.stats.graph_decoder import CrossValidatedGraph
from pyutils.tables.benchmark import Findings, findings

PROJECTED = 32
NO_MEASUREMENTS = "no slide was measured, and --covariates has no {}_ columns"


def controls(study: Study) -> list[Competitor]:
    intercept = Competitor("intercept", pd.DataFrame({"one": 1.0}, study.folds.index), "control")
    return [intercept, *(Competitor(family, values, "control") for family, values in study.controls.items())]


def score_controls(study: Study) -> Findings:
    """A control that the inputs cannot provide is named as missing."""
    found = findings(*(score(control, study) for control in controls(study)))
    why = {"site": "the patients have fewer than two known sites", "clinical": "--covariates has no clinical_ columns"}
    found["skipped"] += [
        {"what": f"the {family} control", "reason": why.get(family, NO_MEASUREMENTS.format(family))}
        for family in CONTROL_FAMILIES
        if family not in study.controls
    ]
    if not _sites_can_be_held_out(study):
        reason = f"it needs {MIN_SITES} sites, and the patients have {study.sites.nunique()}"
        found["skipped"].append({"what": "holding out whole sites", "reason": reason})
        return found
    transferable = [control for control in controls(study) if control.features not in ("intercept", "site")]
    return findings(found, *(score(control, study, split="site") for control in transferable))


def score_encoder(embedding: Competitor, study: Study) -> Findings:
    """Everything that the verdict needs of a mean-pooled encoder, and how it fares on unseen sites."""
    parts = [score(embedding, study), adjusted_tests(embedding, study)]
    parts += [compare(embedding, control, study) for control in controls(study)]
    if "site" in study.controls:
        parts.append(predict_site(embedding, study))
    if _sites_can_be_held_out(study):
        parts.append(score(embedding, study, split="site"))
    if "composition" in study.controls:
        values = pd.concat([embedding.values, study.controls["composition"]], axis=1, join="inner", ignore_index=True)
        both = replace(embedding, features=f"{embedding.features}+composition", values=values, role="variant")
        parts += [
            score(both, study),
            compare(both, Competitor("composition", study.controls["composition"], "control"), study),
        ]
    return findings(*parts)


def variant(embedding: Competitor, kind: str, *, seed: int) -> Competitor:
    """`plain`, `graph`, `random32` or `pca32`."""
    embedding = replace(embedding, role="variant")
    if kind == "graph":
        return replace(embedding, model="graph", decoder=CrossValidatedGraph)
    if kind == "random32":
        projection = np.random.default_rng([seed, 6]).standard_normal((embedding.values.shape[1], PROJECTED))
        values = pd.DataFrame(embedding.values.to_numpy() @ projection, embedding.values.index)
        return replace(embedding, features=f"{embedding.features}@{kind}", values=values, components=None)
    if kind == "pca32":
        return replace(embedding, features=f"{embedding.features}@{kind}", components=PROJECTED)
    return embedding


def _sites_can_be_held_out(study: Study) -> bool:
    return bool(study.sites.nunique() >= MIN_SITES)
