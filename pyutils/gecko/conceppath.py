"""A rival of GECKO's that learns from labels. It takes a list of `(tiles, dimensions)` bags to `(bags, classes)`."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn.functional import normalize, one_hot
from torch.nn.utils.rnn import pad_sequence

from pyutils.gecko.concepts import Prior
from pyutils.mil.layers import bag_softmax

LEARNED_CONCEPTS, ADAPTED_SHARE = 8, 0.2
# Examples come with no temperature of their own, as a text model's concepts do.
EXAMPLE_SCALE = 10.0


class ConcepPath(nn.Module):
    """ConcepPath (Zhao et al.) on unit tiles in the concepts' space. Its prompts are learned as vectors there.

    Each class has its given concepts and some that are learned from nothing. Tiles are pooled into concepts, and
    concepts into one vector for the class, which goes through an adapter and is compared with the class's prompt.
    """

    members: torch.Tensor

    def __init__(self, prior: Prior) -> None:
        super().__init__()
        known, texts = prior.concepts, prior.concepts.has_text.all()
        given = known.text_vectors if texts else prior.directions
        classes, dimensions = len(known.classes), given.shape[1]
        learned = normalize(torch.randn(classes * LEARNED_CONCEPTS, dimensions))
        self.concepts = nn.Parameter(torch.cat([torch.tensor(given).float(), learned]))
        self.prompts = nn.Parameter(
            torch.tensor(known.class_vectors if texts else known.class_means(given.T).T).float()
        )
        class_of = np.concatenate([known.class_of, np.arange(classes).repeat(LEARNED_CONCEPTS)])
        self.register_buffer("members", one_hot(torch.tensor(class_of)).float().T, persistent=False)
        narrow = max(dimensions // 4, 1)
        self.adapter = nn.Sequential(
            nn.Linear(dimensions, narrow, bias=False), nn.ReLU(), nn.Linear(narrow, dimensions, bias=False), nn.ReLU()
        )
        self.scale = known.logit_scale if texts else EXAMPLE_SCALE

    def forward(self, bags: Sequence[torch.Tensor]) -> torch.Tensor:
        tiles, sizes = pad_sequence(list(bags), batch_first=True), list(map(len, bags))
        # Only each pooled vector's direction counts, so the second softmax just keeps it from underflowing.
        attention = bag_softmax((tiles @ (self.scale * normalize(self.concepts)).T).log_softmax(dim=2), sizes)
        by_class = normalize(self.members @ normalize(attention.mT @ tiles, dim=2), dim=2)
        adapted = normalize(by_class.lerp(self.adapter(by_class), ADAPTED_SHARE), dim=2)
        return self.scale * (adapted * normalize(self.prompts)).sum(dim=2)
