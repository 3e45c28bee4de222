"""Put whole slides through the methods that are fitted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax
from torch import nn

from pyutils.device import task_device
from pyutils.gecko.baselines import anchored_attention, mixture, untrained
from pyutils.gecko.checkpoint import Checkpoint
from pyutils.gecko.choice import attention_averages
from pyutils.gecko.fitted import Fitted, SlideVectors, VectorName, fitted_folders, read_fitted, write_vectors
from pyutils.gecko.fitting import restored
from pyutils.gecko.maps import Attended, concepts_alone, slide_maps, under_attention
from pyutils.gecko.networks import tiles_for
from pyutils.gecko.settings import ANCHORED, CONCEPPATH, PANTHER, UNTRAINED, WITHOUT_NETWORK
from pyutils.gecko.tables import Maps
from pyutils.mil.bags import Bag, Bags, staged_bags
from pyutils.mil.supervised import SupervisedAbmil, outputs, with_attention
from pyutils.task.command import Staged

Vectors = dict[VectorName, np.ndarray]


def run_embedding(fitted: Staged, features: Path, threads: int, out: Path) -> None:
    """Put all tiles of a batch of slides through every method that the training tasks have `fitted`."""
    torch.set_num_threads(threads)
    methods, bags = [read_fitted(folder) for folder in fitted_folders(fitted)], staged_bags(features)
    all_vectors, maps = embed_slides(methods, bags, bags.concept)
    by_split: dict[str, dict[str, SlideVectors]] = defaultdict(dict)
    for method, vectors in zip(methods, all_vectors, strict=True):
        by_split[method.split.name][method.model.method] = vectors
    for split, by_method in by_split.items():
        write_vectors(by_method, out / "vectors" / f"{split}.safetensors")
    maps.write(out / "findings", {"encoders": methods[0].model.encoders}, tsv=False)


def embed_slides(methods: Sequence[Fitted], bags: Bags, slides: Iterable[str]) -> tuple[list[SlideVectors], Maps]:
    """Each method's vectors of those `slides` that are in its split, and every method's maps. Each is read once.

    A slide's map is from the fold that tests it, which is the attention that is tested, or else from the model of all.
    """
    all_vectors: list[SlideVectors] = [defaultdict(dict) for _ in methods]
    usable = [
        (fitted, None if fitted.model.method in WITHOUT_NETWORK else restored(fitted.model).to(task_device()), vectors)
        for fitted, vectors in zip(methods, all_vectors, strict=True)
        if not fitted.history.skipped
    ]
    maps = []
    for slide in slides:
        bag, priors, mapped = bags[slide], {}, {}
        for fitted, network, vectors in usable:
            model, split = fitted.model, fitted.split
            if slide not in split.slides.index:
                continue
            if split.name not in priors:
                priors[split.name] = model.prior.unclipped(bag.concept)
            unclipped, prior = priors[split.name], priors[split.name].clip(0)
            of_slide, attended = _embed(model, network, bag, prior)
            if model.method == UNTRAINED and split.is_whole:
                outside = ((unclipped < 0) | (unclipped > 1)).mean(axis=1).sum()
                of_slide["range", UNTRAINED, "concept"] = np.array([len(prior), outside])
            if attended and model.method != UNTRAINED and split.scheme == "evaluation":
                averages = attention_averages(attended.attention, bag.deep, slide, seed=model.settings.seed)
                of_slide |= {("attended", model.method, name): average for name, average in averages.items()}
            for name, vector in of_slide.items():
                vectors[name][slide] = vector
            tested = split.scheme == "evaluation" and not split.slides.at[slide, "train"]
            if attended and (tested or (split.is_whole and model.method not in mapped)):
                mapped[model.method] = attended, prior, model, split.slides.at[slide, "patient_id"]
        maps += [
            slide_maps(attended, prior, bag.corners, model, slide=slide, patient=patient)
            for attended, prior, model, patient in mapped.values()
        ]
    return all_vectors, Maps.joined(maps)


def _embed(
    model: Checkpoint, network: nn.Module | None, bag: Bag, prior: np.ndarray
) -> tuple[Vectors, Attended | None]:
    method, top_k = model.method, model.settings.top_k
    if method == UNTRAINED:
        by_kind = zip(("embedding", "scores"), untrained(bag, model.prior, prior, top_k=top_k), strict=True)
        vectors = {(kind, *name): vector for kind, by_name in by_kind for name, vector in by_name.items()}
        return vectors, concepts_alone(prior, model.prior.concepts, top_k=top_k)
    if method == PANTHER:
        return {("embedding", method, "deep"): mixture(bag.deep, model.weights["prototypes"])}, None
    if method == ANCHORED:
        attended = under_attention(anchored_attention(prior, spread=model.settings.spread), prior, top_k=top_k)
        deep = attended.attention @ bag.deep
        return {("embedding", method, "deep"): deep, ("embedding", method, "concept"): attended.concept}, attended
    assert network
    if method == CONCEPPATH:
        return {("scores", method, "concept"): softmax(outputs(network, tiles_for(method, bag, model.prior)))}, None
    if isinstance(network, SupervisedAbmil):
        logits, attention = with_attention(network, bag.deep)
        return {("scores", method, "deep"): softmax(logits)}, under_attention(attention, prior, top_k=top_k)
    output = slide_output(network, bag, prior)
    vectors = {("embedding", method, name): output[name] for name in ("deep", "concept") if name in output}
    if "top" in output:
        return vectors, Attended(output["attention"], output["top"], output["concept"], output["concept_attention"])
    return vectors, under_attention(output["attention"], prior, top_k=top_k)


def slide_output(network: nn.Module, bag: Bag, prior: np.ndarray) -> dict[str, np.ndarray]:
    """The fields that a pretrained network's `Output` has, for all of one slide's tiles."""
    device = next(network.parameters()).device
    with torch.inference_mode():
        output = network(*(torch.tensor(part[None], device=device) for part in (bag.deep, prior)))
    return {name: value[0].numpy(force=True).copy() for name, value in vars(output).items() if value is not None}
