"""Split the covariance of predictions and a target among sites and measurements."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyutils.stats.bootstrap import percentile_interval
from pyutils.stats.estimate import Estimate
from pyutils.stats.ridge import Scaling

MOST_CHOSEN = 10


@dataclass(frozen=True)
class Shares:
    """Sums of products of predictions and target, in each resample of the patients."""

    sites: np.ndarray  # (resamples,)
    columns: np.ndarray  # (resamples, columns)
    total: np.ndarray  # (resamples,)

    def __add__(self, other: "Shares") -> "Shares":
        return Shares(self.sites + other.sites, self.columns + other.columns, self.total + other.total)


def within(values: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """`(patients, columns)`, less the mean of each patient's site."""
    return np.asarray(values - pd.DataFrame(values).groupby(sites).transform("mean").to_numpy())


def share_of(part: np.ndarray, total: np.ndarray, *, share: float | None = None) -> Estimate:
    """The ratio of two `(resamples,)` sums, by default that of their means, with its interval.

    A resample's total may be near zero, so its share is taken to first order and not by dividing.
    """
    share = float(part.mean() / total.mean() if share is None else share)
    return Estimate(share, *percentile_interval(share + (part - share * total) / total.mean()))


class Measurements:
    """`(patients, columns)`, compared within their `sites`. `counts` is `(resamples, patients)`.

    Each resample chooses the few columns that explain the target. A column is credited with its coefficient times its
    covariance with the predictions. Columns that the data cannot tell apart take turns, and so share the credit.
    """

    def __init__(self, values: np.ndarray, sites: np.ndarray, counts: np.ndarray) -> None:
        self._sites, self._counts = sites, counts.astype(float)
        self.inside = within(Scaling(values).apply(values), sites)
        self._squares = self._counts @ np.square(self.inside)
        self._freedom = max(len(values) - len(np.unique(sites)), 1)

    def shares(self, predicted: np.ndarray, target: np.ndarray) -> Shares:
        """Of two `(patients,)` arrays."""
        pair = np.column_stack([predicted - predicted.mean(), target - target.mean()])
        inside, total = within(pair, self._sites), self._counts @ pair.prod(axis=1)
        # Sites' means differ a little by chance alone, and that much goes back to what happens within them.
        counts = self._counts * (len(pair) - 1) / self._freedom
        columns = self._coefficients(inside[:, 1]) * ((counts * inside[:, 0]) @ self.inside)
        return Shares(total - counts @ inside.prod(axis=1), columns, total)

    def _coefficients(self, target: np.ndarray) -> np.ndarray:
        """`(resamples, columns)` of least squares, on columns that are added while the extended BIC improves."""
        counts, values, every = self._counts, self.inside, np.arange(len(self._counts))
        # Of each column and of the target, what those chosen so far leave.
        products, squares, left = (counts * target) @ values, self._squares.copy(), counts @ np.square(target)
        # Copies of a column would otherwise all lose to the first.
        ties = 1 + 1e-6 * np.random.default_rng(0).random(squares.shape)
        steps = min(MOST_CHOSEN, values.shape[1])
        # Rows of the Cholesky factor of the columns' products. They are 0 once a resample has stopped.
        factor, solved = np.zeros((len(counts), steps, values.shape[1])), np.zeros((len(counts), steps))
        chosen, going = np.zeros((len(counts), steps), int), np.zeros((len(counts), steps), bool)
        for step in range(steps):
            gains = np.square(products) / np.where(squares > 1e-8 * len(values), squares, np.inf)
            best = chosen[:, step] = (gains * ties).argmax(axis=1)
            gain = gains[every, best]
            going[:, step] = gain * (self._freedom - step - 1) > np.log(values.size) * (left - gain).clip(1e-9)
            if not going[:, step].any():
                break
            scale = going[:, step] / np.sqrt(squares[every, best].clip(1e-12))
            row = (counts * values.T[best]) @ values - np.einsum("rs,rsc->rc", factor[every, :, best], factor)
            factor[:, step], solved[:, step] = row * scale[:, None], products[every, best] * scale
            products -= factor[:, step] * solved[:, [step]]
            squares -= np.square(factor[:, step])
            left -= np.square(solved[:, step])
        triangle = np.take_along_axis(factor, chosen[:, None, :], axis=2) + ~going[:, :, None] * np.eye(steps)
        coefficients = np.zeros(squares.shape)
        np.add.at(coefficients, (every[:, None], chosen), np.linalg.solve(triangle, solved[..., None])[..., 0])
        return coefficients
