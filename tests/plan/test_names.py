import json

import pytest

from pyutils.run.names import PARAMETERS, by_name, from_names
from pyutils.task.errors import InputError
from tests.conftest import PROJECT
from tests.fixtures.plans import through_json


def test_text_and_lists_give_the_same_record_which_survives_json():
    typed = from_names({"tile_budgets": "50, 100,50", "targets": "a,b", "atlas_min_chart": "4", "tile_maps": False})
    given = from_names({"tile_budgets": [50, 100], "targets": ["a", "b"], "atlas_min_chart": 4, "tile_maps": False})
    assert by_name(through_json(typed)) == by_name(given)
    assert (given.benchmark.tile_budgets, given.atlas.min_chart, given.maps.wanted) == ([50, 100], 4, False)


def test_every_value_that_is_not_allowed_is_named_at_once():
    with pytest.raises(InputError) as raised:
        from_names({"folds": 1, "seed": "x", "precision": "half", "pooling": ["max"], "permutation": 9})
    assert [text.split(":")[0] for text in raised.value.problems] == [
        "folds",
        "seed",
        "precision",
        "pooling",
        "permutation",
    ]
    assert "Did you mean permutations?" in raised.value.problems[-1]


def test_every_number_has_limits_and_the_help_shows_about_twenty():
    assert [
        name for name, own in PARAMETERS.items() if own.typed_as in (int, float) and "between" not in own.rules
    ] == []
    groups = json.loads((PROJECT / "nextflow_schema.json").read_text())["$defs"].values()
    assert 15 <= sum(not spec.get("hidden") for group in groups for spec in group["properties"].values()) <= 25
