"""Read a simulated expression table of 60,000 genes × 1,000 samples in a process of its own, and STAR-Counts files."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from pyutils.readers.gene_names import GeneNames
from pyutils.readers.star_counts import read_star_counts

TARGET_SECONDS, TARGET_GB = 8, 1.5
# A STAR-Counts file may take this many times as long as pandas' `read_csv` of it, which checks nothing.
TARGET_STAR_RATIO = 2.5
STAR_FILES = 20
TIMED = """
import sys, time, pandas, perf.resident
from pathlib import Path
from pyutils.cohort.inputs import read_expression, read_inputs
path, start = Path(sys.argv[1]), time.perf_counter()
{}
print(time.perf_counter() - start, perf.resident.peak_mb() / 1024)
"""
READERS = {
    "reading": "read_expression(path, patients={f'P{n}' for n in range(1000)})",
    "with checks": "assert not read_inputs({'input': path.with_name('s.csv'), 'expression': path}).problems",
    "pandas alone": "(pandas.read_csv if path.suffix == '.csv' else pandas.read_parquet)(path)",
}


def write_star_counts(path: Path, levels: np.ndarray, rng: np.random.Generator) -> None:
    """With the GDC's nine columns."""
    counts, numbers = rng.poisson(levels), range(len(levels))
    table = pd.DataFrame({"gene_id": [f"ENSG{at:011d}.1" for at in numbers], "gene_name": [f"G{at}" for at in numbers]})
    table = table.assign(gene_type="protein_coding", unstranded=counts, stranded_first=counts // 2)
    table["stranded_second"] = counts // 2
    for name in ("tpm_unstranded", "fpkm_unstranded", "fpkm_uq_unstranded"):
        table[name] = (1e6 * counts / counts.sum()).round(4)
    header, _, body = table.to_csv(sep="\t", index=False).partition("\n")
    path.write_text(f"# gene-model: simulated\n{header}\nN_unmapped\t\t\t9\t9\t9\t\t\t\n{body}")


def star_ratio(folder: Path, levels: np.ndarray, rng: np.random.Generator) -> float:
    """In CPU time for each file, naming the genes included."""
    files = {f"P{number}": folder / f"P{number}.tsv" for number in range(STAR_FILES)}
    for path in files.values():
        write_star_counts(path, levels, rng)
    start = time.process_time()
    read_star_counts(list(files.values()), patients=files, tpm=False, naming=GeneNames())
    middle = time.process_time()
    for path in files.values():
        pd.read_csv(path, sep="\t", skiprows=1)
    checked, plain = (middle - start) / STAR_FILES, (time.process_time() - middle) / STAR_FILES
    click.echo(f"STAR-Counts: {checked:.3f} s a file, {checked / plain:.2f} times pandas' read_csv ({plain:.3f} s)")
    return checked / plain


@click.command(help=__doc__)
def main() -> None:
    rng, missed = np.random.default_rng(0), False
    levels = rng.lognormal(2, 2.5, 60_000)
    columns = {f"P{number}": (levels * rng.lognormal(0, 0.5, 60_000)).round(2) for number in range(1000)}
    table = pa.table({"gene": [f"G{number}" for number in range(60_000)], **columns})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "s.csv").write_text("slide_id,patient_id,slide\n" + "".join(f"{p},{p},{p}.svs\n" for p in columns))
        for path, write in ((folder / "e.csv", pyarrow.csv.write_csv), (folder / "e.parquet", pq.write_table)):
            write(table, path)
            for title, code in READERS.items():
                seconds, peak = map(
                    float, subprocess.check_output([sys.executable, "-c", TIMED.format(code), path]).split()
                )
                click.echo(
                    f"{path.suffix} of {path.stat().st_size / 1e6:.0f} MB, {title}: {seconds:.1f} s, {peak:.2f} GB"
                )
                missed |= title == "reading" and (seconds > TARGET_SECONDS or peak > TARGET_GB)
        missed |= star_ratio(folder, levels, rng) > TARGET_STAR_RATIO
    if missed:
        raise click.ClickException(
            f"a target was missed: {TARGET_SECONDS} s, {TARGET_GB} GB, or {TARGET_STAR_RATIO} times pandas"
        )


if __name__ == "__main__":
    main()
