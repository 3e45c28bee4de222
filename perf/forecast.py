"""The forecast of the time that encoding takes, against that time: on her2st, and on a mosaic of about 1,000 tiles."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import pandas as pd

from perf.head import MODELS, PROJECT
from perf.mosaic import DATA, real_fields, write_mosaic

FACTOR = 1.5


def ratios(folder: Path, *options: object) -> list[float]:
    """What a check and what the run forecast, over the time that the run's ENCODE tasks took."""
    folder.mkdir()
    command = ["nextflow", "run", PROJECT, "--encoders", "dinov2_small", "--model_dir", MODELS, "--analyses", "none"]
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "NXF_ANSI_LOG": "false"}
    forecasts = []
    for more in (["--check_only"], []):
        log = subprocess.check_output(list(map(str, [*command, *options, *more])), cwd=folder, env=env, text=True)
        (said,) = re.findall(r"Encoding takes about ([\d.]+ \w+)", log)
        forecasts.append(pd.Timedelta(said).total_seconds())
    trace = pd.read_csv(folder / "results/pipeline_info/trace.txt", sep="\t")
    taken = pd.to_timedelta(trace.loc[trace["name"].str.contains(":ENCODE "), "realtime"]).sum().total_seconds()
    whole = (pd.to_datetime(trace["complete"]).max() - pd.to_datetime(trace["submit"]).min()).total_seconds()
    click.echo(f"{folder.name}: the check forecast {forecasts[0]:.0f} s, and the run {forecasts[1]:.0f} s")
    click.echo(f"  encoding took {taken:.0f} s, and the whole run {whole:.0f} s")
    return [forecast / taken for forecast in forecasts]


@click.command(help=__doc__)
def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        (slides := Path(name, "slides")).mkdir()
        write_mosaic(slides / "mosaic.svs", real_fields()[1::4], side=15, mpp=0.2527)
        found = ratios(Path(name, "her2st"), "--input", DATA / "her2st/samplesheet.csv", "--tile_mpp", 0.688)
        found += ratios(Path(name, "mosaic"), "--input", slides)
    if not all(1 / FACTOR <= ratio <= FACTOR for ratio in found):
        raise click.ClickException(f"a forecast was off by more than a factor of {FACTOR}")


if __name__ == "__main__":
    main()
