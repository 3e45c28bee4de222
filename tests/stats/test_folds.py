from collections import Counter

from pyutils.stats.folds import patient_folds

PATIENTS = [f"p{number}" for number in range(23)]


def test_folds_are_even_and_depend_on_the_seed_but_not_on_order_or_repeats():
    folds = patient_folds(PATIENTS, folds=5, seed=1)
    assert sorted(Counter(folds.values()).values()) == [4, 4, 5, 5, 5]
    assert folds == patient_folds(PATIENTS[::-1] * 2, folds=5, seed=1)
    assert folds != patient_folds(PATIENTS, folds=5, seed=2)
