from pathlib import Path

from pyutils.encoders.progress import Progress
from tests.fixtures.stores import folders_in


def test_a_long_task_says_its_time_left_ten_times_at_most(tmp_path, monkeypatch):
    folders, now, lines = folders_in(tmp_path), [0], []
    monkeypatch.setattr("pyutils.encoders.progress.monotonic", lambda: now[0])
    progress = Progress(folders, "Encoding", total=1000, unit="tiles")
    for now[0] in range(30, 30_001, 30):
        progress.add(1)
        lines += [file.read_text() for file in Path(folders.work.path).glob("progress/**/*.txt")]
    said = list(dict.fromkeys(lines))
    assert (said[0], len(said)) == ("Encoding: 2 of 1,000 tiles, about 8.3 hours left", 10)
    assert said[-1] == "Encoding: 911 of 1,000 tiles, about 44 minutes left"
