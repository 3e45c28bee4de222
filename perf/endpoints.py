"""Many targets and every gene, for 700 simulated patients and 1,024 features, by CPU time on one core."""

import time
from collections import Counter
from dataclasses import replace

import click
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from perf.resident import peak_mb
from pyutils.benchmark.competitors import score_controls, score_encoder
from pyutils.benchmark.conclusions import conclude
from pyutils.benchmark.genes import conclude_genes, score_genes
from pyutils.benchmark.tables import BenchmarkTables
from pyutils.predict.competitor import Competitor
from pyutils.predict.ensemble import Ensemble
from pyutils.predict.study import Study
from pyutils.readers.covariates import one_hot
from pyutils.verdict.assessment import assess

PATIENTS, FEATURES, SITES, CAUSES = 700, 1024, 20, 30
TARGETS, GENES = 50, 20_000
LIMIT_MINUTES, LIMIT_MB = {"targets": 10, "genes": 5}, 2000


def cohort(columns: int) -> tuple[Competitor, Study]:
    """Every column is predictable beyond the controls, so that no test of the embedding stops early."""
    rng, ids = np.random.default_rng(0), [f"p{number:03d}" for number in range(PATIENTS)]

    def mixed(causes: np.ndarray, width: int, noise: float) -> pd.DataFrame:
        values = causes @ rng.normal(size=(causes.shape[1], width)) / np.sqrt(causes.shape[1])
        return pd.DataFrame(values + rng.normal(0, noise, values.shape), ids).rename(columns=str)

    causes, sites = rng.normal(size=(PATIENTS, CAUSES)), pd.Series(rng.integers(SITES, size=PATIENTS).astype(str), ids)
    controls = {"site": one_hot(sites), "technical": mixed(one_hot(sites).to_numpy(), 8, 0.3)}
    controls |= {"composition": mixed(causes[:, :4], 6, 0.5), "cells": mixed(causes[:, :8], 12, 0.5)}
    folds = pd.Series(np.arange(PATIENTS) % 5, ids)
    embedding = mixed(np.hstack([causes, controls["site"]]), FEATURES, 1)
    return Competitor("encoder", embedding, "primary"), Study(mixed(causes, columns, 1), folds, sites, controls)


def every_gate(embedding: Competitor, study: Study) -> Counter:
    study = study.only(list(study.targets))
    parts = [score_controls(study), score_encoder(embedding, study), assess(Ensemble([embedding], study))[0]]
    return Counter(row.verdict for row in conclude(BenchmarkTables.joined(parts), study).verdicts)


@click.command(help=__doc__)
@click.argument("work", type=click.Choice(list(LIMIT_MINUTES)))
def main(work: str) -> None:
    embedding, study = cohort(TARGETS if work == "targets" else GENES)
    with threadpool_limits(1):
        start = time.process_time()
        if work == "targets":
            click.echo(dict(every_gate(embedding, study)))
        else:
            genes = conclude_genes(score_genes(embedding, study, study.targets, {}), {}).genes
            click.echo(f"{sum(genes['q_adjusted'] <= 0.05):,} genes beyond the controls")
        minutes, peak = (time.process_time() - start) / 60, peak_mb()
        click.echo(f"{minutes:.1f} core-minutes (target {LIMIT_MINUTES[work]}), {peak:.0f} MB (target {LIMIT_MB})")
        if work == "targets":
            start = time.process_time()
            every_gate(embedding, replace(study, targets=study.targets.iloc[:, :1]))
            alone = (time.process_time() - start) / 60
            click.echo(
                f"one target alone: {alone:.1f}; {TARGETS} such runs take {TARGETS * alone / minutes:.0f} times as long"
            )
    if minutes > LIMIT_MINUTES[work] or peak > LIMIT_MB:
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
