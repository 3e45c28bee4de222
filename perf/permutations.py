"""10,000 permutations at 285 × 1,536 against a scikit-learn loop, on simulated features and the same cores."""

import resource
import time

import click
import numpy as np
from scipy.stats import spearmanr
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from pyutils.stats.permutation import null_spearman, permutation_blocks
from pyutils.stats.ridge import PENALTIES, CrossValidatedRidge

TARGET_RATIO = 500
TARGET_MB = 1000


@click.command(help=__doc__)
@click.option("--permutations", default=10_000)
@click.option("--sample", default=20, help="Permutations on which the loop is timed.")
@click.option("--threads", default=1)
def main(permutations: int, sample: int, threads: int) -> None:
    rng = np.random.default_rng(0)
    features = rng.normal(size=(285, 20)) @ rng.normal(size=(20, 1536)) + rng.normal(size=(285, 1536))
    target, folds = features[:, 0] + rng.normal(size=285), np.arange(285) % 5
    model = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), RidgeCV(PENALTIES))
    shuffled = target[next(permutation_blocks(285, permutations=sample, seed=0))].T

    ours, loop = [], []
    with threadpool_limits(threads):
        for _ in range(3):
            start = time.perf_counter()
            null = null_spearman(
                CrossValidatedRidge(features, folds).predict, target, permutations=permutations, seed=0
            )
            ours.append(time.perf_counter() - start)
            start = time.perf_counter()
            slow = [spearmanr(y, cross_val_predict(model, features, y, cv=PredefinedSplit(folds)))[0] for y in shuffled]
            loop.append((time.perf_counter() - start) * permutations / len(slow))

    ratio = np.median(loop) / np.median(ours)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    click.echo(
        f"batched {np.median(ours):.2f} s, loop {np.median(loop):.0f} s (timed on {len(slow)}), {threads} thread(s)"
    )
    click.echo(f"ratio {ratio:.0f} (target {TARGET_RATIO}), peak memory {peak_mb:.0f} MB (target {TARGET_MB})")
    click.echo(f"largest difference in ρ: {np.abs(null[: len(slow)] - slow).max():.1e}")
    if ratio < TARGET_RATIO or peak_mb > TARGET_MB:
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
