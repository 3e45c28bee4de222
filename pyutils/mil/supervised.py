"""Train on labels, and stop when a part of the training patients that is kept aside stops improving."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy

import numpy as np
import pandas as pd
import torch
from torch import nn

from pyutils.device import task_device
from pyutils.mil.abmil import SupervisedAbmil
from pyutils.mil.bags import Bags
from pyutils.mil.training import Step, train

EPOCHS, PATIENCE, RATE = 64, 8, 5e-4
BATCH, BAG = 16, 512
# One patient in this many decides when to stop.
ASIDE = 6

Read = Callable[[str], np.ndarray]
# From outputs and their `(slides, outputs)` targets to each slide's loss.
Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def regress(bags: Bags, patient_of: Mapping[str, str], targets: pd.DataFrame, *, seed: int) -> pd.DataFrame:
    """ABMIL's `(patients, columns)` predictions for those who are not among the `targets`, which may have gaps."""
    torch.manual_seed(seed)
    owners = pd.Series(patient_of).sort_index()
    known, centre, scale = owners.isin(targets.index), targets.mean(), targets.std().clip(1e-12).fillna(1)
    model = SupervisedAbmil(bags[owners.index[0]].deep.shape[1], targets.shape[1], separate=True)
    by_slide = ((targets - centre) / scale).loc[owners[known]].set_axis(owners.index[known])

    def loss(predicted: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        return ((predicted - truth.nan_to_num()).square() * ~truth.isnan()).mean(dim=1)

    fit(model, lambda slide: bags[slide].deep, by_slide, kept_aside(owners[known], seed=seed), loss, seed=seed)
    new = owners[~known]
    predicted = pd.DataFrame([outputs(model, bags[slide].deep) for slide in new.index], new.index, targets.columns)
    return predicted.groupby(new).mean() * scale + centre


def kept_aside(patients: pd.Series, labels: pd.Series | None = None, *, seed: int) -> pd.Series:
    """For each slide, whether its patient decides when to stop. Each class gives its share, and keeps a patient."""
    strata = (patients.map(lambda _: "") if labels is None else labels).groupby(patients).first()
    shuffled = strata.sample(frac=1, random_state=seed)
    return patients.isin(shuffled.index[shuffled.groupby(shuffled).cumcount() % ASIDE == 1])


def fit(model: nn.Module, read: Read, targets: pd.DataFrame, aside: pd.Series, loss: Loss, *, seed: int) -> nn.Module:
    """The model at its best epoch on the slides that are `aside`; or at its last, if there are none."""
    where, training, checking = task_device(), targets.index[~aside], targets.index[aside]

    def drawn(slide: str, rng: np.random.Generator, size: int = BAG) -> torch.Tensor:
        tiles = read(slide)
        return torch.as_tensor(tiles[rng.permutation(len(tiles))[:size]], dtype=torch.float32, device=where)

    def losses(slides: pd.Index, rng: np.random.Generator) -> torch.Tensor:
        truth = torch.tensor(targets.loc[slides].to_numpy(), dtype=torch.float32, device=where)
        return loss(model([drawn(slide, rng) for slide in slides]), truth)

    def batches(slides: pd.Index) -> list[pd.Index]:
        return [slides[start : start + BATCH] for start in range(0, len(slides), BATCH)]

    rng, model = np.random.default_rng([seed, 23]), model.to(where)
    if isinstance(model, SupervisedAbmil):
        model.standardise_by(torch.cat([drawn(slide, rng, 8) for slide in training]))

    def steps(epoch: int) -> Iterator[Step]:
        for slides in batches(training[rng.permutation(len(training))]):
            yield Step(losses(slides, rng).mean(), RATE)

    best = (np.inf, 0, deepcopy(model.state_dict()))
    for epoch, _ in enumerate(train(model, steps, epochs=EPOCHS)):
        with torch.no_grad():
            same = np.random.default_rng([seed, 24])
            checked = sum(losses(slides, same).sum().item() for slides in batches(checking))
        if checked <= best[0]:
            best = checked, epoch, deepcopy(model.state_dict())
        elif epoch - best[1] >= PATIENCE:
            break
    model.load_state_dict(best[2])
    return model


def outputs(model: nn.Module, tiles: np.ndarray) -> np.ndarray:
    """For all tiles of one slide."""
    with torch.inference_mode():
        bag = torch.tensor(tiles, dtype=torch.float32, device=next(model.parameters()).device)
        return np.asarray(model([bag])[0].numpy(force=True), float)


def with_attention(model: SupervisedAbmil, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same, and the first attention."""
    with torch.inference_mode():
        found, attention = model.attend([torch.tensor(tiles, dtype=torch.float32, device=model.centre.device)])
        return np.asarray(found[0].numpy(force=True), float), attention[0, :, 0].numpy(force=True)
