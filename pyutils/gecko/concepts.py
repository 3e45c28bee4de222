"""Concepts as vectors, and the prior that they give each tile."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from pyutils.gecko.inputs import class_synonyms
from pyutils.readers.concepts import ConceptRow, class_key

CONCEPTS = "gecko_concepts"
# Captions for MI-Zero, written for this project.
TEMPLATES = (
    "{}.",
    "a microscope image of {}.",
    "tissue stained with H&E that shows {}.",
    "{}, seen on a histology slide.",
)
# Quantile limits come from an even sample of about this many tiles.
SAMPLED_TILES = 200_000


@dataclass(frozen=True)
class Concepts:
    """Concepts are in the order of their file. Arrays are empty where there is no text, example or projection."""

    classes: list[str]
    synonyms: list[list[str]]
    names: list[str]
    texts: list[str | None]  # None for a concept by example
    class_of: np.ndarray  # (concepts,)
    example_of: np.ndarray  # (examples,): their concepts
    examples: np.ndarray  # (examples, dimensions)
    text_vectors: np.ndarray  # (concepts with a text, joint dimensions)
    caption_vectors: np.ndarray  # (classes, joint dimensions): class names in templates
    class_vectors: np.ndarray  # (classes, joint dimensions): class names with their descriptions
    projection: np.ndarray  # (dimensions, joint dimensions)
    logit_scale: float = 1.0

    @property
    def has_text(self) -> np.ndarray:
        return np.array([text is not None for text in self.texts])

    def joint(self, features: np.ndarray) -> np.ndarray:
        return unit(features @ self.projection if self.projection.size else features)

    def class_means(self, values: np.ndarray) -> np.ndarray:
        """`(…, classes)` from `(…, concepts)`."""
        member = self.class_of[:, None] == np.arange(len(self.classes))
        return np.asarray(values @ (member / member.sum(axis=0)))

    def zero_scores(self, embedding: np.ndarray) -> np.ndarray:
        """GECKO-Zero for `(slides, concepts)`. Class means, so that a class gains nothing from having more concepts."""
        means = self.class_means(embedding)
        total = means.sum(axis=1, keepdims=True)
        return np.where(total > 0, means / np.where(total > 0, total, 1), 1 / len(self.classes))

    def stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
        return {f"concepts.{name}": part for name, part in arrays.items()}, {
            n: parts[n] for n in parts if n not in arrays
        }


def stored_concepts(arrays: Mapping[str, np.ndarray], about: Mapping[str, Any]) -> Concepts:
    return Concepts(**about["concepts"], **under(arrays, "concepts."))


def under(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def named_concepts(rows: Sequence[ConceptRow]) -> tuple[Concepts, list[int | None]]:
    """The concepts with no vectors yet, and the concept of each row."""
    synonyms = class_synonyms(rows)
    keys = [(class_key(row.label), class_key(row.concept)) for row in rows]
    first: dict[tuple[str, str], ConceptRow] = {}
    for key, row in zip(keys, rows, strict=True):
        if row.concept:
            first.setdefault(key, row)
    classes, nothing = [class_key(name) for name in synonyms], np.empty((0, 0), np.float32)
    concepts = Concepts(
        list(synonyms),
        list(synonyms.values()),
        [row.concept for row in first.values()],
        [None if row.is_example else prompt(row.concept, row.description) for row in first.values()],
        np.array([classes.index(label) for label, _ in first]),
        np.empty(0, int),
        examples=nothing,
        text_vectors=nothing,
        caption_vectors=nothing,
        class_vectors=nothing,
        projection=nothing,
    )
    number = {key: at for at, key in enumerate(first)}
    return concepts, [number.get(key) for key in keys]


def concept_rows(concepts: Concepts) -> list[dict[str, Any]]:
    return [
        {"concept": name, "class": concepts.classes[label], "text": text, "examples": (concepts.example_of == at).sum()}
        for at, (name, label, text) in enumerate(zip(concepts.names, concepts.class_of, concepts.texts, strict=True))
    ]


def prompt(name: str, description: str) -> str:
    words = "; ".join(filter(None, (name, description))).replace("_", " ").split()
    return " ".join(words).removesuffix(".") + ";"


def with_texts(concepts: Concepts, rows: Sequence[ConceptRow], embed: Callable[[list[str]], Any]) -> Concepts:
    """`embed` gives the `TextEmbeddings` of some texts."""
    own = [text for text in concepts.texts if text is not None]
    described = {class_key(row.label): row.description for row in rows if not row.concept}
    names = [[name, *others] for name, others in zip(concepts.classes, concepts.synonyms, strict=True)]
    groups = [
        own,
        [prompt(own[0], described.get(class_key(own[0]), "")) for own in names],
        *([template.format(name.replace("_", " ")) for name in own for template in TEMPLATES] for own in names),
    ]
    found = embed([text for group in groups for text in group])
    texts, classes, *captions = np.split(found.vectors, np.cumsum([len(group) for group in groups[:-1]]))
    return replace(
        concepts,
        text_vectors=texts,
        class_vectors=classes,
        caption_vectors=unit(np.array([vectors.mean(axis=0) for vectors in captions])),
        projection=concepts.projection if found.projection is None else found.projection,
        logit_scale=found.logit_scale,
    )


def with_examples(concepts: Concepts, examples: Sequence[tuple[int, np.ndarray]]) -> Concepts:
    """Add `(tiles, dimensions)` features to the concept of each number."""
    if not examples:
        return concepts
    known = [concepts.examples] if concepts.examples.size else []
    return replace(
        concepts,
        examples=np.vstack([*known, *(tiles for _, tiles in examples)]),
        example_of=np.concatenate([concepts.example_of, *(np.full(len(tiles), at) for at, tiles in examples)]),
    )


@dataclass(frozen=True)
class Prior:
    """What the training slides fix.

    An image encoder's features share a large mean that would hide their differences, so tiles and examples are
    compared about the training slides' `centre`. Texts are compared with tiles as they are.
    """

    concepts: Concepts
    centre: np.ndarray  # (dimensions,)
    directions: np.ndarray  # (concepts by example, dimensions)
    low: np.ndarray  # (concepts,)
    high: np.ndarray

    def cosines(self, features: np.ndarray) -> np.ndarray:
        """`(tiles, concepts)` from `(tiles, dimensions)`."""
        text = self.concepts.has_text
        cosines = np.empty((len(features), len(text)), np.float32)
        if text.any():
            cosines[:, text] = self.concepts.joint(features) @ self.concepts.text_vectors.T
        if not text.all():
            cosines[:, ~text] = unit(features - self.centre) @ self.directions.T
        return cosines

    def unclipped(self, features: np.ndarray) -> np.ndarray:
        return np.asarray((self.cosines(features) - self.low) / (self.high - self.low + 1e-6), np.float32)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Scaled to the training range. A new slide may pass 1, but not fall below 0."""
        return self.unclipped(features).clip(0)


def fit_prior(
    concepts: Concepts, slides: Sequence[str], read: Callable[[str], np.ndarray], *, quantile: float = 0
) -> Prior:
    """From the training `slides`, one of which is in memory at a time."""
    centre, directions = np.zeros(0, np.float32), np.empty((0, 0), np.float32)
    if concepts.examples.size:
        centre = np.mean([read(slide).mean(axis=0, dtype=float) for slide in slides], axis=0).astype(np.float32)
        examples = unit(concepts.examples - centre)
        own = (examples[concepts.example_of == at].mean(axis=0) for at in np.flatnonzero(~concepts.has_text))
        directions = unit(np.array(list(own)))
    prior = Prior(concepts, centre, directions, np.zeros(0), np.zeros(0))
    cosines = (prior.cosines(read(slide)) for slide in slides)
    kept = (
        _sampled(cosines, SAMPLED_TILES // len(slides) + 1)
        if quantile
        else ([own.min(0), own.max(0)] for own in cosines)
    )
    low, high = np.quantile(np.vstack(list(kept)), [quantile, 1 - quantile], axis=0).astype(np.float32)
    return replace(prior, low=low, high=high)


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors))[..., None].clip(1e-12))


def _sampled(slides: Iterable[np.ndarray], size: int) -> Iterable[Any]:
    return (own[:: -(-len(own) // size)].copy() for own in slides)
