"""What the user chooses about the benchmark, and what its tasks are told."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pyutils.task.parameter import parameter

# Up to this many targets are corrected by Holm's method. More are judged by their false discovery rate too.
MANY_TARGETS = 10
# Twice what Holm's correction needs, so that one unlucky permutation does not decide a test.
PERMUTATIONS_PER_TEST = 40
# The fewest permutations of a test other than an embedding's own. A p of 0.05 is then known to within 0.011.
FEWEST_FURTHER = 1500
# A target has up to seven controls, whose tests get half of those permutations each.
CONTROL_TESTS = 3.5
# The fewest of one of the verdict's tests, however clear its answer.
FEWEST_JUDGED = 1024


@dataclass(frozen=True)
class BenchmarkOptions:
    permutations: int = parameter(
        10000,
        "Permutations for each embedding's own test. Unless it is given, it rises to 40 for each pair of target "
        "and encoder.",
        between=(1, 1_000_000),
    )
    folds: int = parameter(5, "Cross-validation folds, by patient.", between=(2, 20))
    repeats: int = parameter(
        1,
        "Report the range of each score over this many draws of folds. The verdict uses at least five.",
        between=(1, 100),
    )
    reliability: float = parameter(
        0.7,
        "The share of the variance of your own composition and cell controls that is not error. The built-in "
        "ones' is measured.",
        between=(0.05, 1),
    )
    specificity: float = parameter(0.9, "The specificity at which sensitivity is reported.", between=(0.01, 0.999))
    rna_teacher: bool = parameter(
        True,
        "With --expression, let the training patients' RNA help the slides learn each clinical target and mutation. A "
        "new patient needs no RNA.",
    )
    pooling: Sequence[str] = parameter(
        ("mean",),
        "all, or any of mean, gated_attention, graph_attention, top_k and spatial_kernel, separated by commas. The "
        "mean always runs.",
        pattern=r"^(all|((mean|gated_attention|graph_attention|top_k|spatial_kernel)(, ?|$))+)$",
    )
    magnifications: Sequence[int] = parameter(
        (),
        "Also encode at these of 40, 20, 10 and 5, separated by commas, and score them alone and joined.",
        pattern=r"^((40|20|10|5)(, ?|$))+$",
    )
    projections: bool = parameter(
        False, "Also score a random and a trained projection of each encoder to 32 dimensions."
    )
    abmil: bool = parameter(
        False, "Also train attention pooling (ABMIL) on each encoder's tiles, and compare it with their mean."
    )
    spots_hold_out: str = parameter(
        "fold",
        "Who is left out of the model that is compared with a slide's spots: its patient's fold, or that and its "
        "whole site.",
        choices=("fold", "site"),
    )
    graph_decoder: bool = parameter(False, "Also predict with the graph-and-metric decoder, and compare it with ridge.")
    tile_budgets: Sequence[int] = parameter(
        (),
        "Also score on samples of this many tiles a slide, such as 50,100,200,500.",
        pattern=r"^([1-9][0-9]{0,6}(, ?|$))+$",
    )
    pca_components: int | None = parameter(
        None, "Reduce features to this many principal components inside each training fold.", between=(1, 100_000)
    )
    seed: int = parameter(
        0, "Seed of the folds, permutations, bootstraps and tile samples.", between=(0, 2_147_483_647)
    )


@dataclass(frozen=True, kw_only=True)
class Scoring:
    permutations: int = BenchmarkOptions.permutations
    seed: int = 0
    components: int | None = None
    repeats: int = 1
    further_permutations: int | None = None  # of the controls and the comparisons; by default as many
    stated_reliability: float = BenchmarkOptions.reliability  # of the controls that are not built in
    specificity: float = BenchmarkOptions.specificity
    rna_teacher: bool = BenchmarkOptions.rna_teacher


@dataclass(frozen=True)
class Part:
    encoder: str
    pooling: str


@dataclass(frozen=True)
class Contest:
    """`kind` is controls, predictions, encoder, plain, graph, random32, pca32 or pretrained. Its `parts` are joined.

    Or it is `mix` or `type`: the shares of the tissue types, or one of them pooled alone, and then the whole encoder.
    Or it is `model`, which the verdict is about: the encoders, and the shares of any named tissue types.
    """

    kind: str
    name: str
    parts: Sequence[Part] = ()
    needs_all: bool = True  # or else it goes ahead with those of its parts that there are


def further_permutations(permutations: int, *, targets: int, encoders: int) -> int:
    """A permutation p is valid with any number. These are enough for Holm's correction of each family of tests."""
    tests = targets * max(encoders, CONTROL_TESTS)
    needed = FEWEST_FURTHER if PERMUTATIONS_PER_TEST * tests <= FEWEST_FURTHER else fewest_permutations(tests)
    return min(permutations, max(needed, permutations // 10))


def fewest_permutations(tests: float) -> int:
    """Enough for Holm's correction. It is a power of two, so that a further target seldom changes it."""
    return max(FEWEST_JUDGED, 1 << math.ceil(math.log2(PERMUTATIONS_PER_TEST * max(tests, 1))))
