"""Learn numbers or classes from bags, and stop when the training patients who are kept aside stop improving."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import nn

from pyutils.device import task_device
from pyutils.mil.bags import Bags
from pyutils.mil.layers import Dropout, bag_softmax
from pyutils.mil.training import Step, train

WIDTH, GATE_WIDTH, DROPOUT = 256, 128, 0.25
EPOCHS, PATIENCE, RATE = 64, 8, 5e-4
BATCH, BAG = 16, 512
# One patient in this many decides when to stop.
ASIDE = 6

Build = Callable[[], nn.Module]
Read = Callable[[str], np.ndarray]
# From outputs and their `(slides, outputs)` targets to each slide's loss.
Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


class SupervisedAbmil(nn.Module):
    """Gated attention (Ilse et al.), from a list of `(tiles, dimensions)` bags to `(bags, outputs)`.

    With `separate`, each output has an attention of its own.
    """

    centre: torch.Tensor
    scale: torch.Tensor

    def __init__(self, dimensions: int, outputs: int, *, separate: bool = False) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(dimensions))
        self.register_buffer("scale", torch.ones(()))
        self.tiles = nn.Sequential(nn.Linear(dimensions, WIDTH), nn.ReLU(), Dropout(DROPOUT))
        self.value, self.gate = nn.Linear(WIDTH, GATE_WIDTH), nn.Linear(WIDTH, GATE_WIDTH)
        self.score, self.head = nn.Linear(GATE_WIDTH, outputs if separate else 1), nn.Linear(WIDTH, outputs)

    def standardise_by(self, tiles: torch.Tensor) -> None:
        """So that one learning rate suits every encoder."""
        self.centre.copy_(tiles.mean(dim=0))
        self.scale.copy_((tiles - self.centre).std().clamp(1e-12))

    def attend(self, bags: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """The outputs, and the `(bags, tiles, attentions)` that gave them."""
        hidden, sizes = self.tiles((torch.cat(list(bags)) - self.centre) / self.scale), list(map(len, bags))
        logits = self.score(self.value(hidden).tanh() * self.gate(hidden).sigmoid())
        # Each bag's rows, and as padding those that follow them.
        rows = (torch.tensor([0, *sizes[:-1]]).cumsum(0)[:, None] + torch.arange(max(sizes))).clamp(max=len(hidden) - 1)
        attention = bag_softmax(logits[rows], sizes)
        # The head is linear, so pooling its outputs is the same as giving it the pooled tiles.
        return (attention * self.head(hidden)[rows]).sum(dim=1), attention

    def forward(self, bags: Sequence[torch.Tensor]) -> torch.Tensor:
        return self.attend(bags)[0]


def regress(bags: Bags, patient_of: Mapping[str, str], targets: pd.DataFrame, *, seed: int) -> pd.DataFrame:
    """ABMIL's `(patients, columns)` predictions for those who are not among the `targets`, which may have gaps."""
    patients = pd.Series(patient_of).sort_index()
    known, new = patients[patients.isin(targets.index)], patients[~patients.isin(targets.index)]
    centre, scale = targets.mean(), targets.std().clip(1e-12).fillna(1)
    by_slide = ((targets - centre) / scale).loc[known].set_axis(known.index)

    def loss(predicted: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        return ((predicted - truth.nan_to_num()).square() * ~truth.isnan()).mean(dim=1)

    build = partial(SupervisedAbmil, bags[patients.index[0]].deep.shape[1], targets.shape[1], separate=True)
    model = _fit(build, lambda slide: bags[slide].deep, by_slide, kept_aside(known, seed=seed), loss, seed=seed)
    predicted = pd.DataFrame([outputs(model, bags[slide].deep) for slide in new.index], new.index, targets.columns)
    return predicted.groupby(new).mean() * scale + centre


def classify(
    build: Build, read: Read, slides: pd.DataFrame, classes: Sequence[str], *, seed: int
) -> tuple[nn.Module, list[str]]:
    """The network, and the slides that it was trained on. Each has a `patient_id` and `label`. Classes weigh alike."""
    flags = pd.DataFrame({name: slides["label"] == name for name in classes}, dtype=float)
    aside = kept_aside(slides["patient_id"], slides["label"], seed=seed)

    def loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return -(targets * logits.log_softmax(dim=1)).mean(dim=1)

    return _fit(build, read, flags / flags.mean().clip(1e-9), aside, loss, seed=seed), list(slides.index[~aside])


def kept_aside(patients: pd.Series, labels: pd.Series | None = None, *, seed: int) -> pd.Series:
    """For each slide, whether its patient decides when to stop. Each class gives its share, and keeps a patient."""
    strata = (patients.map(lambda _: "") if labels is None else labels).groupby(patients).first()
    shuffled = strata.sample(frac=1, random_state=seed)
    return patients.isin(shuffled.index[shuffled.groupby(shuffled).cumcount() % ASIDE == 1])


def _fit(build: Build, read: Read, targets: pd.DataFrame, aside: pd.Series, loss: Loss, *, seed: int) -> nn.Module:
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

    torch.manual_seed(seed)
    rng, model = np.random.default_rng([seed, 23]), build().to(where)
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
        logits, attention = model.attend([torch.tensor(tiles, dtype=torch.float32, device=model.centre.device)])
        return np.asarray(logits[0].numpy(force=True), float), attention[0, :, 0].numpy(force=True)
