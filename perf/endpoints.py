"""Many targets, every gene, and ten times the patients: CPU time on one core, with 1,024 simulated features."""

import time
from collections import Counter
from dataclasses import replace

import click
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from perf.resident import peak_mb
from pyutils.benchmark.competitors import score_controls, score_encoder, score_model
from pyutils.benchmark.conclusions import conclude
from pyutils.benchmark.genes import conclude_genes, score_genes
from pyutils.benchmark.tables import BenchmarkTables
from pyutils.predict.competitor import Competitor
from pyutils.predict.settings import further_permutations
from pyutils.predict.study import Study
from pyutils.readers.covariates import one_hot

PATIENTS, FEATURES, SITES, CAUSES = 700, 1024, 20, 30
TARGETS, GENES = 50, 20_000
LIMIT_MINUTES, LIMIT_MB, LIMIT_RATIO = {"targets": 10, "genes": 5}, 2000, 12


def cohort(patients: int, columns: int) -> tuple[Competitor, Study]:
    """Every column is predictable beyond the controls, so that no test of the embedding stops early."""
    rng, ids = np.random.default_rng(0), [f"p{number:04d}" for number in range(patients)]

    def mixed(causes: np.ndarray, width: int, noise: float) -> pd.DataFrame:
        values = causes @ rng.normal(size=(causes.shape[1], width)) / np.sqrt(causes.shape[1])
        return pd.DataFrame(values + rng.normal(0, noise, values.shape), ids).rename(columns=str)

    causes, sites = rng.normal(size=(patients, CAUSES)), pd.Series(rng.integers(SITES, size=patients).astype(str), ids)
    controls = {"site": one_hot(sites), "technical": mixed(one_hot(sites).to_numpy(), 8, 0.3)}
    controls |= {"composition": mixed(causes[:, :4], 6, 0.5), "cells": mixed(causes[:, :8], 12, 0.5)}
    folds = pd.Series(np.arange(patients) % 5, ids)
    embedding = mixed(np.hstack([causes, controls["site"]]), FEATURES, 1)
    return Competitor("encoder", embedding, "primary"), Study(mixed(causes, columns, 1), folds, sites, controls)


def every_test(embedding: Competitor, study: Study) -> float:
    """The CPU seconds of a run's three contests and its verdicts."""
    further = further_permutations(study.permutations, targets=study.targets.shape[1], encoders=1)
    study, start = replace(study.only(list(study.targets)), further_permutations=further), time.process_time()
    parts = [score_controls(study), score_encoder(embedding, study), score_model([embedding], study, {"encoder": {}})]
    verdicts = Counter(row.verdict for row in conclude(BenchmarkTables.joined(parts), study).verdicts)
    click.echo(f"{len(study.folds):,} patients: {(seconds := time.process_time() - start):.0f} s, {dict(verdicts)}")
    return seconds


def every_gene(embedding: Competitor, study: Study) -> float:
    start = time.process_time()
    genes = conclude_genes(score_genes(embedding, study, study.targets, {}), {}).genes
    click.echo(f"{sum(genes['q_adjusted'] <= 0.05):,} genes beyond the controls")
    return time.process_time() - start


@click.command(help=__doc__)
@click.argument("work", type=click.Choice([*LIMIT_MINUTES, "patients"]))
def main(work: str) -> None:
    with threadpool_limits(1):
        if work == "patients":
            ratio = every_test(*cohort(10 * PATIENTS, 1)) / every_test(*cohort(PATIENTS, 1))
            click.echo(f"ratio {ratio:.1f} (target {LIMIT_RATIO}), {peak_mb():.0f} MB")
            missed = ratio > LIMIT_RATIO
        else:
            timed, columns = (every_test, TARGETS) if work == "targets" else (every_gene, GENES)
            minutes, peak = timed(*cohort(PATIENTS, columns)) / 60, peak_mb()
            click.echo(f"{minutes:.1f} core-minutes (target {LIMIT_MINUTES[work]}), {peak:.0f} MB (target {LIMIT_MB})")
            missed = minutes > LIMIT_MINUTES[work] or peak > LIMIT_MB
    if missed:
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
