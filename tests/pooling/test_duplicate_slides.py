import numpy as np
import pytest

from pyutils.pooling.duplicate_slides import Duplicate, duplicate_messages, find_duplicates


def cohort(seed, slides, width=256):
    """Patients differ mostly along a few directions, as real embeddings do."""
    rng = np.random.default_rng(seed)
    values = 5 + rng.normal(size=(slides, width)) / np.arange(1, width + 1) ** 0.7
    return {f"s{at:04d}": row for at, row in enumerate(values)}, rng


@pytest.mark.parametrize("slides", [10, 100, 1000])
def test_unrelated_slides_have_no_twin(slides):
    for seed in range(10):
        means, _ = cohort(seed, slides)
        assert find_duplicates(means, {slide: slide for slide in means}) == []


def test_forty_rescans_among_two_hundred_are_all_found_unless_they_are_the_same_patients():
    means, rng = cohort(0, 160)
    rescanned = list(means)[:40]
    means |= {f"{slide}b": means[slide] + rng.normal(0, 0.01, 256) for slide in rescanned}
    assert find_duplicates(means, {slide: slide for slide in means}) == [
        Duplicate(s, f"{s}b", False) for s in rescanned
    ]
    assert find_duplicates(means, {slide: slide[:5] for slide in means}) == []


def test_identical_features_are_a_problem_that_names_both_even_in_a_cohort_of_two():
    patient_of = {"a": "p", "b": "q"}
    found = duplicate_messages(find_duplicates(dict.fromkeys("ab", np.ones(3)), patient_of), patient_of, encoder="e")
    assert found.warnings == []
    assert "a (patient p) and b (patient q) have the same features" in found.problems[0]
