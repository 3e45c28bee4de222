"""What exploring costs, in CPU time: the Python API against scikit-learn, and whole runs against release 6375e18.

It needs the public data. `tcga` and `demo` check the release out of this repository.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import histosignal as hs
from perf.head import MODELS, PROJECT

RELEASE = "6375e18"
DATA = Path(os.environ.get("HISTOSIGNAL_TEST_DATA", "../shared/data")).resolve() / "tcga_brca"
TCGA = {
    "input": DATA / "hipt",
    "expression": DATA / "rna_log2_6000genes.csv.gz",
    "clinical": DATA / "data_clinical_patient.txt",
    "covariates": DATA / "pathai_covariates.csv",
}


def api(folder: Path) -> float:
    """Age and the T and N stages, which nearly all of UNI's patients have. Each side runs on one core."""
    slides = pd.read_csv(DATA / "uni_slide_means.csv.gz", index_col=0)
    embeddings = slides.groupby(slides.index.str[:12]).mean()
    table = pd.read_csv(TCGA["clinical"], sep="\t", comment="#", index_col="PATIENT_ID")
    stages = {name: table[f"PATH_{name}_STAGE"].str.extract(r"(\d)")[0].astype(float) for name in "TN"}
    clinical = pd.DataFrame({"age": table["AGE"], **stages}).reindex(embeddings.index).dropna()
    model, run = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 6, 17))), hs.benchmark
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        times = [time.process_time()]
        for name in clinical:
            cross_val_predict(model, embeddings.loc[clinical.index], clinical[name], cv=KFold(5))
        times.append(time.process_time())
        results = run(embeddings, clinical=clinical, targets=list(clinical), controls=TCGA["covariates"])
        times.append(time.process_time())
        results.report.save(folder / "report.html")
        theirs, ours, report = np.diff([*times, time.process_time()])
    os.sched_setaffinity(0, cores)
    click.echo(f"{len(clinical)} patients: {ours:.1f} s, scikit-learn {theirs:.1f} s; the report {report:.1f} s more")
    return float(ours / theirs)


def nextflow(project: Path, folder: Path, *options: str, **parameters: object) -> float:
    """The CPU seconds of Nextflow and of all its tasks, without ENCODE's."""

    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    folder.mkdir(exist_ok=True)
    given = [f"--{name}={value}" for name, value in (parameters | {"model_dir": MODELS, "max_cpus": 1}).items()]
    env, before = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}, used()
    subprocess.run(["nextflow", "run", project, *options, *given], cwd=folder, env=env, check=True, capture_output=True)
    trace = pd.read_csv(folder / "results/pipeline_info/trace.txt", sep="\t").query("status != 'CACHED'")
    encoding = trace[trace["name"].str.contains(":ENCODE ")]
    seconds = pd.to_timedelta(encoding["realtime"]).dt.total_seconds() * encoding["%cpu"].str.rstrip("%").astype(float)
    total = used() - before - (seconds.sum() / 100 if len(encoding) else 0)
    click.echo(f"  {folder.name}: {total:.0f} s, {len(trace)} tasks")
    return float(total)


def against_release(folder: Path, *options: str, **parameters: object) -> float:
    (released := folder / "pipeline").mkdir()
    archive = subprocess.check_output(["git", "-C", PROJECT, "archive", RELEASE])
    subprocess.run(["tar", "-x", "-C", released], input=archive, check=True)
    theirs = nextflow(released, folder / RELEASE, *options, **parameters)
    return nextflow(PROJECT, folder / "now", *options, **parameters) / theirs


def one_more_target(folder: Path) -> float:
    """Each target is the mean of 20 of TCGA-BRCA's genes, drawn at random."""
    genes = [name.partition("_")[0] for name in pd.read_csv(TCGA["expression"], index_col=0, nrows=0)]
    rng, sets = np.random.default_rng(0), folder / "programmes.gmt"
    lines = ["\t".join([f"set {number}", "", *rng.choice(genes, 20, replace=False)]) for number in range(51)]
    sets.write_text("\n".join(lines[:50]))
    fresh = nextflow(PROJECT, folder / "run", **TCGA, programmes=sets)
    sets.write_text("\n".join(lines))
    return nextflow(PROJECT, folder / "run", "-resume", **TCGA, programmes=sets) / fresh


@click.command(help=__doc__)
@click.argument("parts", type=click.Choice(["api", "tcga", "demo", "target"]), nargs=-1)
@click.option("--reuse", type=click.Path(path_type=Path), help="A demo's results, so that neither side encodes.")
def main(parts: tuple[str, ...], reuse: Path | None) -> None:
    reusing = {"reuse": reuse.resolve()} if reuse else {}
    measures: dict[str, tuple[Callable[[Path], float], float]] = {
        "api": (api, 10),
        "tcga": (lambda folder: against_release(folder, **TCGA, programmes=DATA / "programmes.gmt"), 0.5),
        "demo": (lambda folder: against_release(folder, "-profile", "demo", **reusing), 0.5),
        "target": (one_more_target, 0.25),
    }
    missed = []
    for part in parts or measures:
        with tempfile.TemporaryDirectory() as folder:
            ratio, target = measures[part][0](Path(folder)), measures[part][1]
        click.echo(f"{part}: ratio {ratio:.2f} (target {target})")
        missed += [part] * (ratio > target)
    if missed:
        raise click.ClickException(f"a target was missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
