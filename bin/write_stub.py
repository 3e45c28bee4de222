#!/usr/bin/env python3
"""For -stub-run: write the few stand-in files whose content the workflow reads."""

import json
from pathlib import Path

import click
import pyarrow.parquet as pq

from pyutils.task.command import EXISTING, Worker
from pyutils.task.files import write_json, write_text


@click.command(cls=Worker, help=__doc__)
@click.argument("step", type=click.Choice(["tile", "lacking", "features", "fetched", "encoder", "splits", "central"]))
@click.argument("source", type=EXISTING)
def main(step: str, source: Path) -> None:
    if step == "central":
        write_json(Path("central.json"), pq.read_table(source, columns=["patient_id"]).to_pylist())
        return
    given = json.loads(source.read_bytes())
    if step == "tile":
        write_json(Path("tiling/tiles.json"), [1] * len(given))
    elif step == "lacking":
        lacking = [own["slide_id"] for own in given]
        write_json(Path("found.json"), {"files": {}, "rows": [], "lacking": lacking, "encoded": {}})
    elif step == "encoder":
        write_json(Path("resolved.json"), given | {"tile_px": given["tile_px"] or 224})
    elif step == "splits":
        write_text(Path("plan/all.parquet"), "")
        task: dict[str, object] = {
            "name": "stub",
            "job": {},
            "files": {"all.parquet": "0" * 32},
            "expression": None,
            "saved": [],
        }
        write_json(Path("plan/tasks.json"), {"tasks": [task]})
    elif step == "fetched":
        name, geometry = next(iter(json.loads(Path("job.json").read_bytes())["geometries"].items()))
        write_json(Path("out/tiling/tiles.json"), [])
        part = {"name": name, "required": True, "digest": "0" * 32, "tiling": "tiling"}
        lacking = [] if Path("encoders.json").exists() else [own["slide_id"] for own in given]
        found = _features(given, geometry["wanted"]["keys"])
        write_json(Path("out/found.json"), {"geometries": [part | {"features": found}], "albums": {}, "lacking": lacking})
    else:
        wanted = json.loads(Path("wanted.json").read_bytes())["keys"] if Path("wanted.json").exists() else []
        write_json(Path("found.json"), _features(given, wanted))


def _features(entries: list[dict[str, str]], wanted: list[str]) -> dict[str, object]:
    files: dict[str, list[str]] = {}
    for own in entries:
        for encoder in [own["encoder"]] if own["encoder"] else wanted:
            write_text(file := Path("features", encoder, f"{own['slide_id']}.parquet").absolute(), "")
            files.setdefault(encoder, []).append(str(file))
    return {"files": files, "rows": [], "lacking": [], "encoded": {}}


if __name__ == "__main__":
    main()
