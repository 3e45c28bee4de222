"""GECKO's rivals that learn from labels."""

import numpy as np
import pandas as pd
import torch
from torch import nn

from pyutils.gecko.conceppath import ConcepPath
from pyutils.gecko.concepts import Prior, unit
from pyutils.gecko.settings import ABMIL
from pyutils.mil.abmil import SupervisedAbmil
from pyutils.mil.bags import Bag, Bags
from pyutils.mil.supervised import fit


def tiles_for(method: str, bag: Bag, prior: Prior) -> np.ndarray:
    if method == ABMIL:
        return bag.deep
    return prior.concepts.joint(bag.concept) if prior.concepts.has_text.all() else unit(bag.concept - prior.centre)


def classifier(method: str, dimensions: int, prior: Prior) -> nn.Module:
    return SupervisedAbmil(dimensions, len(prior.concepts.classes)) if method == ABMIL else ConcepPath(prior)


def fit_classifier(
    method: str, bags: Bags, prior: Prior, slides: pd.DataFrame, aside: pd.Series, *, seed: int
) -> nn.Module:
    """`slides` has the `patient_id` and `label` of each labelled training slide. Classes weigh the same.

    Those that are `aside` decide when to stop.
    """
    torch.manual_seed(seed)
    model = classifier(method, bags[slides.index[0]].deep.shape[1], prior)
    flags = pd.DataFrame({name: slides["label"] == name for name in prior.concepts.classes}, dtype=float)
    weighted = flags / flags.mean().clip(1e-9)

    def loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return -(targets * logits.log_softmax(dim=1)).mean(dim=1)

    return fit(model, lambda slide: tiles_for(method, bags[slide], prior), weighted, aside, loss, seed=seed)
