"""Is one model's ρ higher than another's on the same patients?"""

import numpy as np

from pyutils.stats.bootstrap import percentile_interval, resample_counts, resampled_rho
from pyutils.stats.correlation import as_columns, column_ranks, rho
from pyutils.stats.estimate import Estimate
from pyutils.stats.permutation import p_value, sign_blocks, until_certain

# Out-of-fold predictions share their training data, which resampling patients does not see. Without this factor
# the test rejects 14 to 22% of true nulls under a weak signal.
WIDENING = np.sqrt(2)


def widened(observed: float, resampled: np.ndarray) -> Estimate:
    low, high = (observed + WIDENING * (end - observed) for end in percentile_interval(resampled))
    return Estimate(float(observed), float(low), float(high))


def rho_difference(
    first: np.ndarray, second: np.ndarray, target: np.ndarray, *, seed: int, ranked: bool = True
) -> Estimate:
    """Two predictions of one target, as `correlation.rho` takes them."""
    counts = resample_counts(len(target), seed=seed)
    return widened(
        rho(first, target, ranked=ranked) - rho(second, target, ranked=ranked),
        resampled_rho(first, target, counts, ranked=ranked) - resampled_rho(second, target, counts, ranked=ranked),
    )


def swap_test(
    first: np.ndarray,
    second: np.ndarray,
    target: np.ndarray,
    *,
    permutations: int,
    seed: int,
    ranked: bool = True,
    stop_early: bool = False,
) -> float:
    """Two-sided, exchanging the two models' ranked, or else standardised, predictions patient by patient."""
    a, b, y = (_unit(as_columns(values), ranked) for values in (first, second, target))
    middle, half = (a + b) / 2, (a - b) / 2
    # Every sum that the correlation of `middle + signs * half` with the target needs is linear in the signs.
    terms = np.hstack([middle * half, half, half * y])

    def difference(signs: np.ndarray) -> np.ndarray:
        cross, total, product = np.hsplit(signs.T @ terms, 3)
        squares, shared = (middle**2 + half**2).sum(axis=0) - total**2 / len(y), (middle * y).sum(axis=0)
        one, other = ((shared + sign * product) / np.sqrt((squares + 2 * sign * cross).clip(1e-12)) for sign in (1, -1))
        return np.asarray(WIDENING * np.abs((one - other).mean(axis=1)))

    observed = abs(((a - b) * y).sum(axis=0).mean())
    blocks = map(difference, sign_blocks(len(y), permutations=permutations, seed=seed))
    return p_value(observed, until_certain(blocks, observed) if stop_early else np.concatenate(list(blocks)))


def _unit(values: np.ndarray, ranked: bool) -> np.ndarray:
    values = column_ranks(values) if ranked else values
    centred = values - values.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return np.asarray(centred / np.where(lengths > 0, lengths, 1))
