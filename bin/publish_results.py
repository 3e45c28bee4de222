#!/usr/bin/env python3
"""Put a run's results into --outdir, and print what the user is to be told."""

import json
from pathlib import Path

import click

from pyutils.store.folders import Folders
from pyutils.store.places import Place
from pyutils.store.results import ResultsFolder
from pyutils.task.command import EXISTING, NEW, Worker
from pyutils.task.errors import InputError
from pyutils.task.files import write_json


@click.command(cls=Worker, help=__doc__)
@click.option("--folders", type=EXISTING, required=True)
@click.option("--job", type=EXISTING, required=True, help="JSON: folders of results, the inputs, and any problems.")
@click.option("--out", type=NEW, required=True)
def main(folders: Path, job: Path, out: Path) -> None:
    given, folder = json.loads(job.read_bytes()), ResultsFolder(Folders.read(folders))
    results, problems, notes = [Place.at(address) for address in given["results"]], given["problems"], []
    try:
        if problems:
            problems = folder.publish_stopped(results, problems)
        else:
            notes = folder.publish(results, inputs=given["inputs"])
    except InputError as error:
        problems += error.problems
    write_json(out, {"notes": notes, "problems": problems})


if __name__ == "__main__":
    main()
