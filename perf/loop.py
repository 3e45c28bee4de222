"""The baseline for the harness: the obvious loop over scikit-learn, and simulated features to run it on."""

import time

import numpy as np
from scipy.stats import spearmanr
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pyutils.stats.ridge import PENALTIES


def simulated_features(patients: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(size=(patients, 20)) @ rng.normal(size=(20, dimensions)) + rng.normal(size=(patients, dimensions))


def timed_loop(features: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> tuple[np.ndarray, float]:
    """ρ for each column of `(patients, targets)`, and the seconds that one took."""
    model = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), RidgeCV(PENALTIES))
    start = time.perf_counter()
    scores = [spearmanr(y, cross_val_predict(model, features, y, cv=PredefinedSplit(folds)))[0] for y in targets.T]
    return np.array(scores), (time.perf_counter() - start) / len(scores)
