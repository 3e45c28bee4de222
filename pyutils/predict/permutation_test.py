"""Does a model predict a target, or what the controls leave of it? The result is a statistic and its null."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice, tee

import numpy as np

from pyutils.predict.endpoints import CrossValidated, Endpoint
from pyutils.predict.study import Study
from pyutils.stats.adjustment import AdjustedRidge
from pyutils.stats.correlation import column_ranks, pearson
from pyutils.stats.permutation import (
    BLOCK,
    Transform,
    normal_grid,
    normal_scores,
    permutation_blocks,
    sign_blocks,
    until_certain,
)
from pyutils.stats.ridge import CrossValidatedRidge

# Past this share of patients with one value, breaking the ties at random costs too much power.
MOST_TIED = 0.1


@dataclass(frozen=True)
class PermutationResult:
    """For each column of the target: the `(columns,)` statistics, and their `(draws, columns)` null."""

    statistics: np.ndarray
    nulls: np.ndarray
    weights: np.ndarray | None = None

    @property
    def statistic(self) -> float:
        return float(np.average(self.statistics, weights=self.weights))

    @property
    def null(self) -> np.ndarray:
        return np.asarray(np.average(self.nulls, axis=1, weights=self.weights))


@dataclass(frozen=True)
class PermutationTest:
    """The null shuffles what is `unexplained` of a target, within `strata`, and fits the model again.

    What was explained is added back first (Freedman and Lane). A teacher would have nothing to say of shuffled labels,
    so the null has none.
    """

    model: CrossValidated
    strata: np.ndarray | None = None
    unexplained: Transform | None = None
    fewest: int | None = None  # if given, a test stops as soon as it is certain, but a significant one not before this

    def held_out(self, endpoint: Endpoint) -> tuple[np.ndarray, np.ndarray]:
        """The `outcome` for an endpoint, whose response is worked out in each training fold."""
        if not isinstance(self.model, AdjustedRidge):
            return self.outcome(endpoint.response, len(endpoint.labels))
        predicted = self.model.predict_from(endpoint.learned_from, len(endpoint.labels))
        return predicted, self.model.residuals(endpoint.response)

    def outcome(self, response: np.ndarray, together: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Predictions for `(patients, columns)`, and what they are scored against."""
        truth = self.model.residuals(response) if isinstance(self.model, AdjustedRidge) else response
        return self.model.predict(response, together), truth

    def _permuted_outcome(self, responses: np.ndarray, together: int) -> tuple[np.ndarray, np.ndarray]:
        """The same for a block of permutations, by the model's quicker path if it has one."""
        if isinstance(self.model, AdjustedRidge):
            return self.model.permuted(responses, together)
        if isinstance(self.model, CrossValidatedRidge):
            return self.model.predict_permuted(responses, together), responses
        return self.outcome(responses, together)

    def run_all(self, endpoints: Mapping[str, Endpoint], study: Study) -> dict[str, PermutationResult]:
        """With many targets, the continuous ones are tested on their normal scores, which all have one null."""
        sharing = [name for name, endpoint in endpoints.items() if study.has_many_targets and _can_share(endpoint)]
        results = {}
        if sharing:
            # Every target's ties are broken alike, so that its result is the same whichever others are tested.
            values = np.hstack([endpoints[name].response for name in sharing])
            ties = np.random.default_rng([study.seed, 7]).random((len(values), 1)).repeat(len(sharing), axis=1)
            statistics = self.normal_statistics(values, ties)
            nulls = tee(self.normal_null(len(values), study), len(sharing))
            for name, statistic, null in zip(sharing, statistics, nulls, strict=True):
                results[name] = PermutationResult(statistic[None], until_certain(null, statistic, fewest=self.fewest))
        return results | {name: self.run(endpoints[name], study) for name in endpoints if name not in results}

    def run(self, endpoint: Endpoint, study: Study) -> PermutationResult:
        adjusted = self.unexplained is not None
        if endpoint.lesson:
            statistics = endpoint.statistic(*self.held_out(endpoint), adjusted=adjusted)
        else:
            statistics = self._statistics(endpoint, endpoint.response[:, None])[0]
        blocks = self._null(endpoint, self._residuals(endpoint.response), study)
        weights = endpoint.weights(adjusted=adjusted)
        if not (study.stops_early or self.fewest):
            return PermutationResult(statistics, np.vstack(list(blocks)), weights)
        nulls = until_certain(blocks, np.average(statistics, weights=weights), fewest=self.fewest, weights=weights)
        return PermutationResult(statistics, nulls, weights)

    def normal_statistics(self, values: np.ndarray, ties: np.ndarray) -> np.ndarray:
        """ρ for the normal scores, within strata, of what is unexplained in each column of `(patients, columns)`."""
        strata = self._strata(len(values))
        if self.unexplained and (tied := _tied_share(values) > MOST_TIED).any():
            # Equal values would otherwise be put in the order of the controls, which the slides may well predict.
            values = values.copy()
            values[:, tied] = normal_scores(values[:, tied], np.zeros(len(values)), ties=ties[:, tied])
        scores = normal_scores(self._residuals(values), strata, ties=ties)
        return self._statistics(Endpoint(scores[:, 0]), scores[:, :, None])[:, 0]

    def normal_null(self, patients: int, study: Study) -> Iterator[np.ndarray]:
        """The null of those, in `(draws, 1)` blocks."""
        grid = Endpoint(normal_grid(self._strata(patients)))
        return self._null(grid, grid.response, study)

    def _null(self, endpoint: Endpoint, residuals: np.ndarray, study: Study) -> Iterator[np.ndarray]:
        """The `residuals` are the part of the response that is shuffled."""
        explained = (endpoint.response - residuals)[:, None]
        drawing = {"permutations": study.permutations, "seed": study.seed}
        plain = endpoint.kind == "number" and not self.unexplained
        ranks = column_ranks(residuals)[:, 0]

        def shuffled(order: np.ndarray) -> np.ndarray:
            if not plain:
                return self._statistics(endpoint, explained + residuals[order], permuted=True)
            # The ranks of a shuffled target are its ranks, shuffled, which saves half of the sorting.
            return pearson(column_ranks(self._permuted_outcome(residuals[order, 0], 1)[0]), ranks[order])[:, None]

        def flipped(signs: np.ndarray) -> np.ndarray:
            """A residual's spread follows the time observed, so it stays with its patient."""
            return self._statistics(endpoint, explained + residuals[:, None] * signs[..., None], permuted=True)

        orders = permutation_blocks(len(residuals), strata=self.strata, **drawing)
        work, draws = (shuffled, orders) if endpoint.ranked else (flipped, sign_blocks(len(residuals), **drawing))
        with ThreadPoolExecutor(study.threads) as pool:
            while blocks := list(islice(draws, study.threads)):
                yield from pool.map(work, blocks)

    def _statistics(self, endpoint: Endpoint, responses: np.ndarray, *, permuted: bool = False) -> np.ndarray:
        """`(draws, columns)` from `(patients, draws, columns)`."""
        patients, draws, columns = responses.shape
        outcome = self._permuted_outcome if permuted or isinstance(self.model, AdjustedRidge) else self.outcome
        step, parts = max(BLOCK // columns, 1), []
        for start in range(0, draws, step):
            block = responses[:, start : start + step].reshape(patients, -1)
            parts.append(endpoint.statistic(*outcome(block, columns), adjusted=self.unexplained is not None))
        return np.concatenate(parts).reshape(draws, columns)

    def _residuals(self, response: np.ndarray) -> np.ndarray:
        return self.unexplained(response) if self.unexplained else response

    def _strata(self, patients: int) -> np.ndarray:
        return np.zeros(patients) if self.strata is None else np.unique(self.strata, return_inverse=True)[1]


def _can_share(endpoint: Endpoint) -> bool:
    return endpoint.kind == "number" and not endpoint.lesson and bool(_tied_share(endpoint.response)[0] <= MOST_TIED)


def _tied_share(values: np.ndarray) -> np.ndarray:
    """For each column, the share of patients who have its commonest value."""
    return np.array([np.unique(column, return_counts=True)[1].max() for column in values.T]) / len(values)
