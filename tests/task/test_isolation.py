import pytest

from pyutils.task.errors import InputError
from pyutils.task.isolation import run_isolated
from tests.fixtures.crashing import shout


def run(*words):
    return run_isolated(shout, words, crashed=lambda word, reason: "SIGSEGV" in reason and f"{word} failed")


def test_a_native_crash_costs_only_its_own_item_even_when_work_reads_ahead():
    assert run("a", "b", "crash", "c", "crash") == ["A", "B", "crash failed", "C", "crash failed"]


def test_being_killed_is_not_blamed_on_a_slide():
    with pytest.raises(SystemExit) as stop:
        run("a", "kill")
    assert stop.value.code == 137


def test_bad_input_reaches_the_parent():
    with pytest.raises(InputError, match="Refused"):
        run("a", "refuse")
