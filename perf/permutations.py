"""10,000 permutations at 285 × 1,536 against a scikit-learn loop, on simulated features and one core each."""

import time

import click
import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from perf.resident import peak_mb
from pyutils.predict.endpoints import Endpoint
from pyutils.predict.permutation_test import PermutationTest
from pyutils.predict.study import Study
from pyutils.stats.permutation import permutation_blocks
from pyutils.stats.ridge import PENALTIES, CrossValidatedRidge

TARGET_RATIO, TARGET_MB = 500, 1000
PERMUTATIONS, SAMPLE = 10_000, 10


def timed_loop(features: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> tuple[np.ndarray, float]:
    """ρ for each column of `(patients, targets)`, and the seconds that one took."""
    model = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), RidgeCV(PENALTIES))
    start = time.perf_counter()
    scores = [spearmanr(y, cross_val_predict(model, features, y, cv=PredefinedSplit(folds)))[0] for y in targets.T]
    return np.array(scores), (time.perf_counter() - start) / len(scores)


@click.command(help=__doc__)
def main() -> None:
    rng = np.random.default_rng(0)
    features = rng.normal(size=(285, 20)) @ rng.normal(size=(20, 1536)) + rng.normal(size=(285, 1536))
    target, folds = features[:, 0] + rng.normal(size=285), np.arange(285) % 5
    shuffled = target[next(permutation_blocks(285, permutations=SAMPLE, seed=0))]
    study = Study(pd.DataFrame({"y": target}), pd.Series(folds), permutations=PERMUTATIONS)
    ours, loop = [], []
    with threadpool_limits(1):
        for _ in range(3):
            start = time.perf_counter()
            null = (
                PermutationTest(CrossValidatedRidge(features, folds)).run_all({"y": Endpoint(target)}, study)["y"].null
            )
            ours.append(time.perf_counter() - start)
            expected, seconds = timed_loop(features, shuffled, folds)
            loop.append(seconds * PERMUTATIONS)

    ratio = np.median(loop) / np.median(ours)
    peak = peak_mb()
    click.echo(f"batched {np.median(ours):.2f} s, loop {np.median(loop):.0f} s (timed on {SAMPLE})")
    click.echo(f"ratio {ratio:.0f} (target {TARGET_RATIO}), peak memory {peak:.0f} MB (target {TARGET_MB})")
    click.echo(f"largest difference in ρ: {np.abs(null[:SAMPLE] - expected).max():.1e}")
    if ratio < TARGET_RATIO or peak > TARGET_MB:
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
