"""Concepts as vectors, and the prior that they give each tile."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pyutils.readers.concepts import ConceptRow, class_key
from pyutils.task.errors import InputError, examples

# Captions for MI-Zero, written for this project.
TEMPLATES = (
    "{}.",
    "a microscope image of {}.",
    "tissue stained with H&E that shows {}.",
    "{}, seen on a histology slide.",
)
# Quantile limits come from an even sample of about this many tiles.
SAMPLED_TILES = 200_000


def _nothing() -> np.ndarray:
    return np.empty((0, 0), np.float32)


@dataclass(frozen=True)
class Concepts:
    """Concepts are in the order of their file. Arrays are empty where there is no text, example or projection."""

    classes: list[str]
    synonyms: list[list[str]]
    names: list[str]
    texts: list[str | None]  # None for a concept by example
    class_of: np.ndarray  # (concepts,)
    example_of: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # (examples,): their concepts
    examples: np.ndarray = field(default_factory=_nothing)  # (examples, dimensions)
    text_vectors: np.ndarray = field(default_factory=_nothing)  # (concepts with a text, joint dimensions)
    caption_vectors: np.ndarray = field(default_factory=_nothing)  # (classes, joint dimensions): names in templates
    class_vectors: np.ndarray = field(default_factory=_nothing)  # the same, of names with their descriptions
    projection: np.ndarray = field(default_factory=_nothing)  # (dimensions, joint dimensions)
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


def class_synonyms(rows: Sequence[ConceptRow]) -> dict[str, list[str]]:
    """The classes in the order of the file, each with its other names."""
    names: dict[str, list[str]] = {}
    for row in rows:
        synonyms = filter(None, map(str.strip, row.synonyms.split(";")))
        names.setdefault(class_key(row.label), [row.label]).extend(synonyms)
    return {name: list(dict.fromkeys(synonyms)) for name, *synonyms in names.values()}


def named_concepts(rows: Sequence[ConceptRow]) -> tuple[Concepts, list[int | None]]:
    """The concepts with no vectors yet, and the concept of each row."""
    synonyms = class_synonyms(rows)
    keys = [(class_key(row.label), class_key(row.concept)) for row in rows]
    first: dict[tuple[str, str], ConceptRow] = {}
    for key, row in zip(keys, rows, strict=True):
        if row.concept:
            first.setdefault(key, row)
    classes = [class_key(name) for name in synonyms]
    concepts = Concepts(
        classes=list(synonyms),
        synonyms=list(synonyms.values()),
        names=[row.concept for row in first.values()],
        texts=[None if row.is_example else prompt(row.concept, row.description) for row in first.values()],
        class_of=np.array([classes.index(label) for label, _ in first]),
    )
    number = {key: at for at, key in enumerate(first)}
    return concepts, [number.get(key) for key in keys]


def prompt(name: str, description: str) -> str:
    words = "; ".join(filter(None, (name, description))).replace("_", " ").split()
    return " ".join(words).removesuffix(".") + ";"


def with_texts(concepts: Concepts, rows: Sequence[ConceptRow], embed: Callable[[list[str]], Any]) -> Concepts:
    """`embed` gives the `TextEmbeddings` of some texts."""
    described = {class_key(row.label): row.description for row in rows if not row.concept}
    groups = [
        [text for text in concepts.texts if text is not None],
        [prompt(name, described.get(class_key(name), "")) for name in concepts.classes],
        *(
            [template.format(name.replace("_", " ")) for name in (label, *synonyms) for template in TEMPLATES]
            for label, synonyms in zip(concepts.classes, concepts.synonyms, strict=True)
        ),
    ]
    embedded = embed([text for group in groups for text in group])
    texts, classes, *captions = np.split(embedded.vectors, np.cumsum([len(group) for group in groups[:-1]]))
    return replace(
        concepts,
        text_vectors=texts,
        class_vectors=classes,
        caption_vectors=unit(np.array([vectors.mean(axis=0) for vectors in captions])),
        projection=concepts.projection if embedded.projection is None else embedded.projection,
        logit_scale=embedded.logit_scale,
    )


def with_examples(concepts: Concepts, chosen: Sequence[tuple[int, np.ndarray]]) -> Concepts:
    """Add `(tiles, dimensions)` features to the concept of each number."""
    if not chosen:
        return concepts
    known = [concepts.examples] if concepts.examples.size else []
    return replace(
        concepts,
        examples=np.vstack([*known, *(tiles for _, tiles in chosen)]),
        example_of=np.concatenate([concepts.example_of, *(np.full(len(tiles), at) for at, tiles in chosen)]),
    )


def with_example_tiles(
    concepts: Concepts,
    rows: list[ConceptRow],
    tiles: Mapping[int, np.ndarray],
    *,
    dimensions: int,
    types: Mapping[str, np.ndarray] | None = None,
) -> Concepts:
    """Add the examples that are tiles of the cohort's slides. `tiles` has each by its place among the `rows`.

    `types` has the cohort's mean tile of each tissue type.
    """
    chosen, by_key = [], {class_key(name): tile for name, tile in (types or {}).items()}
    for at, (row, number) in enumerate(zip(rows, named_concepts(rows)[1], strict=True)):
        if row.tissue_type and number is not None:
            if class_key(row.tissue_type) not in by_key:
                raise InputError(
                    f"{row.place}: no tile has the tissue type '{row.tissue_type}'. "
                    f"This run's types are: {examples(list(types or ()), 20) or 'none'}."
                )
            chosen.append((number, by_key[class_key(row.tissue_type)][None]))
        if row.slide_id and number is not None:
            if at not in tiles:
                raise InputError(
                    f"{row.place}: slide '{row.slide_id}' failed, or has no features from the concept encoder. "
                    "Choose another."
                )
            chosen.append((number, tiles[at]))
    texts = len(concepts.projection) or concepts.text_vectors.shape[1]
    if other := {texts, concepts.examples.shape[1]} - {0, dimensions}:
        raise InputError(
            f"--concepts: the concept encoder's model makes {other.pop()} dimensions, and its features have "
            f"{dimensions}. They are from another encoder: give imported features the name of the one that made them."
        )
    return with_examples(concepts, chosen)


@dataclass(frozen=True)
class Prior:
    """What the training slides fix.

    An image encoder's features share a large mean that would hide their differences, so tiles and examples are
    compared about the training slides' `centre`. Texts are compared with tiles as they are.
    """

    concepts: Concepts
    centre: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))  # (dimensions,)
    directions: np.ndarray = field(default_factory=_nothing)  # (concepts by example, dimensions)
    low: np.ndarray = field(default_factory=_nothing)  # (concepts,)
    high: np.ndarray = field(default_factory=_nothing)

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
    prior = Prior(concepts)
    if concepts.examples.size:
        centre = np.mean([read(slide).mean(axis=0, dtype=float) for slide in slides], axis=0).astype(np.float32)
        centred = unit(concepts.examples - centre)
        means = [centred[concepts.example_of == at].mean(axis=0) for at in np.flatnonzero(~concepts.has_text)]
        prior = Prior(concepts, centre, unit(np.array(means)))
    kept, each = [], SAMPLED_TILES // len(slides) + 1
    for slide in slides:
        cosines = prior.cosines(read(slide))
        kept.append(cosines[:: math.ceil(len(cosines) / each)].copy() if quantile else [cosines.min(0), cosines.max(0)])
    low, high = np.quantile(np.vstack(kept), [quantile, 1 - quantile], axis=0).astype(np.float32)
    return replace(prior, low=low, high=high)


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors))[..., None].clip(1e-12))
