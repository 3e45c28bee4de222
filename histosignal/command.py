"""Run the pipeline that was installed with this package, from any folder."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

import click

PACKAGE = Path(__file__).parent
# In a checkout, the pipeline is the folder above.
PIPELINE = PACKAGE / "pipeline" if (PACKAGE / "pipeline").is_dir() else PACKAGE.parent
PASSED_ON = {"ignore_unknown_options": True, "help_option_names": []}


@click.group(help=__doc__)
@click.version_option(package_name="histosignal")
def main() -> None:
    pass


@main.command(context_settings=PASSED_ON)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def run(arguments: tuple[str, ...]) -> None:
    """Run the pipeline, with the options of `nextflow run`. `run --help` lists the parameters."""
    _nextflow_run(*arguments)


@main.command(context_settings=PASSED_ON)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def demo(arguments: tuple[str, ...]) -> None:
    """Run every analysis on a simulated cohort, into results/."""
    _nextflow_run("-profile", "demo", *(() if "-resume" in arguments else ("-resume",)), *arguments)


@main.command()
def path() -> None:
    """Print the pipeline's folder, which holds containers/build.sh and the example files."""
    click.echo(PIPELINE)


def _nextflow_run(*arguments: str) -> NoReturn:
    # Tasks without a container must find the Python that has the dependencies, even if it was never activated.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "histosignal"
    found = subprocess.run(["bash", PIPELINE / "tools" / "find_nextflow.sh", home], stdout=subprocess.PIPE, text=True)
    if found.returncode:
        raise click.ClickException("Nextflow could not be installed. Put Nextflow 24.04 or newer on PATH.")
    os.execv(found.stdout.strip(), ["nextflow", "run", str(PIPELINE), *arguments])
