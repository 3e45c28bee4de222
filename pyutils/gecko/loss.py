"""The contrastive loss, with false-negative elimination."""

import torch
from torch.nn import functional

TEMPERATURE = 0.01


def similarities(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    return functional.normalize(first) @ functional.normalize(second).T


def contrastive_loss(similarity: torch.Tensor, *, keep: float, related: torch.Tensor | None = None) -> torch.Tensor:
    """For `(slides, slides)` cosines whose diagonal is the true pairs.

    In each direction a slide keeps the `keep` least similar of its negatives, and none that is marked `related`.
    """
    slides = torch.arange(len(similarity), device=similarity.device)
    own = slides[:, None] == slides
    barred = own if related is None else own | related
    count = max(1, int(keep * (len(slides) - 1) + 1e-9))

    def one_way(scores: torch.Tensor) -> torch.Tensor:
        lowest = scores.detach().masked_fill(barred, torch.inf).topk(count, largest=False).indices
        kept = torch.zeros_like(own).scatter_(1, lowest, True) & ~barred
        return functional.cross_entropy((scores / TEMPERATURE).masked_fill(~(kept | own), -torch.inf), slides)

    return (one_way(similarity) + one_way(similarity.T)) / 2
