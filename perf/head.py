"""Run the pipeline, and watch Nextflow's own process."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import click
import pandas as pd

from perf.resident import peak_mb

PROJECT = Path(__file__).parent.parent
MODELS = PROJECT / ".cache" / "models"
TRACE = "trace.fields = 'process,status,workdir,memory,peak_rss,realtime,%cpu'\ntrace.raw = true\n"


@dataclass
class Run:
    tasks: pd.DataFrame  # the trace of those that were not cached, with their `cpu` seconds
    seconds: float
    cpu_seconds: float  # of Nextflow and of all its tasks
    # Of Nextflow alone.
    head_cpu_seconds: float
    head_peak_mb: float
    head_read_mb: float


def run_pipeline(folder: Path, *options: str, project: Path = PROJECT, **parameters: object) -> Run:
    folder.mkdir(exist_ok=True)
    (folder / "trace.config").write_text(TRACE)
    given = [f"--{name}={value}" for name, value in (parameters | {"model_dir": MODELS}).items()]
    command = ["nextflow", "-q", "run", str(project), "-c", "trace.config", *options, *given]
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    start, peak, ticks = time.perf_counter(), 0.0, 0
    # By thread, because the process's own count takes in the tasks that it has waited for.
    read: dict[Path, int] = {}
    with subprocess.Popen(command, cwd=folder, env=env) as process:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            # It, or one of its threads, may end between two lines.
            with suppress(OSError, IndexError):
                peak = peak_mb(process.pid)
                ticks = sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]))
                for thread in Path(f"/proc/{process.pid}/task").glob("*/io"):
                    read[thread] = int(re.findall(r"rchar: (\d+)", thread.read_text())[0])
            time.sleep(0.5)
    if ended[1]:
        raise click.ClickException("the run failed")
    seconds, head_seconds = time.perf_counter() - start, ticks / os.sysconf("SC_CLK_TCK")
    tasks = pd.read_csv(folder / "results/pipeline_info/trace.txt", sep="\t", na_values="-").query("status != 'CACHED'")
    tasks = tasks.assign(process=tasks["process"].str.split(":").str[-1], cpu=tasks["realtime"] * tasks["%cpu"] / 1e5)
    return Run(tasks, seconds, sum(ended[2][:2]), head_seconds, peak, sum(read.values()) / 2**20)


def dearest(run: Run, count: int = 8) -> str:
    """The steps that took most CPU seconds."""
    steps = run.tasks.groupby("process")["cpu"].sum().nlargest(count)
    return ", ".join(f"{name} {seconds:.0f}" for name, seconds in steps.items())
