"""Training patients are known by their slides' features."""

import numpy as np
import pytest
import torch

from pyutils.store.recognition import identities, numbered, recognised
from pyutils.tables.results import REPRESENTATION, PatientEmbedding

RNG = np.random.default_rng(0)


def means(path, slides, training=()):
    """A slide `a-1` is patient `a`'s."""
    patient_of = {slide: slide.rpartition("-")[0] for slide in slides}
    rows = [PatientEmbedding(patient, 1, np.zeros(1)) for patient in sorted(set(patient_of.values()))]
    REPRESENTATION.write(path, rows, identities(slides, patient_of, training))
    return path


@pytest.fixture
def slides():
    return {f"p{patient}-{slide}": RNG.normal(size=100) for patient in range(30) for slide in range(2)}


def test_one_slide_or_the_mean_of_all_is_recognised_under_any_name_and_in_half_precision(tmp_path, slides):
    theirs = {f"new{number}-0": RNG.normal(size=100) for number in range(200)}
    theirs |= {"a-0": slides["p1-1"].astype(np.float16), "a-1": RNG.normal(size=100), "c-0": slides["p3-0"]}
    theirs |= {"b-0": (slides["p2-0"] + slides["p2-1"]) / 2}
    second = means(tmp_path / "second", theirs, [means(tmp_path / "first", slides)])
    # The model was not fitted on p3.
    assert recognised(["p1", "p2", "p4"], [second]) == ["a", "b", "p1", "p2", "p4"]


def test_the_numbers_in_place_of_ids_do_not_depend_on_the_ids(tmp_path, slides):
    other = {f"p{patient}": f"q{number}" for patient, number in enumerate(RNG.permutation(30))}
    renamed = {other[slide[:-2]] + slide[-2:]: vector for slide, vector in slides.items()}
    first, second = (numbered([means(tmp_path / name, own)]) for name, own in (("a", slides), ("b", renamed)))
    assert ({other[patient]: name for patient, name in first.items()}, len(set(first.values()))) == (second, 30)


def test_real_slides_are_recognised_in_bfloat16_and_no_other_patient_is(tmp_path, public_data):
    tiles = {
        path.stem[:12]: torch.load(path, weights_only=True) for path in sorted(public_data.glob("tcga_brca/hipt/*"))
    }
    training = {f"{patient}-0": tiles[patient].mean(0).numpy() for patient in list(tiles)[::2]}
    again = {f"again {patient}-0": own.bfloat16().float().mean(0).numpy() for patient, own in tiles.items()}
    second = means(tmp_path / "second", again, [means(tmp_path / "first", training)])
    saved = [slide[:-2] for slide in training]
    assert set(recognised(saved, [second])) == {*saved, *(f"again {patient}" for patient in saved)}
