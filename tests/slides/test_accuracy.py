import pytest

from perf.labelled import accuracy, beside_labels, nucleus_fields, tissue_fields
from pyutils.slides.accuracy import ACCURACY


def test_the_accuracy_that_the_report_quotes_is_what_the_second_set_of_fields_gives(public_data):
    folder = public_data / "labelled_second_set"
    found = accuracy(beside_labels([*nucleus_fields(folder), *tissue_fields(folder)]))
    assert [row[:3] for row in found] == [row[:3] for row in ACCURACY]
    for ours, quoted in zip(found, ACCURACY, strict=True):
        assert ours[3:] == pytest.approx(quoted[3:], abs=0.03), ours
