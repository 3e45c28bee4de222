"""What a question costs, in CPU time: Python against scikit-learn, a further target, and the demo against a release.

It needs the public data. `demo` checks the release out of this repository.
"""

import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import histosignal as hs
from perf.head import PROJECT, dearest, run_pipeline

RELEASE = "b466348"
DATA = Path(os.environ.get("HISTOSIGNAL_TEST_DATA", "../shared/data")).resolve() / "tcga_brca"
TCGA: dict[str, Any] = {
    "input": DATA / "hipt",
    "expression": DATA / "rna_log2_6000genes.csv.gz",
    "clinical": DATA / "data_clinical_patient.txt",
    "covariates": DATA / "pathai_covariates.csv",
}


def api(folder: Path) -> float:
    """A programme, and with RNA as their teacher age and spread to the nodes. Each side runs on one core."""
    slides = pd.read_csv(DATA / "uni_slide_means.csv.gz", index_col=0)
    embeddings = slides.groupby(slides.index.str[:12].rename("patient_id")).mean()
    table = pd.read_csv(TCGA["clinical"], sep="\t", comment="#", index_col="PATIENT_ID")
    nodes = table["PATH_N_STAGE"].str.extract(r"(\d)")[0].astype(float).clip(upper=1)
    clinical = pd.DataFrame({"age": table["AGE"], "nodes": nodes}).reindex(embeddings.index).dropna()
    name, _, *genes = (DATA / "programmes.gmt").read_text().splitlines()[0].split("\t")
    inputs = {"expression": TCGA["expression"], "programmes": {name: genes}, "controls": TCGA["covariates"]}
    model, run = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 6, 17))), hs.benchmark
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        times = [time.process_time()]
        results = run(embeddings, clinical=clinical, targets=list(clinical), **inputs)
        times.append(time.process_time())
        for _, rows in results.table("cohort/targets").dropna(subset="value").groupby("target"):
            cross_val_predict(model, embeddings.loc[rows["patient_id"]], rows["value"], cv=KFold(5))
        times.append(time.process_time())
        results.report.save(folder / "report.html")
        ours, theirs, report = np.diff([*times, time.process_time()])
        os.sched_setaffinity(0, cores)
        start = time.perf_counter()
        run(embeddings, clinical=clinical, targets=list(clinical), **inputs)
    click.echo(f"{len(clinical)} patients: {ours:.1f} s, scikit-learn {theirs:.1f} s; the report {report:.1f} s more")
    click.echo(f"  on {len(cores)} cores, {time.perf_counter() - start:.1f} s by the clock")
    return float(ours / theirs)


def outside_encoding(folder: Path, *options: str, **parameters: Any) -> float:
    """The CPU seconds of Nextflow and of all its other tasks."""
    run = run_pipeline(folder, *options, max_cpus=1, **parameters)
    seconds = run.cpu_seconds - run.tasks.query("process == 'ENCODE'")["cpu"].sum()
    click.echo(f"  {folder.name}: {seconds:.0f} s, {len(run.tasks)} tasks; Nextflow itself {run.head_cpu_seconds:.0f}")
    click.echo(f"    {dearest(run, 12)}")
    return float(seconds)


def demo(folder: Path) -> float:
    """Both run at once, so that the machine treats them alike."""
    (released := folder / "pipeline").mkdir()
    archive = subprocess.check_output(["git", "-C", PROJECT, "archive", RELEASE])
    subprocess.run(["tar", "-x", "-C", released], input=archive, check=True)
    with ThreadPoolExecutor() as pool:
        theirs = pool.submit(outside_encoding, folder / RELEASE, "-profile", "demo", project=released)
        return outside_encoding(folder / "now", "-profile", "demo") / theirs.result()


def one_more_target(folder: Path) -> float:
    """The five PAM50 classes, which bring 261 further patients, after four programmes."""
    inputs = TCGA | {"programmes": DATA / "programmes.gmt"}
    fresh = outside_encoding(folder / "run", **inputs)
    return outside_encoding(folder / "run", "-resume", **inputs, targets="SUBTYPE") / fresh


MEASURES: dict[str, tuple[Callable[[Path], float], float]] = {
    "api": (api, 5),
    "target": (one_more_target, 0.35),
    "demo": (demo, 0.5),
}


@click.command(help=__doc__)
@click.argument("parts", type=click.Choice(list(MEASURES)), nargs=-1)
def main(parts: tuple[str, ...]) -> None:
    missed = []
    for part in parts or MEASURES:
        with tempfile.TemporaryDirectory() as folder:
            ratio, target = MEASURES[part][0](Path(folder)), MEASURES[part][1]
        click.echo(f"{part}: ratio {ratio:.2f} (target {target})")
        missed += [part] * (ratio > target)
    if missed:
        raise click.ClickException(f"a target was missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
