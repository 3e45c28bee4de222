import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from tests.fixtures.nextflow import finish, nextflow, start
from tests.fixtures.platforms import SMALL, task_folders
from tests.fixtures.slides import section, write_slide

pytestmark = pytest.mark.platform


def workers(folder, script):
    """The process of each running task of this script, by its folder."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            arguments, task = (process / "cmdline").read_text().split("\0"), (process / "cwd").readlink()
            if task.is_relative_to(folder) and arguments[1:] and arguments[1].endswith(script):
                found[task] = int(process.name)
    return found


def caught(head, folder, script, midway, spared=()):
    """Freeze a worker at a moment when `midway` holds of its folder, and give the folder and the process."""
    running, looks = {}, count()
    while head.poll() is None:
        running = running if next(looks) % 50 else workers(folder, script)
        for task, worker in running.items():
            if task not in spared and midway(task):
                with suppress(ProcessLookupError):
                    os.kill(worker, signal.SIGSTOP)
                    if midway(task):
                        return task, worker
                    os.kill(worker, signal.SIGCONT)
        time.sleep(0.01)
    pytest.fail(f"no {script} was caught midway:\n{finish(head, folder).log}")


def encoding(task):
    return (task / "features").exists() and not (task / "found.json").exists()


def training(task):
    """In its first fit, which is the one that a new attempt comes to first."""
    return any(task.glob("progress-*")) and not (task / "fitted").exists()


def test_killed_workers_and_a_killed_nextflow_change_no_table_and_repeat_no_finished_task(tmp_path, plain):
    finished, arguments = set(), []
    for script, midway in (("encode_slides.py", encoding), ("train_gecko.py", training)):
        head = start(tmp_path, "-profile", "test", *SMALL, *arguments)
        task, worker = caught(head, tmp_path, script, midway)
        os.kill(worker, signal.SIGKILL)
        while "Re-submitted process" not in (tmp_path / "console.log").read_text():
            assert head.poll() is None
            time.sleep(0.1)
        _, orphan = caught(head, tmp_path, script, midway, spared=[task])
        done = re.findall(r"name: (.*?); status: COMPLETED; exit: 0;", (tmp_path / ".nextflow.log").read_text())
        # Nextflow logs a task before it has recorded it.
        time.sleep(1)
        head.kill()
        os.kill(orphan, signal.SIGCONT)
        assert not finished & set(finish(head, tmp_path).tasks)
        # The store's tasks run every time.
        finished |= {name for name in done if not re.search(r":PLAN\b|PLAN_WITH_WEIGHTS|LOOK_UP", name)}
        arguments = ["-resume"]

    run = nextflow(tmp_path, "-profile", "test", *SMALL, "-resume").succeeded()
    # A worker stores its slides even after Nextflow is gone, so ENCODE need never have been seen to finish.
    assert any(":TILE " in name for name in finished)
    assert "0 encoded, 24 reused" in run.log
    assert not finished & set(run.tasks)
    assert any(
        "Going on after epoch" in (task / ".command.err").read_text() for task in task_folders(run, "train_gecko")
    )
    tables = {path.relative_to(plain.results) for path in plain.results.rglob("*.parquet")}
    assert tables == {path.relative_to(run.results) for path in run.results.rglob("*.parquet")}
    for name in sorted(tables):
        ours, theirs = (
            pd.read_parquet(own.results / name).drop(columns=["read_s", "wait_s", "model_s"], errors="ignore")
            for own in (run, plain)
        )
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True, obj=str(name))


def test_a_full_disk_leaves_no_part_of_a_feature_file_in_the_task_or_in_the_results(tmp_path, real_model):
    weights = real_model("timm:timm/resnet18.a1_in1k")[1]
    write_slide(tmp_path / "a.tif", section(36))
    (tmp_path / "sheet.csv").write_text("slide_id,patient_id,slide\na,p,a.tif\n")
    options = ["--input", "sheet.csv", "--encoders", f"r=timm:{weights}", "--analyses", "none", "-resume"]
    small = tmp_path / "results" / "features"
    small.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32k", "tmpfs", small], check=True)
    try:
        (tmp_path / "full.config").write_text(
            f"process {{ withName: ENCODE {{ beforeScript = 'ln -s {small} features' }} }}"
        )
        in_task = nextflow(tmp_path, *options, "-c", "full.config", strict=False)
        assert (in_task.status, in_task.executed.count("ENCODE")) == (1, 1)
        assert "The disk or its quota is full" in in_task.log
        in_results = nextflow(tmp_path, *options, strict=False)
        assert (in_results.status, in_results.executed.count("ENCODE")) == (1, 1)
        assert "The disk or its quota is full" in in_results.log
        assert not [path for path in small.rglob("*") if path.is_file()]
    finally:
        subprocess.run(["umount", small], check=True)
    run = nextflow(tmp_path, *options, strict=False).succeeded()
    assert (run.encoded, len(run.table("features/r/a"))) == ([], 36)
