"""What each trained method aligns with what, by a contrastive loss with false-negative elimination."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional

from pyutils.gecko.networks import Output, gene_encoder, slide_model
from pyutils.gecko.settings import KEEP_ABLATION, WITH_GENES, WITHOUT_CONCEPTS, Settings

TEMPERATURE = 0.01


@dataclass(frozen=True)
class Batch:
    """For Intra, the first and second halves of a slide's tiles are its two views."""

    features: torch.Tensor  # (slides, tiles, dimensions)
    prior: torch.Tensor  # (slides, tiles, concepts)
    genes: torch.Tensor  # (slides, genes)
    related: torch.Tensor | None = None  # (slides, slides): whether they are one patient's


def similarities(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    return functional.normalize(first) @ functional.normalize(second).T


def contrastive_loss(similarity: torch.Tensor, *, keep: float, related: torch.Tensor | None = None) -> torch.Tensor:
    """For `(slides, slides)` cosines whose diagonal is the true pairs.

    In each direction a slide keeps the `keep` least similar of its negatives, and none that is marked `related`.
    """
    slides = torch.arange(len(similarity), device=similarity.device)
    pairs = slides[:, None] == slides
    barred = pairs if related is None else pairs | related
    count = max(1, int(keep * (len(slides) - 1) + 1e-9))

    def one_way(scores: torch.Tensor) -> torch.Tensor:
        lowest = scores.detach().masked_fill(barred, torch.inf).topk(count, largest=False).indices
        kept = torch.zeros_like(pairs).scatter_(1, lowest, True) & ~barred
        return functional.cross_entropy((scores / TEMPERATURE).masked_fill(~(kept | pairs), -torch.inf), slides)

    return (one_way(similarity) + one_way(similarity.T)) / 2


class Objective(nn.Module):
    """The slide `model`, with whatever else is trained beside it and then thrown away."""

    def __init__(self, method: str, *, dimensions: int, concepts: int, genes: int, settings: Settings) -> None:
        super().__init__()
        self.method, self.model = method, slide_model(method, dimensions, concepts, settings)
        ablated = float(method.removeprefix(KEEP_ABLATION)) if method.startswith(KEEP_ABLATION) else settings.keep
        self.keep = 1.0 if method in WITHOUT_CONCEPTS else ablated
        if method in WITH_GENES:
            self.genes = gene_encoder(genes, hidden=settings.gene_width or genes, width=settings.width)
        if method == "gecko_genes":
            self.gene_head = nn.Linear(settings.width, concepts)

    def forward(self, batch: Batch) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        """The loss, and what shows whether training does anything."""
        output, pairs = self._pairs(batch)
        cosines = [similarities(first, second) for first, second in pairs]
        loss = torch.stack([contrastive_loss(pair, keep=self.keep, related=batch.related) for pair in cosines]).mean()
        with torch.no_grad():
            watched = {
                "loss": loss.detach(),
                "retrieval": (cosines[0].diagonal() >= cosines[0].amax(dim=1)).float().mean(),
                "peak_attention": output.attention.amax(dim=1).mean() * output.attention.shape[1],
            }
            if output.selection is not None and output.top is not None:
                watched["on_top_k"] = output.selection.gather(1, output.top).sum() / output.selection.sum()
        return loss, watched

    def _pairs(self, batch: Batch) -> tuple[Output, list[tuple[torch.Tensor, torch.Tensor]]]:
        if self.method == "intra":
            output = self.model(batch.features.unflatten(1, (2, -1)).flatten(0, 1), batch.prior)
            return output, [(output.deep[::2], output.deep[1::2])]
        output = self.model(batch.features, batch.prior)
        pairs = [] if self.method == "tangle" else [(output.head, output.concept)]
        if self.method in WITH_GENES:
            genes = self.genes(batch.genes)
            pairs += [(self.gene_head(genes), output.concept)] if self.method == "gecko_genes" else []
            pairs += [(output.deep, genes)]
        return output, pairs
