"""The ceiling: how well tissues and cells could predict a target, if they were measured perfectly.

A rough control understates what it stands for, and the embedding takes the rest. Let e and c be the scores of the
embedding and of the controls, and s the embedding's score on the controls' prediction, but at most the square root of
their reliability. A target that follows tissues and cells alone has e × s ≤ c, so the ceiling is c / s.
"""

import numpy as np
from scipy.special import ndtr

from pyutils.predict.control_set import ControlSet
from pyutils.predict.endpoints import Endpoint
from pyutils.predict.ensemble import Ensemble
from pyutils.stats.bootstrap import resampled_columns
from pyutils.stats.ridge import Scaling, WholeRidge
from pyutils.verdict.scores import Significance
from pyutils.verdict.tables import CeilingScore


class Ceiling:
    """For `(patients, columns)` of tissues and cells, with the `earlier` gates' controls taken out of everything.

    `counts` are `(1 + resamples, patients)`: the patients as they are, and then each resample.
    """

    def __init__(
        self, model: Ensemble, earlier: ControlSet, controls: np.ndarray, counts: np.ndarray, reliability: float
    ) -> None:
        self._model, self._earlier, self._counts, self._reliability = model, earlier, counts, reliability
        # Scaling fills any gaps too, which the adjustment could not take.
        self._controls = earlier.whole.unexplained(Scaling(controls).apply(controls))
        self._ridge = WholeRidge(self._controls)

    def test(self, target: str, endpoint: Endpoint, slides: np.ndarray, controls: np.ndarray) -> CeilingScore:
        """From the `(1 + resamples, columns)` scores of both."""
        # A class that nothing predicts would add only noise, so each counts by how well both sides predict it.
        weights = np.square((slides[0] + controls[0]).clip(1e-6))
        weights /= weights.sum()
        e, c, s = slides @ weights, controls @ weights, np.full(len(slides), np.sqrt(self._reliability))
        # Fixed predictions cannot be fitted to the controls, so only the stated reliability serves.
        if self._model.can_be_refitted:
            s = (self._agreement(endpoint) @ weights).clip(0, s)
        # A score below 0 is the bias of cross-validation, and must not count against the controls.
        excess, floor = e * s - c, max(c[0], 0)
        return CeilingScore(
            target,
            self._model.name,
            n=len(self._controls),
            rho=e[0],
            rho_controls=c[0],
            agreement=s[0],
            reliability=self._reliability,
            ceiling=min(floor / s[0], 1) if s[0] else 1,
            test=Significance(float(ndtr((floor - e[0] * s[0]) / max(excess[1:].std(), 1e-12)))),
        )

    def _agreement(self, endpoint: Endpoint) -> np.ndarray:
        together = len(endpoint.labels)
        models = self._ridge.fit(self._earlier.whole.unexplained(endpoint.response), together)
        fitted = np.column_stack([model.predict(self._controls) for model in models])
        seen, truth = endpoint.as_scored(*self._model.test(self._earlier).outcome(fitted, together))
        return resampled_columns(seen, truth, self._counts)
