"""A grid of the paper's size against a scikit-learn loop, on one core each; then the memory of a large cohort."""

import time
from dataclasses import replace

import click
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from perf.loop import simulated_features, timed_loop
from perf.resident import peak_mb
from pyutils.benchmark.competitors import score_encoder
from pyutils.benchmark.harness import score
from pyutils.predict.competitor import Competitor
from pyutils.predict.ensemble import Ensemble
from pyutils.predict.study import Study
from pyutils.readers.covariates import one_hot
from pyutils.verdict.assessment import assess

TARGET_RATIO, TARGET_MB = 500, 4000
WIDTHS = (32, 32, 384, 512, 768, 768, 768, 1024, 1024, 1280, 1536)
SAMPLE = 8


def simulated_study(patients: int, rng: np.random.Generator) -> Study:
    ids = [f"p{number:04d}" for number in range(patients)]
    targets = pd.DataFrame(rng.normal(size=(patients, 4)), ids, list("abcd"))
    return Study(targets, pd.Series(np.arange(patients) % 5, ids))


def embedding(study: Study, width: int, rng: np.random.Generator) -> Competitor:
    return Competitor(
        "simulated", pd.DataFrame(simulated_features(len(study.folds), width, rng), study.folds.index), "primary"
    )


@click.command(help=__doc__)
def main() -> None:
    rng = np.random.default_rng(0)
    study, ours, loop = simulated_study(285, rng), 0.0, 0.0
    with threadpool_limits(1):
        for width in WIDTHS:
            competitor = embedding(study, width, rng)
            start = time.perf_counter()
            score(competitor, study)
            ours += time.perf_counter() - start
            shuffled = rng.permuted(np.tile(study.targets.to_numpy(), SAMPLE // 4), axis=0)
            loop += (
                timed_loop(competitor.values.to_numpy(), shuffled, study.folds.to_numpy())[1] * 4 * study.permutations
            )
    click.echo(
        f"grid: {ours:.0f} s, loop {loop:.0f} s ({SAMPLE} timed), ratio {loop / ours:.0f} (target {TARGET_RATIO})"
    )

    # Permutations go in blocks, so more than one block of them would take longer but no more memory.
    study = simulated_study(3000, rng)
    sites = pd.Series(rng.integers(20, size=3000).astype(str), study.folds.index, name="site")
    controls = {"site": one_hot(sites), "composition": embedding(study, 5, rng).values}
    large = replace(study, targets=study.targets[["a"]], sites=sites, controls=controls, permutations=256)
    start = time.perf_counter()
    score_encoder(wide := embedding(study, 2560, rng), large)
    assess(Ensemble([wide], large))
    peak = peak_mb()
    click.echo(f"3,000 × 2,560, every test: {peak:.0f} MB (target {TARGET_MB}), {time.perf_counter() - start:.0f} s")
    if loop / ours < TARGET_RATIO or peak > TARGET_MB:
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
