"""A program or config that was written against the release's manual still works."""

import re

import pytest

from tests.conftest import PROJECT
from tests.fixtures.released import INTERFACE
from tools import interface

# Each has its upgrade step in CHANGELOG.md.
NEW_DEFAULTS = {"atlas_site_adjusted": True, "gecko_lead": "auto", "encoding": "utf-8"}


def breaks(old, new):
    """Why a call that fits the `old` signature may not fit the `new` one."""
    if old is None or new is None:
        return [] if old is None else ["it cannot be called"]
    places = [[name.rstrip("=") for name in own if name[0] != "*"] for own in (old, new)]
    optional = [{name.strip("*="): name.endswith("=") for name in own} for own in (old, new)]
    found = [] if places[1][: len(places[0])] == places[0] else ["its positional arguments moved"]
    found += [f"{name} is gone" for name in optional[0].keys() - optional[1].keys()]
    return found + [
        f"{name} is required" for name, own in optional[1].items() if not own and optional[0].get(name, True)
    ]


@pytest.mark.parametrize(
    ("new", "broken"),
    [(["a", "b=", "c="], False), (["a=", "b="], False), (["a"], True), (["a", "b"], True), (["b=", "a="], True)],
)
def test_the_comparison_of_signatures_sees_a_break(new, broken):
    assert bool(breaks(["a", "b="], new)) == broken


def is_widened(old, new):
    """Whether the `new` pattern is none, or the `old` one with at most more words among its alternatives."""
    if old is None or new is None:
        return new is None
    added = set(re.findall(r"\|(\w+)", new)) - set(re.findall(r"\w+", old))
    return re.sub(r"\|(\w+)(?=[|)])", lambda word: "" if word[1] in added else word[0], new) == old


def test_a_pattern_may_gain_words_and_lose_none():
    assert [is_widened("^(a|b)$", new) for new in ("^(a|c|b)$", "^(a|c)$", "^(a|b)+$")] == [True, False, False]


def test_every_parameter_takes_what_it_took_with_the_same_default():
    ours = interface.parameters(PROJECT)
    for name, old in INTERFACE["parameters"].items():
        new = ours[name]
        assert (new["type"], new.get("default")) == (old["type"], NEW_DEFAULTS.get(name, old.get("default"))), name
        assert "enum" not in new or set(new["enum"]) >= set(old["enum"]), name
        assert new.get("minimum", 0) <= old.get("minimum", 0), name
        assert new.get("maximum", 0) >= old.get("maximum", 0), name
        assert is_widened(old.get("pattern"), new.get("pattern")), name


def test_every_process_label_profile_target_and_command_is_there():
    ours = interface.names(PROJECT)
    assert {kind: set(names) - set(ours[kind]) for kind, names in INTERFACE["names"].items()} == {
        kind: set() for kind in ours
    }


def test_every_name_of_the_python_api_takes_the_same_calls():
    ours = interface.python_names()
    assert {name: why for name, old in INTERFACE["python"].items() if (why := breaks(old, ours[name]))} == {}
