"""RNA as a teacher. A label is a noisy view of a tumour, and its RNA is a better one.

In each training fold, ridge predicts the label from the RNA, and the slides learn a blend of the label and of that
prediction. Each patient's prediction is made without them, or it would only repeat their label.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from hashlib import sha256

import numpy as np
import pandas as pd

from pyutils.predict.endpoints import Endpoint
from pyutils.stats.ridge import Ridge, decompose

# Of the blend. The label has the rest.
TEACHERS_SHARE = 0.7
FEWEST_WITH_RNA = 20
# Each patient's RNA is scaled to about this squared length, which puts the best penalty well inside ridge's grid.
SQUARED_LENGTH = 1000


class Teacher:
    def __init__(self, sketch: pd.DataFrame) -> None:
        """`sketch` is `(patients, sums of genes)`, for those who have RNA."""
        self.sketch = sketch
        self._lessons: dict[bytes, np.ndarray] = {}

    @cached_property
    def _profiles(self) -> np.ndarray:
        """As few columns as keep every distance between patients, which is all that ridge sees."""
        values = self.sketch.to_numpy()
        basis, eigenvalues = decompose(values - values.mean(axis=0))
        return np.asarray(basis * np.sqrt(eigenvalues))

    def teaching(self, endpoints: Mapping[str, Endpoint], patients: Sequence[str]) -> dict[str, Endpoint]:
        """Those endpoints of those patients, with their lessons. None, if too few patients have RNA."""
        rows = self.sketch.index.get_indexer(patients)
        if np.count_nonzero(rows >= 0) < FEWEST_WITH_RNA:
            return {}

        def lesson(target: str, train: np.ndarray) -> np.ndarray:
            def key(name: str) -> bytes:
                return sha256(rows[train].tobytes() + endpoints[name].training_response(train).tobytes()).digest()

            # All of the targets are taught at once, since the fit to the RNA is most of the work.
            if (wanted := key(target)) not in self._lessons:
                labels = [endpoint.training_response(train) for endpoint in endpoints.values()]
                self._lessons.update(zip(map(key, endpoints), self._blended(rows[train], labels), strict=True))
            return self._lessons[wanted]

        return {name: replace(endpoint, lesson=partial(lesson, name)) for name, endpoint in endpoints.items()}

    def _blended(self, rows: np.ndarray, labels: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each `(patients, columns)` of labels. A patient with no RNA, whose row is −1, keeps their own."""
        has_rna, lessons = rows >= 0, [columns.copy() for columns in labels]
        profiles = self._profiles[rows[has_rna]]
        if len(profiles) < FEWEST_WITH_RNA or not np.ptp(profiles, axis=0).any():
            return lessons
        profiles -= profiles.mean(axis=0)
        ridge = Ridge(profiles * np.sqrt(SQUARED_LENGTH * len(profiles)) / np.linalg.norm(profiles))
        for lesson in lessons:
            label = lesson[has_rna] - (mean := lesson[has_rna].mean(axis=0))
            penalty = ridge.solve(label, label.shape[1])[0][0]
            blend = (1 - TEACHERS_SHARE) * label + TEACHERS_SHARE * ridge.left_out(label, penalty)
            blend -= blend.mean(axis=0)
            # Back in the label's units. Where the RNA knows nothing, this gives the label itself.
            lesson[has_rna] = mean + blend * np.vdot(blend, label) / (np.vdot(blend, blend) or 1)
        return lessons
