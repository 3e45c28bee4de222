"""False and true `beyond_controls` when the controls are measured with error. All of it is simulated.

Five tissue compartments, a morphology, a grade and five hospitals show in the embeddings. The controls measure the
compartments with a given reliability, and the verdict takes that to be 0.7. Three targets follow the compartments
alone, one the known grade alone, and one the morphology too.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

from pyutils.benchmark.conclusions import conclude
from pyutils.benchmark.tables import BenchmarkTables
from pyutils.predict.competitor import Competitor
from pyutils.predict.control_set import gates_of
from pyutils.predict.ensemble import Ensemble
from pyutils.predict.study import Study
from pyutils.readers.covariates import one_hot
from pyutils.stats.bootstrap import resample_counts
from pyutils.stats.folds import patient_folds
from pyutils.verdict.gates import at_gate
from tests.fixtures.rates import assert_rate_at_most
from tests.fixtures.studies import gated

SEEDS = range(1000, 1050)
# The deviation of each feature's own noise, where every cause has a loading of deviation 1.
ENCODERS = {"good": 2, "fair": 3, "poor": 6}
NULLS = ["mix1", "mix2", "mix3", "graded"]
# The controls' reliability, and the share of their error that the embedding sees.
CONTROLS = [(1.0, 0), (0.7, 0), (0.5, 0), (0.7, 0.5), (0.7, 1)]
# In %, for each of those: with one encoder and one target, and with three encoders and four targets.
POWER = {
    "number": [(76, 36), (98, 82), (88, 62), (100, 96), (100, 96)],
    "classes": [(52, 12), (92, 48), (72, 34), (94, 56), (88, 58)],
    "survival": [(54, 10), (86, 62), (78, 42), (94, 62), (98, 68)],
}


@pytest.fixture(autouse=True)
def only_what_decides_the_verdict(monkeypatch):
    """The ceiling reads only the resamples' standard deviation, which 200 give to within 5%."""
    monkeypatch.setitem(resample_counts.__kwdefaults__, "resamples", 200)


def cohort(seed, reliability, seen_error, *, kind="number", patients=300):
    rng, ids = np.random.default_rng([seed, patients]), [f"p{number:03d}" for number in range(patients)]
    tissue, seen, unseen = rng.normal(size=(3, patients, 5))
    morphology, sites = rng.normal(size=patients), pd.Series(np.arange(patients) % 5, ids, name="site").astype(str)
    error, grade = np.sqrt(seen_error) * seen + np.sqrt(1 - seen_error) * unseen, rng.integers(-1, 2, patients) * 1.2
    measured, weights = np.sqrt(reliability) * tissue + np.sqrt(1 - reliability) * error, rng.normal(size=(5, 5))
    causes = tissue @ (weights / np.linalg.norm(weights, axis=0))
    causes[:, 3], causes[:, 4] = grade, (causes[:, 4] + morphology) / np.sqrt(2)
    targets, extra = pd.DataFrame(causes + 0.6 * rng.normal(size=causes.shape), ids, [*NULLS, "morphology"]), {}
    if kind == "classes":
        targets = targets.apply(pd.qcut, q=3, labels=False).astype(float)
        extra = {"classes": dict.fromkeys(targets, ("low", "middle", "high"))}
    elif kind == "survival":
        times, ends = rng.exponential(np.exp(-1.5 * causes)), rng.exponential(4, causes.shape)
        targets[:] = np.minimum(times, ends)
        extra = {"events": dict(pd.DataFrame(times < ends, ids, targets.columns).items())}
    shown = np.column_stack([tissue, morphology, grade, one_hot(sites), seen * (seen_error > 0)])
    values = {
        name: shown @ rng.normal(size=(17, 64)) + noise * rng.normal(size=(patients, 64))
        for name, noise in ENCODERS.items()
    }
    controls = {"site": one_hot(sites), "composition": pd.DataFrame(measured[:, :3], ids)}
    controls["cells"] = pd.DataFrame(measured[:, 3:], ids)
    folds, known = (
        pd.Series(patient_folds(ids, folds=5, seed=seed)),
        pd.DataFrame({"grade": grade.astype(str)}, ids, dtype=object),
    )
    study = Study(targets, folds, sites, controls, permutations=99, seed=seed, known=known, **extra)
    return [Competitor(name, pd.DataFrame(own, ids), "primary") for name, own in values.items()], study.knowing("")


def before_tissues(embeddings, study):
    """The first three gates, which tissues and cells have no part in."""
    return gated(replace(study, controls={"site": study.controls["site"]}), *embeddings)


def given_tissues(embeddings, study):
    *_, (_, earlier), (gate, controls) = gates_of("mix1", embeddings[0].values, study)
    model = Ensemble(embeddings, study)
    return at_gate(model, gate, replace(controls, families=earlier.families), controls, list(study.targets))


def concluded(parts, study, targets):
    """The verdicts of a run that had only these targets."""
    by_target = replace(BenchmarkTables.joined(parts), model_predictions=pd.DataFrame()).by("target")
    tables = conclude(BenchmarkTables.joined([by_target[target] for target in targets]), study.only(targets))
    return {row.target: row.verdict for row in tables.verdicts}


@cache
def rates(kind, seeds=SEEDS):
    """For each of the `CONTROLS`. Those whose error is unseen share their embeddings, and so do the others."""
    counts = defaultdict(Counter)
    for seed, (size, encoders, nulls) in product(seeds, (("one", 1, NULLS[:1]), ("many", 3, NULLS))):
        earlier = {}
        for controls in CONTROLS:
            embeddings, study = cohort(seed, *controls, kind=kind)
            embeddings, study = embeddings[:encoders], study.only(sorted({*nulls, "graded", "morphology"}))
            if (seen := controls[1] > 0) not in earlier:
                earlier[seen] = before_tissues(embeddings, study)
            found, own = [earlier[seen], given_tissues(embeddings, study)], counts[controls]
            own[f"false, known, {size}"] += concluded(found, study, ["graded"])["graded"] == "beyond_controls"
            own[f"false, {size}"] += "beyond_controls" in concluded(found, study, nulls).values()
            true = concluded(found, study, [*nulls[1:], "morphology"])["morphology"]
            own[f"power, {size}"] += true == "beyond_controls"
            own[f"power, {size}, alone"] += concluded(found, study, ["morphology"])["morphology"] == "beyond_controls"
    print("", *(f"{kind}, {controls}, of {len(seeds)}: {dict(own)}" for controls, own in counts.items()), sep="\n")
    return counts


@pytest.mark.simulation
@pytest.mark.parametrize("controls", CONTROLS, ids=str)
@pytest.mark.parametrize("kind", ["number", "classes", "survival"])
class TestOverAllSeeds:
    def test_at_most_5_in_100_verdicts_are_false(self, kind, controls):
        counts = rates(kind)[controls]
        assert max(count for name, count in counts.items() if name.startswith("false")) <= 0.05 * len(SEEDS)

    def test_true_ones_are_found_no_less_often_than_before(self, kind, controls):
        """The aim is 90%. This fails only if the power is surely under the lower of that and what was once measured."""
        counts = rates(kind)[controls]
        for size, before in zip(("one", "many"), POWER[kind][CONTROLS.index(controls)], strict=True):
            missed = len(SEEDS) - counts[f"power, {size}"]
            assert_rate_at_most(1 - min(before, 90) / 100, missed, len(SEEDS))


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_a_lead_that_is_only_better_measurement_is_not_beyond_the_controls_even_if_the_embedding_sees_their_error(seed):
    embeddings, study = cohort(seed, 0.7, 0.5)
    found = [before_tissues(embeddings[:1], study), given_tissues(embeddings[:1], study)]
    found = concluded(found, study, ["mix1", "graded", "morphology"])
    assert found["mix1"] in ("imprecise_controls", "not_beyond_composition")
    assert (found["graded"], found["morphology"]) == ("not_beyond_known", "beyond_controls")


def test_a_gap_in_a_control_does_not_lower_the_ceiling():
    (embedding, *_), study = cohort(SEEDS[0], 0.7, 0)
    gaps = study.controls["composition"].mask(np.eye(300, 3, dtype=bool))
    whole, gapped = (
        given_tissues([embedding], own).ceilings[0]
        for own in (study, replace(study, controls=study.controls | {"composition": gaps}))
    )
    assert gapped.ceiling == pytest.approx(whole.ceiling, abs=0.03)
