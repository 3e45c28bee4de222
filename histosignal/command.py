"""Run the pipeline that was installed with this package, from any folder."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

import click

from histosignal.places import PIPELINE, cache_folder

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


@main.command()
@click.option("--cpu", is_flag=True, help="Check this machine's processor instead.")
def doctor(cpu: bool) -> None:
    """Check a GPU node in under a minute: its driver, its kernels, its numbers and its speed."""
    # As in conf/base.config. torch reads it when it is imported.
    os.environ["TORCH_DISABLE_NATIVE_JIT"] = "1"
    from pyutils.doctor import examine
    from pyutils.task.errors import InputError

    try:
        for line in examine(cpu=cpu):
            click.echo(line)
    except InputError as error:
        raise click.ClickException(str(error)) from None


def _nextflow_run(*arguments: str) -> NoReturn:
    # Tasks without a container must find the Python that has the dependencies, even if it was never activated.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    # Nextflow would write its whole table of processes again and again, where it cannot draw over the last one.
    if not sys.stdout.isatty():
        os.environ.setdefault("NXF_ANSI_LOG", "false")
    home = cache_folder()
    search = subprocess.run(["bash", PIPELINE / "tools" / "find_nextflow.sh", home], stdout=subprocess.PIPE, text=True)
    if search.returncode:
        raise click.ClickException("Nextflow could not be installed. Put Nextflow 24.04 or newer on PATH.")
    os.execv(search.stdout.strip(), ["nextflow", "run", str(PIPELINE), *arguments])
