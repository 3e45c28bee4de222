#!/usr/bin/env python3
"""For -stub-run: write the few stand-in files whose content the workflow reads."""

import json
from pathlib import Path

import click
import pyarrow.parquet as pq

from pyutils.task.files import write_json, write_text


@click.command(help=__doc__)
@click.argument("step", type=click.Choice(["tile", "lacking", "features", "fetched", "encoder", "splits", "central"]))
@click.argument("source", type=click.Path(exists=True, path_type=Path))
def main(step: str, source: Path) -> None:
    if step == "central":
        write_json(Path("central.json"), pq.read_table(source, columns=["patient_id"]).to_pylist())
        return
    content = json.loads(source.read_bytes())
    if step == "tile":
        write_json(Path("tiling/tiles.json"), [1] * len(content))
    elif step == "lacking":
        lacking = [entry["slide_id"] for entry in content]
        write_json(Path("found.json"), {"files": {}, "rows": [], "lacking": lacking, "encoded": {}})
    elif step == "encoder":
        write_json(Path("resolved.json"), content | {"tile_px": content["tile_px"] or 224})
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
        lacking = [] if Path("encoders.json").exists() else [entry["slide_id"] for entry in content]
        features = _features(content, geometry["wanted"]["keys"])
        write_json(
            Path("out/found.json"), {"geometries": [part | {"features": features}], "albums": {}, "lacking": lacking}
        )
    else:
        wanted = json.loads(Path("wanted.json").read_bytes())["keys"] if Path("wanted.json").exists() else []
        write_json(Path("found.json"), _features(content, wanted))


def _features(entries: list[dict[str, str]], wanted: list[str]) -> dict[str, object]:
    files: dict[str, list[str]] = {}
    for entry in entries:
        for encoder in [entry["encoder"]] if entry["encoder"] else wanted:
            write_text(file := Path("features", encoder, f"{entry['slide_id']}.parquet").absolute(), "")
            files.setdefault(encoder, []).append(str(file))
    return {"files": files, "rows": [], "lacking": [], "encoded": {}}


if __name__ == "__main__":
    main()
