"""Does a model predict a target, or what the controls leave of it? Each answer is a statistic and its null."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice, tee

import numpy as np

from pyutils.benchmark.endpoints import CrossValidated, Endpoint, predict
from pyutils.benchmark.study import Study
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
class Answer:
    """For each column of the target: the `(columns,)` statistics, and their `(draws, columns)` null."""

    statistics: np.ndarray
    nulls: np.ndarray

    @property
    def statistic(self) -> float:
        return float(self.statistics.mean())

    @property
    def null(self) -> np.ndarray:
        return self.nulls[:, 0] if self.nulls.shape[1] == 1 else self.nulls.mean(axis=1)


@dataclass(frozen=True)
class Question:
    """The null shuffles what is `unexplained` of a target, within `strata`, and fits the model again.

    What was explained is added back first (Freedman and Lane).
    """

    model: CrossValidated
    strata: np.ndarray | None = None
    unexplained: Transform | None = None
    fewest: int | None = None  # if given, a test stops as soon as it is certain, but a significant one not before this

    def held_out(self, endpoint: Endpoint) -> tuple[np.ndarray, np.ndarray]:
        """The `outcome` for an endpoint, whose response is worked out in each training fold."""
        if not isinstance(self.model, AdjustedRidge):
            return self.outcome(endpoint.response, len(endpoint.labels))
        predicted = self.model.predict_from(endpoint.training_response, len(endpoint.labels))
        return predicted, self.model.residuals(endpoint.response)

    def outcome(self, response: np.ndarray, together: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Predictions for `(patients, columns)`, and what they are scored against."""
        truth = self.model.residuals(response) if isinstance(self.model, AdjustedRidge) else response
        return predict(self.model, response, together), truth

    def _permuted_outcome(self, given: np.ndarray, together: int) -> tuple[np.ndarray, np.ndarray]:
        """The same for a block of permutations, by the model's quicker path if it has one."""
        if isinstance(self.model, AdjustedRidge):
            return self.model.permuted(given, together)
        if isinstance(self.model, CrossValidatedRidge):
            return self.model.predict_permuted(given, together), given
        return predict(self.model, given, together), given

    def answers(self, endpoints: Mapping[str, Endpoint], study: Study) -> dict[str, Answer]:
        """With many targets, the continuous ones are tested on their normal scores, which all have one null."""
        sharing = {name: own for name, own in endpoints.items() if study.has_many_targets and _is_continuous(own)}
        found = {}
        if sharing:
            # Every target's ties are broken alike, so that its result is the same whichever others are tested.
            values = np.hstack([own.response for own in sharing.values()])
            ties = np.random.default_rng([study.seed, 7]).random((len(values), 1)).repeat(len(sharing), axis=1)
            statistics = self.normal_statistics(values, ties)
            nulls = tee(self.normal_null(len(values), study), len(sharing))
            for name, statistic, null in zip(sharing, statistics, nulls, strict=True):
                found[name] = Answer(statistic[None], until_certain(null, statistic, fewest=self.fewest))
        return found | {name: self.answer(own, study) for name, own in endpoints.items() if name not in sharing}

    def answer(self, endpoint: Endpoint, study: Study) -> Answer:
        statistics = self._statistics(endpoint, endpoint.response[:, None])[0]
        blocks = self._null(endpoint, self._left(endpoint.response), study)
        if study.has_many_targets or self.fewest:
            return Answer(statistics, until_certain(blocks, statistics.mean(), fewest=self.fewest))
        return Answer(statistics, np.vstack(list(blocks)))

    def normal_statistics(self, values: np.ndarray, ties: np.ndarray) -> np.ndarray:
        """ρ for the normal scores, within strata, of what is unexplained in each column of `(patients, columns)`."""
        strata = self._strata(len(values))
        if self.unexplained and (tied := _tied_share(values) > MOST_TIED).any():
            # Equal values would otherwise be put in the order of the controls, which the slides may well predict.
            values = values.copy()
            values[:, tied] = normal_scores(values[:, tied], np.zeros(len(values)), ties=ties[:, tied])
        scores = normal_scores(self._left(values), strata, ties=ties)
        return self._statistics(Endpoint(scores[:, 0]), scores[:, :, None])[:, 0]

    def normal_null(self, patients: int, study: Study) -> Iterator[np.ndarray]:
        """The null of those, in `(draws, 1)` blocks."""
        grid = Endpoint(normal_grid(self._strata(patients)))
        return self._null(grid, grid.response, study)

    def _null(self, endpoint: Endpoint, left: np.ndarray, study: Study) -> Iterator[np.ndarray]:
        """`left` is the part of the response that is shuffled."""
        explained = (endpoint.response - left)[:, None]
        drawing = {"permutations": study.permutations, "seed": study.seed}
        plain = endpoint.kind == "number" and not self.unexplained
        ranks = column_ranks(left)[:, 0]

        def shuffled(order: np.ndarray) -> np.ndarray:
            if not plain:
                return self._statistics(endpoint, explained + left[order], permuted=True)
            # The ranks of a shuffled target are its ranks, shuffled, which saves half of the sorting.
            return pearson(column_ranks(self._permuted_outcome(left[order, 0], 1)[0]), ranks[order])[:, None]

        def flipped(signs: np.ndarray) -> np.ndarray:
            """A residual's spread follows the time observed, so it stays with its patient."""
            return self._statistics(endpoint, explained + left[:, None] * signs[..., None], permuted=True)

        orders = permutation_blocks(len(left), strata=self.strata, **drawing)
        work, draws = (shuffled, orders) if endpoint.ranked else (flipped, sign_blocks(len(left), **drawing))
        with ThreadPoolExecutor(study.threads) as pool:
            while blocks := list(islice(draws, study.threads)):
                yield from pool.map(work, blocks)

    def _statistics(self, endpoint: Endpoint, responses: np.ndarray, *, permuted: bool = False) -> np.ndarray:
        """`(draws, columns)` from `(patients, draws, columns)`."""
        patients, draws, columns = responses.shape
        permuted |= isinstance(self.model, AdjustedRidge)
        adjusted, step, found = self.unexplained is not None, max(BLOCK // columns, 1), []
        for start in range(0, draws, step):
            outcome = (self._permuted_outcome if permuted else self.outcome)(
                responses[:, start : start + step].reshape(patients, -1), columns
            )
            found.append(endpoint.statistic(*outcome, adjusted=adjusted))
        return np.concatenate(found).reshape(draws, columns)

    def _left(self, response: np.ndarray) -> np.ndarray:
        return self.unexplained(response) if self.unexplained else response

    def _strata(self, patients: int) -> np.ndarray:
        return np.zeros(patients) if self.strata is None else np.unique(self.strata, return_inverse=True)[1]


def _is_continuous(endpoint: Endpoint) -> bool:
    return endpoint.kind == "number" and bool(_tied_share(endpoint.response)[0] <= MOST_TIED)


def _tied_share(values: np.ndarray) -> np.ndarray:
    """For each column, the share of patients who have its commonest value."""
    return np.array([np.unique(column, return_counts=True)[1].max() for column in values.T]) / len(values)
