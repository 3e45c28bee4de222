"""Put whole slides through the methods that are fitted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import softmax
from torch import nn

from pyutils.device import task_device
from pyutils.gecko.anchored import anchored_attention
from pyutils.gecko.explanations import Fields, attended, concepts_alone, explanation, slide_output, under_attention
from pyutils.gecko.fitted import Fitted, SlideVectors, VectorName
from pyutils.gecko.job import baseline_vectors
from pyutils.gecko.settings import ANCHORED, BASELINES, CONCEPPATH, UNTRAINED, WITHOUT_NETWORK
from pyutils.gecko.supervised import tiles_for
from pyutils.gecko.tables import Tables
from pyutils.gecko.trained import restored
from pyutils.mil.abmil import SupervisedAbmil
from pyutils.mil.bags import Bag, Bags
from pyutils.mil.supervised import outputs, with_attention

EMBEDDINGS = ("deep", "concept")


def embed_slides(methods: Sequence[Fitted], bags: Bags, slides: Iterable[str]) -> tuple[list[SlideVectors], Tables]:
    """Each method's vectors of those `slides` that are in its split, and every method's maps. Each is read once.

    A slide's map is from the fold that tests it, which is the attention that is tested, or else from the model of all.
    """
    networks = [
        None if fitted.skipped or fitted.model.method in WITHOUT_NETWORK else restored(fitted.model).to(task_device())
        for fitted in methods
    ]
    sides: list[dict[str, bool]] = [
        {} if fitted.skipped else fitted.split.slides["train"].to_dict() for fitted in methods
    ]
    patient_of = {slide: patient for own in methods for slide, patient in own.split.slides["patient_id"].items()}
    vectors: list[SlideVectors] = [defaultdict(dict) for _ in methods]
    tables: Tables = defaultdict(list)
    for slide in slides:
        bag, priors, mapped = bags[slide], {}, {}
        for fitted, network, trained_on, own in zip(methods, networks, sides, vectors, strict=True):
            model, split = fitted.model, fitted.split
            if slide not in trained_on:
                continue
            if split.name not in priors:
                priors[split.name] = model.prior.unclipped(bag.concept)
            found, output = _embed(fitted, network, slide, bag, priors[split.name])
            for name, vector in found.items():
                own[name][slide] = vector
            tested = split.scheme == "evaluation" and not trained_on[slide]
            if tested or (split.scheme in ("all", "applied") and model.method not in mapped):
                mapped[model.method] = model, output, priors[split.name].clip(0)
        for method, (model, output, prior) in mapped.items():
            concepts, top_k = model.prior.concepts, model.settings.top_k
            if output := concepts_alone(prior, concepts, top_k=top_k) if method == UNTRAINED else output:
                shown = output if "top" in output else under_attention(output["attention"], prior, top_k=top_k)
                about = {"method": method, "slide_id": slide, "patient_id": patient_of[slide]}
                for table, rows in explanation(about, bag, shown, prior, concepts, top_k=top_k).items():
                    tables[table] += rows
    return vectors, tables


def _embed(
    fitted: Fitted, network: nn.Module | None, slide: str, bag: Bag, scaled: np.ndarray
) -> tuple[dict[VectorName, np.ndarray], Fields]:
    """Its vectors, and any output with attention. `scaled` is the prior, not yet kept above zero."""
    model, prior = fitted.model, scaled.clip(0)
    method, settings = model.method, model.settings
    if method in BASELINES:
        vectors = baseline_vectors(model, bag, prior)
        if method == UNTRAINED and fitted.split.scheme in ("all", "applied"):
            vectors["range", method, "concept"] = np.array(
                [len(scaled), ((scaled < 0) | (scaled > 1)).mean(axis=1).sum()]
            )
        return vectors, {}
    if isinstance(network, SupervisedAbmil):
        logits, attention = with_attention(network, bag.deep)
        vectors, output = {("scores", method, "deep"): softmax(logits)}, {"attention": attention}
    elif network and method == CONCEPPATH:
        return {("scores", method, "concept"): softmax(outputs(network, tiles_for(method, bag, model.prior)))}, {}
    else:
        if network:
            output = slide_output(network, bag, prior)
        else:
            assert method == ANCHORED
            attention = anchored_attention(prior, spread=settings.spread)
            output = under_attention(attention, prior, top_k=settings.top_k) | {"deep": attention @ bag.deep}
        vectors = {("embedding", method, name): output[name] for name in EMBEDDINGS if name in output}
    if output and fitted.split.scheme == "evaluation":
        averages = attended(output["attention"], bag.deep, slide, seed=settings.seed)
        vectors |= {("attended", method, name): own for name, own in averages.items()}
    return vectors, output
