"""The atlas's steps in the user's process."""

from dataclasses import replace
from pathlib import Path

from pyutils.atlas.plan import AtlasJobs
from pyutils.atlas.run import run_atlas
from pyutils.run.local import LocalRun
from pyutils.task.records import record_of


def build_atlases(run: LocalRun) -> None:
    if not (jobs := record_of(AtlasJobs, run.jobs)):
        return
    for name in (name for name in jobs.atlases if name in run.means):
        saved, out = jobs.atlases[name], run.out / "atlas" / name
        run_atlas(
            replace(jobs.settings, threads=run.threads),
            run.means[name],
            tables=run.work,
            cohort=run.out / "cohort",
            saved=Path(saved[0]).parent if saved else None,
            out=out,
            starting=lambda part: run.starting(f"Working on {part}"),
        )
        run.handed["atlas", "tables", name] = out
