"""Pretrain GECKO, or one of its rivals, without labels."""

import logging
import math
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn

from pyutils.gecko.concepts import Prior
from pyutils.gecko.objectives import Batch, Objective
from pyutils.gecko.settings import WITHOUT_CONCEPTS, Settings
from pyutils.gecko.tables import Epoch
from pyutils.mil.bags import Bags, filled
from pyutils.mil.training import Step, train
from pyutils.task.errors import InputError

log = logging.getLogger(__name__)

LOWEST_RATE, WARM_UP = 1e-8, 0.1


@dataclass(frozen=True)
class Sampler:
    """From training slides to batches."""

    method: str
    bags: Bags
    patient_of: Mapping[str, str]  # of the training slides
    prior: Prior
    genes: pd.DataFrame | None  # (patients, genes), standardised
    settings: Settings
    device: torch.device
    threads: int = 1

    @property
    def steps(self) -> int:
        """In an epoch. Slides are spread evenly over them, at least two to each."""
        return min(-(-len(self.patient_of) // self.settings.batch), len(self.patient_of) // 2)

    @cached_property
    def cap(self) -> int:
        return min(self.settings.bag, max(map(self.bags.tiles, self.patient_of)))

    def epoch(self, number: int) -> Iterator[Batch]:
        """Only the seed and the epoch's number decide its batches. A GPU's next is read while it computes."""
        rng = np.random.default_rng([self.settings.seed, 20, number])
        groups = np.array_split(rng.permutation(sorted(self.patient_of)), self.steps)
        plans = [(slides, self._size(rng), rng.spawn(len(slides))) for slides in groups]
        with ThreadPoolExecutor(self.threads) as readers, ThreadPoolExecutor(1) as ahead:
            if self.device.type == "cpu":
                yield from (self._batch(*plan, readers) for plan in plans)
                return
            pending = ahead.submit(self._batch, *plans[0], readers)
            for plan in plans[1:]:
                ready, pending = pending.result(), ahead.submit(self._batch, *plan, readers)
                yield ready
            yield pending.result()

    def _size(self, rng: np.random.Generator) -> int:
        """GECKO's bags hold from a quarter of the cap, 512 of 2,048, but more than K where the slides allow it."""
        if self.method in WITHOUT_CONCEPTS:
            return self.cap + self.cap % 2
        fewest = min(max(self.cap // 4, self.settings.top_k + 1), self.cap)
        return int(rng.integers(fewest, max(self.cap, fewest + 1)))

    def _tiles(self, tiles: int, size: int, rng: np.random.Generator) -> np.ndarray:
        if self.method == "tangle":
            return rng.integers(tiles, size=size)
        if self.method == "intra" and tiles > 1:
            return np.concatenate([filled(half, size // 2, rng) for half in np.array_split(rng.permutation(tiles), 2)])
        return filled(np.arange(tiles), size, rng)

    def _batch(
        self, slides: np.ndarray, size: int, streams: list[np.random.Generator], readers: ThreadPoolExecutor
    ) -> Batch:
        concepts = 0 if self.method in WITHOUT_CONCEPTS else len(self.prior.low)
        features, prior = (
            torch.empty(len(slides), size, width, pin_memory=self.device.type == "cuda")
            for width in (self.dimensions, concepts)
        )

        def fill(at: int) -> None:
            bag = self.bags[slides[at]]
            rows = self._tiles(len(bag.deep), size, streams[at])
            deep = bag.deep.take(rows, axis=0, out=features[at].numpy(), mode="clip")
            if concepts:
                prior[at].numpy()[:] = self.prior(deep if bag.concept is bag.deep else bag.concept[rows])

        list(readers.map(fill, range(len(slides))))
        patients = np.array([self.patient_of[slide] for slide in slides])
        genes = np.empty((len(slides), 0)) if self.genes is None else self.genes.loc[patients].to_numpy()
        related = torch.tensor((patients[:, None] == patients) & self.settings.mask_patients)
        parts = features, prior, torch.tensor(genes, dtype=torch.float32), related
        return Batch(*(part.to(self.device, non_blocking=True) for part in parts))

    @cached_property
    def dimensions(self) -> int:
        return int(self.bags[min(self.patient_of)].deep.shape[1])


def learning_rate(done: float, *, peak: float) -> float:
    """Linear over the first tenth of training, then a cosine. `done` is from 0 to 1."""
    level = done / WARM_UP if done < WARM_UP else (1 + math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))) / 2
    return LOWEST_RATE + (peak - LOWEST_RATE) * level


def pretrain(sampler: Sampler, split: str, *, progress: Path | None = None) -> tuple[nn.Module, list[Epoch]]:
    """The slide model after the last epoch. Each epoch has its own seed, so an interruption changes nothing."""
    settings, genes = sampler.settings, 0 if sampler.genes is None else sampler.genes.shape[1]
    torch.manual_seed(settings.seed)
    objective = Objective(
        sampler.method, dimensions=sampler.dimensions, concepts=len(sampler.prior.low), genes=genes, settings=settings
    ).to(sampler.device)

    def steps(epoch: int) -> Iterator[Step]:
        torch.manual_seed(settings.seed + ((epoch + 1) * 2_654_435_761) % 2**31)
        batches = sampler.epoch(epoch)
        for step in range(sampler.steps):
            loss, watched = objective(next(batches))
            done = (epoch + step / sampler.steps) / settings.epochs
            yield Step(loss, learning_rate(done, peak=settings.rate), watched)

    epochs, slides = [], len(sampler.patient_of)
    for number, figures in enumerate(train(objective, steps, epochs=settings.epochs, progress=progress), 1):
        if not math.isfinite(figures["loss"]):
            raise InputError(f"{sampler.method}: the loss is not finite in epoch {number}. Lower --gecko_rate.")
        epochs.append(Epoch(method=sampler.method, split=split, epoch=number, slides=slides, **figures))
        log.info("Epoch %d: %s", number, ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))
    return objective.model.eval(), epochs
