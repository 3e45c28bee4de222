"""A frozen model on whole slides: embeddings, and why."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from torch import nn

from pyutils.gecko.bags import Bag
from pyutils.gecko.concepts import Prior
from pyutils.gecko.models import Output
from pyutils.tables.parquet import Row


def slide_output(model: nn.Module, bag: Bag, prior: np.ndarray) -> dict[str, np.ndarray]:
    """The fields of the model's `Output` for all of one slide's tiles."""
    device = next(model.parameters()).device
    with torch.inference_mode():
        output: Output = model(*(torch.tensor(part[None], device=device) for part in (bag.deep, prior)))
    return {name: value[0].numpy(force=True).copy() for name, value in vars(output).items() if value is not None}


def explanation(
    slide: str, patient: str, bag: Bag, output: dict[str, np.ndarray], prior: Prior, *, top_k: int
) -> dict[str, list[Row]]:
    """Rows of `attention`, `top_tiles` and `slide_concepts`."""
    concepts, attention, beta = prior.concepts, output["attention"], output["concept_attention"]
    found: dict[str, list[Row]] = defaultdict(list)
    places = {} if bag.corners is None else {"x": bag.corners[:, 0], "y": bag.corners[:, 1]}
    found["attention"].append({"slide_id": slide, "attention": attention, **places})
    strongest = (beta * prior(bag.concept[output["top"]])).argmax(axis=1)
    for rank, (tile, concept) in enumerate(zip(output["top"], strongest, strict=True), 1):
        place = {axis: values[tile] for axis, values in places.items()} or {"row": tile}
        row = {"slide_id": slide, "rank": rank, "attention": float(attention[tile]), "concept": concepts.names[concept]}
        found["top_tiles"].append(row | place)
    for name, label, value, weight in zip(concepts.names, concepts.class_of, output["concept"], beta, strict=True):
        row = {"slide_id": slide, "patient_id": patient, "concept": name, "class": concepts.classes[label]}
        found["slide_concepts"].append(row | {"value": float(value) / top_k, "weight": float(weight)})
    return found


def smooth_rank(embeddings: np.ndarray) -> float:
    """How many directions `(slides, width)` really uses: the exponential of its singular values' entropy."""
    singular = np.linalg.svd(embeddings, compute_uv=False)
    shares = singular / singular.sum() + 1e-7
    return float(np.exp(-(shares * np.log(shares)).sum()))


def cautions(sizes: list[int], outside: float, *, top_k: int, new: bool) -> Iterator[tuple[str, str]]:
    if small := sum(size < top_k for size in sizes):
        yield "small slides", f"{small} have fewer than K = {top_k} tiles, so all of their tiles count alike"
    if new:
        yield "the concept prior", f"{outside:.1%} of its values lie outside the range of the training slides"
