"""A frozen model on whole slides: embeddings, and why."""

from collections import defaultdict

import numpy as np
import torch
from torch import nn

from pyutils.gecko.concepts import Prior
from pyutils.gecko.models import Output
from pyutils.mil.bags import Bag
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
