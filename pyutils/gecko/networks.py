"""The networks. The pretrained ones take `(slides, tiles, dimensions)` and the `(slides, tiles, concepts)` prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import nn
from torch.nn.functional import normalize, one_hot
from torch.nn.utils.rnn import pad_sequence

from pyutils.gecko.concepts import Prior, unit
from pyutils.gecko.settings import ABMIL, WITHOUT_CONCEPTS, Settings
from pyutils.mil.bags import Bag
from pyutils.mil.layers import DRAWS, Gate, PerturbedTopK, SlideEncoder, bag_softmax, pooled
from pyutils.mil.supervised import SupervisedAbmil

MIXER_LAYERS = 4
LEARNED_CONCEPTS, ADAPTED_SHARE = 8, 0.2
# Examples come with no temperature of their own, as a text model's concepts do.
EXAMPLE_SCALE = 10.0


@dataclass(frozen=True)
class Output:
    deep: torch.Tensor  # F: (slides, width)
    attention: torch.Tensor  # α: (slides, tiles)
    head: torch.Tensor | None = None  # z: (slides, concepts)
    concept: torch.Tensor | None = None  # m: (slides, concepts)
    top: torch.Tensor | None = None  # (slides, up to K), by falling attention
    selection: torch.Tensor | None = None  # w: (slides, tiles)
    concept_attention: torch.Tensor | None = None  # β: (slides, concepts)


class Gecko(nn.Module):
    def __init__(self, dimensions: int, concepts: int, *, width: int, top_k: int) -> None:
        super().__init__()
        self.top_k = top_k
        self.slide, self.head = SlideEncoder(dimensions, width), nn.Linear(width, concepts)
        self.mixers = nn.ModuleList(
            nn.Sequential(nn.Linear(size, width), nn.GELU(), nn.Linear(width, size))
            for size in (concepts, top_k) * MIXER_LAYERS
        )
        self.concept_scorer = Gate(top_k, width)

    def forward(self, features: torch.Tensor, prior: torch.Tensor) -> Output:
        deep, attention = self.slide(features)
        (slides, tiles), k = attention.shape, self.top_k
        top = attention.detach().topk(min(k, tiles)).indices
        mixed = prior.take_along_dim(top[:, torch.arange(k) % tiles, None], dim=1)
        # Concepts and tiles take turns as the last axis, and the concepts come back to it.
        for mixer in self.mixers:
            mixed = (mixed + mixer(mixed)).mT
        beta = self.concept_scorer(mixed.mT).sigmoid()
        if tiles <= k:
            selection = torch.full_like(attention, k / tiles)
        elif self.training:
            selection = PerturbedTopK.apply(attention, torch.randn(slides, DRAWS, tiles, device=top.device), k)
        else:
            selection = torch.zeros_like(attention).scatter_(1, top, 1)
        return Output(deep, attention, self.head(deep), beta * pooled(selection, prior), top, selection, beta)


class DualAbmil(nn.Module):
    """The ablation in which the concept branch pools the prior by attention of its own."""

    def __init__(self, dimensions: int, concepts: int, *, width: int) -> None:
        super().__init__()
        self.slide, self.head = SlideEncoder(dimensions, width), nn.Linear(width, concepts)
        self.concept_scorer = Gate(concepts, width)

    def forward(self, features: torch.Tensor, prior: torch.Tensor) -> Output:
        deep, attention = self.slide(features)
        return Output(deep, attention, self.head(deep), pooled(self.concept_scorer(prior).softmax(dim=1), prior))


class DeepBranch(nn.Module):
    """The slide encoder of TANGLE and Intra."""

    def __init__(self, dimensions: int, *, width: int) -> None:
        super().__init__()
        self.slide = SlideEncoder(dimensions, width, gate_dropout=0.25)

    def forward(self, features: torch.Tensor, prior: torch.Tensor) -> Output:
        return Output(*self.slide(features))


def gene_encoder(genes: int, *, hidden: int, width: int) -> nn.Sequential:
    blocks = ((nn.Linear(size, hidden), nn.LayerNorm(hidden), nn.ReLU(), nn.Dropout(0.2)) for size in (genes, hidden))
    return nn.Sequential(*chain(*blocks), nn.Linear(hidden, width))


def slide_model(method: str, dimensions: int, concepts: int, settings: Settings) -> nn.Module:
    if method in WITHOUT_CONCEPTS:
        return DeepBranch(dimensions, width=settings.width)
    if method == "dual_abmil":
        return DualAbmil(dimensions, concepts, width=settings.width)
    return Gecko(dimensions, concepts, width=settings.width, top_k=settings.top_k)


class ConcepPath(nn.Module):
    """ConcepPath (Zhao et al.) learns from labels, on unit tiles in the concepts' space. Its prompts are vectors.

    Each class has its given concepts and some that are learned from nothing. Tiles are pooled into concepts, and
    concepts into one vector for the class, which goes through an adapter and is compared with the class's prompt.
    """

    members: torch.Tensor

    def __init__(self, prior: Prior) -> None:
        super().__init__()
        concepts, texts = prior.concepts, prior.concepts.has_text.all()
        vectors = concepts.text_vectors if texts else prior.directions
        classes, dimensions = len(concepts.classes), vectors.shape[1]
        learned = normalize(torch.randn(classes * LEARNED_CONCEPTS, dimensions))
        self.concepts = nn.Parameter(torch.cat([torch.tensor(vectors).float(), learned]))
        self.prompts = nn.Parameter(
            torch.tensor(concepts.class_vectors if texts else concepts.class_means(vectors.T).T).float()
        )
        class_of = np.concatenate([concepts.class_of, np.arange(classes).repeat(LEARNED_CONCEPTS)])
        self.register_buffer("members", one_hot(torch.tensor(class_of)).float().T, persistent=False)
        narrow = max(dimensions // 4, 1)
        self.adapter = nn.Sequential(
            nn.Linear(dimensions, narrow, bias=False), nn.ReLU(), nn.Linear(narrow, dimensions, bias=False), nn.ReLU()
        )
        self.scale = concepts.logit_scale if texts else EXAMPLE_SCALE

    def forward(self, bags: Sequence[torch.Tensor]) -> torch.Tensor:
        tiles, sizes = pad_sequence(list(bags), batch_first=True), list(map(len, bags))
        # Only each pooled vector's direction counts, so the second softmax just keeps it from underflowing.
        attention = bag_softmax((tiles @ (self.scale * normalize(self.concepts)).T).log_softmax(dim=2), sizes)
        by_class = normalize(self.members @ normalize(attention.mT @ tiles, dim=2), dim=2)
        adapted = normalize(by_class.lerp(self.adapter(by_class), ADAPTED_SHARE), dim=2)
        return self.scale * (adapted * normalize(self.prompts)).sum(dim=2)


def tiles_for(method: str, bag: Bag, prior: Prior) -> np.ndarray:
    if method == ABMIL:
        return bag.deep
    return prior.concepts.joint(bag.concept) if prior.concepts.has_text.all() else unit(bag.concept - prior.centre)


def classifier(method: str, dimensions: int, prior: Prior) -> nn.Module:
    """A rival that learns from labels. It takes a list of bags, each from `tiles_for`, to `(bags, classes)`."""
    return SupervisedAbmil(dimensions, len(prior.concepts.classes)) if method == ABMIL else ConcepPath(prior)
