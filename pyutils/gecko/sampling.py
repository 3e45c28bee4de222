"""From training slides to batches."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from pyutils.gecko.concepts import Prior
from pyutils.gecko.objectives import WITHOUT_CONCEPTS, Batch
from pyutils.gecko.settings import Settings
from pyutils.mil.bags import Bags, filled


@dataclass(frozen=True)
class Sampler:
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
