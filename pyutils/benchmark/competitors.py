"""Who competes, and what is asked of each."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pyutils.benchmark.comparisons import compare
from pyutils.benchmark.ensemble import Ensemble
from pyutils.benchmark.gates import by_gates, through_gates
from pyutils.benchmark.harness import MIN_SITES, Competitor, score
from pyutils.benchmark.judged import held_out
from pyutils.benchmark.known import beside_known, strata
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import Findings, findings
from pyutils.stats.graph_decoder import CrossValidatedGraph
from pyutils.tables.families import FAMILIES, KNOWN

PROJECTED = 32
SAW_EXPRESSION = "it was pretrained on the training patients' expression, which a permutation would have to repeat"


def controls(study: Study) -> list[Competitor]:
    intercept = Competitor("intercept", pd.DataFrame({"one": 1.0}, study.folds.index), "control")
    return [intercept, *(Competitor(family, values, "control") for family, values in study.controls.items())]


def score_controls(study: Study) -> Findings:
    rivals = controls(study)
    transferable = [
        own for own in rivals if own.features not in ("intercept", "site") and _sites_can_be_held_out(study)
    ]
    return findings(*(score(own, study) for own in rivals), *(score(own, study, split="site") for own in transferable))


def missing_controls(study: Study) -> Findings:
    """Name what the inputs cannot provide."""
    found = findings()
    found["skipped"] = [
        {"what": f"the {name} control", "reason": family.when_missing.format(name=name)}
        for name, family in FAMILIES.items()
        if family.when_missing and name not in study.controls and not (name == KNOWN and study.known.size)
    ]
    if not _sites_can_be_held_out(study):
        reason = f"it needs {MIN_SITES} sites, and the patients have {study.sites.nunique()}"
        found["skipped"].append({"what": "holding out whole sites", "reason": reason})
    return found


def score_encoder(embedding: Competitor, study: Study) -> Findings:
    """The paper's tests of a mean-pooled encoder: alone, against each control, and on unseen sites."""
    parts = [score(embedding, study), *(compare(embedding, control, study) for control in controls(study))]
    if embedding.is_fixed:
        return findings(*parts)
    if _sites_can_be_held_out(study):
        parts.append(score(embedding, study, split="site"))
    if "composition" in study.controls:
        values = pd.concat([embedding.values, study.controls["composition"]], axis=1, join="inner", ignore_index=True)
        both = replace(embedding, features=f"{embedding.features}+composition", values=values, role="variant")
        parts += [
            score(both, study.further),
            compare(both, Competitor("composition", study.controls["composition"], "control"), study),
        ]
    return findings(*parts)


def score_pretrained(name: str, by_fold: Mapping[int, pd.DataFrame], study: Study, *, with_genes: bool) -> Findings:
    """A representation that was pretrained on the study's own folds. No other split of the patients is fair to it."""
    found, values = findings(), next(iter(by_fold.values()))
    if not set(study.folds[study.folds.index.isin(values.index)]) <= set(by_fold):
        reason = "it could not be pretrained in every fold"
        found["skipped"] = [{"target": target, "what": name, "reason": reason} for target in study.targets]
        return found
    embedding = Competitor(name, values, "variant", "gecko", components=study.components, by_fold=by_fold)
    if with_genes:
        return score(replace(embedding, untested=SAW_EXPRESSION), study)
    parts = [score(embedding, study), *(compare(embedding, control, study) for control in controls(study))]
    for targets in by_gates(model := Ensemble([embedding]), study):
        if predictions := held_out(model, study, targets)[1]:
            parts += [step(one, study) for one in predictions for step in (beside_known, strata)]
            parts.append(through_gates(model, study, [one.target for one in predictions]))
    found = findings(*parts)
    # These belong to the verdict, in which it takes no part.
    found["ceilings"] = found["survival"] = []
    return found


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
