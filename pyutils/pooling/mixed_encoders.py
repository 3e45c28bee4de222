"""Slides whose features seem to come from another encoder than the rest, or to be on another scale.

An encoder puts all tissue into a small part of its space. So each slide's mean embedding correlates, across
dimensions, with some other slide's from that encoder. Between two encoders the dimensions mean different things,
and correlations are those of chance.
"""

from collections.abc import Mapping

import numpy as np
from scipy.sparse.csgraph import connected_components

from pyutils.task.errors import Messages, examples

# Two slides are linked by a correlation of this many standard errors of chance, within these limits.
BEYOND_CHANCE, LINK = 5.5, (0.3, 0.8)
# A group is close-knit if its usual slide's best correlation is this far above that, and it has this many slides.
CLOSER, FEWEST_SLIDES = 0.15, 5
# Outsiders that are no group themselves may be this share of the slides.
SCATTERED = 0.1
# In a large cohort, up to this share of the slides may be unusual, each in its own way.
UNUSUAL = 0.01
# How many times longer one kind of embedding must be than every one of the other kind.
SCALE = 4
# How many times longer its long embeddings may be than its short ones, for a group to be one encoder's.
EVEN = 1.75
FEWEST_DIMENSIONS = 32
# Each slide is compared with at most this many.
COMPARED = 1000


def find_outsiders(means: Mapping[str, np.ndarray]) -> list[str]:
    """The slides outside the largest group, or none if the cohort does not fall clearly apart."""
    slides = np.array([slide for slide in sorted(means) if np.ptp(means[slide])])
    values = np.array([means[slide] for slide in slides])
    if len(slides) <= FEWEST_SLIDES or values.shape[1] < FEWEST_DIMENSIONS:
        return []
    return list(map(str, slides[_on_another_scale(values) | _in_another_space(values)]))


def _on_another_scale(values: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(values, axis=1)
    ordered = np.sort(lengths)
    gap = int((ordered[1:] / ordered[:-1]).argmax())
    longer = lengths > ordered[gap]
    fewer = longer if longer.mean() < 0.5 else ~longer
    even = lengths[~fewer].max() < SCALE * lengths[~fewer].min()
    return np.asarray(fewer & (even and ordered[gap + 1] > SCALE * ordered[gap]))


def _in_another_space(values: np.ndarray) -> np.ndarray:
    group, nobody = _largest_group(values), np.zeros(len(values), bool)
    if group is None:
        return nobody
    members, affinity = group
    # An encoder's embeddings are all about as long. Centred ones are not, and the shortest are like no other.
    short, long = np.quantile(np.linalg.norm(values[members], axis=1), [0.05, 0.95])
    if long > EVEN * short:
        return nobody
    # Under chance, the mean squared correlation is one over the dimensions.
    outsiders = ~members & (affinity < max(2.5 / values.shape[1], np.median(affinity[members]) / 10))
    # Many slides that are neither show a continuum, and no second encoder.
    if not outsiders.any() or np.sum(~members & ~outsiders) > SCATTERED * np.sum(~members):
        return nobody
    if outsiders.mean() > SCATTERED and _largest_group(values[outsiders]) is None:
        return nobody
    return ~members


def _largest_group(values: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Its members, and each slide's mean squared correlation with them. None unless it is close-knit."""
    centred = values - values.mean(axis=1, keepdims=True)
    profiles = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    link = np.clip(BEYOND_CHANCE / values.shape[1] ** 0.5, *LINK)
    compared = np.arange(0, len(values), -(-len(values) // COMPARED))
    sizes = np.abs(profiles @ profiles[compared].T)
    sizes[compared, np.arange(len(compared))] = 0
    groups = connected_components(sizes[compared] > link)[1]
    sizes = sizes[:, groups == np.bincount(groups).argmax()]
    best = sizes.max(axis=1)
    if sizes.shape[1] < FEWEST_SLIDES or np.median(best[best > link]) < link + CLOSER:
        return None
    return best > link, np.square(sizes).mean(axis=1)


def _merely_unusual(means: Mapping[str, np.ndarray], outsiders: list[str]) -> bool:
    """One encoder gives a few slides means that are like no other's, but never on another scale."""
    if _on_another_scale(np.array([mean for mean in means.values() if np.ptp(mean)])).any():
        return False
    few = len(outsiders) < UNUSUAL * len(means)
    return len(outsiders) < FEWEST_SLIDES or (
        few and not _largest_group(np.array([means[slide] for slide in outsiders]))
    )


def mixed_encoder_messages(
    means: Mapping[str, np.ndarray], site_of: Mapping[str, str | None], *, encoder: str, allowed: bool
) -> Messages:
    """The `problems` that stop the run, or `warnings` if that is `allowed`, or for few slides or whole hospitals."""
    if not (outsiders := find_outsiders(means)):
        return Messages([], [])
    finding = (
        f"The features of {len(outsiders)} of {len(means)} slides under the name '{encoder}' are unlike the rest, as "
        f"if another encoder had made them or they were scaled otherwise: {examples(outsiders, 10)}."
    )
    if _merely_unusual(means, outsiders):
        return Messages([], [f"{finding} So few may only be unusual, and they are used. Check how they were made."])
    odd_sites, usual_sites = (
        {site_of[slide] for slide in slides} for slides in (outsiders, set(means) - set(outsiders))
    )
    if None not in odd_sites | usual_sites and odd_sites.isdisjoint(usual_sites):
        advice = "They are whole hospitals', which the verdicts allow for and the plain scores do not."
        return Messages([], [f"{finding} {advice}"])
    if allowed:
        return Messages([], [f"{finding} A score may come from that difference alone."])
    remedy = "Extract them the same way, or give each kind its own encoder name. If they are right, set"
    return Messages([f"{finding} {remedy} --allow_mixed_features."], [])
