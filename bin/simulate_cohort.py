#!/usr/bin/env python3
"""Write a simulated cohort with known truth."""

from pathlib import Path

import click

from pyutils.simulate.cohort import simulate_cohort
from pyutils.task.command import NEW, Worker


@click.command(cls=Worker, help=__doc__)
@click.option("--patients", type=int, required=True)
@click.option("--tiles", type=int, required=True, help="About how many tiles each slide has.")
@click.option("--seed", default=0)
@click.option("--threads", default=1)
@click.option("--out", type=NEW, required=True)
def main(patients: int, tiles: int, seed: int, threads: int, out: Path) -> None:
    simulate_cohort(out, patients=patients, tiles=tiles, seed=seed, threads=threads)


if __name__ == "__main__":
    main()
