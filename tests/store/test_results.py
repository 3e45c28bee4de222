"""The results folder, with small texts for results."""

import shutil
from itertools import count

import pytest
from pyarrow import fs

from pyutils.store.places import Place
from pyutils.store.results import ResultsFolder
from pyutils.task.errors import InputError
from tests.fixtures.stores import contents, folders_in, task_results

COMMON = ("report.html", "methods.txt", "cohort/patients.tsv", "slides/status.tsv", "pipeline_info/parameters.json")
FIRST = dict.fromkeys((*COMMON, "benchmark/models.parquet", "atlas/e/atlas.parquet", "figures/a.svg"), "first")
SECOND = dict.fromkeys((*COMMON, "atlas/f/atlas.parquet", "figures/b.svg"), "second run")
USERS = dict.fromkeys(("notes.txt", "figures/mine.svg", "atlas/e/mine.tsv", "features/e/a.parquet"), "mine")


def publish(folder, files, *, inputs=(), **options):
    shutil.rmtree(folder / "task", ignore_errors=True)
    results = ResultsFolder(folders_in(folder, **options))
    assert results.open() == []
    return results.publish([task_results(folder / "task", files)], inputs=inputs)


def texts(folder):
    """What a reader takes for results."""
    hidden = ("earlier/", "pipeline_info/incoming", "pipeline_info/written", "pipeline_info/leav", "pipeline_info/arr")
    return {name: data.decode() for name, data in contents(folder).items() if not name.startswith(hidden)}


@pytest.fixture
def results(tmp_path):
    publish(tmp_path, FIRST)
    task_results(tmp_path / "results", USERS)
    return tmp_path / "results"


def test_a_second_run_moves_the_first_aside_whole_says_where_and_leaves_the_users_files(tmp_path, results):
    users = {name: (results / name).stat() for name in USERS}
    (said,) = publish(tmp_path, SECOND)
    (aside,) = (results / "earlier").iterdir()
    assert (texts(results), texts(aside)) == (SECOND | USERS, FIRST)
    assert (str(aside) in said, (results / "benchmark").exists()) == (True, False)
    assert {name: (results / name).stat() for name in USERS} == users


def test_the_same_results_again_move_nothing(tmp_path, results):
    before = (results / "report.html").stat()
    assert publish(tmp_path, FIRST) == []
    assert ((results / "report.html").stat().st_ino, (results / "earlier").exists()) == (before.st_ino, False)


@pytest.mark.parametrize("name", ["methods.txt", "cohort/patients.tsv", "cohort", "pipeline_info/trace.txt"])
def test_a_users_file_under_a_name_that_every_run_needs_is_a_problem_before_any_work(tmp_path, name):
    task_results(tmp_path / "results", {name: "mine"})
    (problem,) = ResultsFolder(folders_in(tmp_path)).open()
    assert (name in problem, texts(tmp_path / "results")) == (True, {name: "mine"})


def test_a_clash_that_shows_only_at_the_end_changes_nothing(tmp_path, results):
    with pytest.raises(InputError, match=r"figures/mine\.svg"):
        publish(tmp_path, SECOND | {"figures/mine.svg": "second run"})
    assert texts(results) == FIRST | USERS


def test_an_edited_result_and_an_input_stay_unless_they_are_in_the_way_and_neither_is_lost(tmp_path, results):
    edits = {"figures/a.svg": "edited for a paper", "methods.txt": "edited too"}
    task_results(results, edits)
    said = publish(tmp_path, SECOND, inputs=[str(results / "benchmark/models.parquet")])
    (aside,) = (results / "earlier").iterdir()
    assert texts(results) == SECOND | USERS | {
        "figures/a.svg": edits["figures/a.svg"],
        "benchmark/models.parquet": "first",
    }
    assert texts(aside) == FIRST | edits
    assert said[1].startswith("figures/a.svg is an earlier run's")


def test_the_users_links_stay(tmp_path, results):
    (results / "benchmark").rename(tmp_path / "elsewhere")
    (results / "benchmark").symlink_to(tmp_path / "elsewhere")
    (results / "figures/a.svg").unlink()
    (results / "figures/a.svg").symlink_to(results / "notes.txt")
    publish(tmp_path, SECOND)
    assert [(results / name).is_symlink() for name in ("benchmark", "figures/a.svg")] == [True, True]
    publish(tmp_path, SECOND | {"benchmark/scores.parquet": "third"})
    assert contents(tmp_path / "elsewhere") == {"scores.parquet": b"third"}


def test_linked_results_outlive_the_work_folder(tmp_path):
    publish(tmp_path, FIRST, link=True)
    assert (tmp_path / "results/report.html").stat().st_nlink == 2
    shutil.rmtree(tmp_path / "task")
    assert texts(tmp_path / "results") == FIRST


def test_a_stopped_runs_tables_take_no_finished_runs_place(tmp_path, results):
    task = task_results(tmp_path / "stopped", {"slides/status.tsv": "failed"})
    (problem,) = ResultsFolder(folders_in(tmp_path)).publish_stopped([task], ["slides/status.tsv has every reason."])
    assert texts(results) == FIRST | USERS | {problem.split()[0]: "failed"}

    ResultsFolder(folders_in(tmp_path / "new")).publish_stopped([task], ["It stopped."])
    assert texts(tmp_path / "new/results") == {"slides/status.tsv": "failed"}
    assert publish(tmp_path / "new", FIRST) == []


def test_a_check_writes_only_its_own_folder(tmp_path, results):
    for text in ("one", "another"):
        publish(tmp_path, {"check/status.tsv": text, "simulated/a.csv": text}, checking=True)
    assert {name: text for name, text in texts(results).items() if "written" not in name} == FIRST | USERS | {
        "check/status.tsv": "another"
    }


def test_a_task_that_outlived_its_run_publishes_nothing(tmp_path, results):
    orphan = ResultsFolder(folders_in(tmp_path, owner="killed"))
    folders_in(tmp_path, owner="later")
    with pytest.raises(InputError, match="another run has taken over"):
        orphan.publish([task_results(tmp_path / "orphan", SECOND)])
    assert texts(results) == FIRST | USERS


def test_a_list_that_points_outside_the_folder_moves_nothing_there(tmp_path, results):
    task_results(tmp_path, {"outside.txt": "mine", "results/pipeline_info/written/x.json": '{"../outside.txt": 4}'})
    publish(tmp_path, SECOND)
    assert (tmp_path / "outside.txt").read_text() == "mine"


class Killed(BaseException):
    pass


@pytest.mark.parametrize("bucket", [False, True])
def test_killed_at_any_step_one_run_is_whole_none_is_mixed_and_the_next_run_finishes_the_moves(
    tmp_path, monkeypatch, bucket
):
    """Once killed, no further operation happens. A bucket has no renames, so there each file is copied."""
    left, outcomes = [float("inf")], set()

    def mortal(operation):
        def run(*arguments, **options):
            left[0] -= 1
            if left[0] < 0:
                raise Killed
            return operation(*arguments, **options)

        return run

    for name in ("_rename", "_copy_bytes", "delete", "write"):
        monkeypatch.setattr(Place, name, mortal(getattr(Place, name)))
    for steps in count():
        left[0], folder = float("inf"), tmp_path / str(steps)
        results = folder / "results"
        options = (
            {"outdir": Place("results", "mock", fs.SubTreeFileSystem(str(folder), fs.LocalFileSystem()))}
            if bucket
            else {}
        )
        publish(folder, FIRST, **options)
        task_results(results, USERS)
        left[0] = steps
        try:
            publish(folder, SECOND, **options)
            break
        except Killed:
            left[0] = float("inf")
        shown = {name: text for name, text in texts(results).items() if not name.endswith(".partial")}
        assert len(set(shown.values()) - {"mine"}) <= 1
        if "report.html" in shown:
            assert shown in (FIRST | USERS, SECOND | USERS)
        elsewhere = [texts(own) for own in (results / "pipeline_info/incoming", *results.glob("earlier/*"))]
        assert "report.html" in shown or FIRST in elsewhere or SECOND in elsewhere
        assert ResultsFolder(folders_in(folder, **options)).open() == []
        shown = {name: text for name, text in texts(results).items() if not name.endswith(".partial")}
        assert shown == FIRST | USERS or (shown, [texts(own) for own in results.glob("earlier/*")]) == (
            SECOND | USERS,
            [FIRST],
        )
        outcomes.add(shown["report.html"])
    assert outcomes == {"first", "second run"}
