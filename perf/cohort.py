"""A cohort of real size through every analysis: each step's largest memory and staged bytes, and the head's work.

The features are simulated, 10,000 × 1,024 for each slide. The largest run needs 13 GB of disk.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import click
import h5py
import numpy as np
import pandas as pd

from perf.head import PROJECT, Run, dearest, run_pipeline
from pyutils.run.batches import FEATURE_BYTES
from pyutils.tables.features import FEATURES
from pyutils.task.errors import InputError

TILES, WIDTH, GENES = 10_000, 1024, 2000
SMALL, LARGE = 20, 100
OPTIONS: dict[str, Any] = {
    "input": "samplesheet.csv",
    "expression": "expression.csv",
    "programmes": "programmes.gmt",
    "clinical": "clinical.csv",
    "concepts": "concepts.csv",
    "label": "label",
    "pooling": "all",
    "tile_budgets": "50,200",
    "permutations": "999",
    "atlas_min_chart": "4",
    "gecko_methods": "gecko",
    "gecko_epochs": "1",
    "gecko_width": "64",
    "folds": "3",
    # With copies, Nextflow itself would also write each feature file to --outdir once.
    "publish_dir_mode": "link",
}
PER_BATCH = ("IMPORT_FEATURES", "REDUCE", "SAMPLE_BAGS", "EMBED_SLIDES", "MAP_TILES", "TYPE_TILES")
ON_BAGS = ("TRAIN_GECKO",)
# Parquet adds a little to the files as they were given.
BATCH_MB = 1.02 * FEATURE_BYTES / 1e6
TARGET_HEAD = 1.5


def write_cohort(folder: Path, slides: int, tiles: int) -> None:
    """A share of each slide's tiles is shifted, and one programme and the label follow that share."""
    rng, names = np.random.default_rng(0), [f"S{number:05d}" for number in range(slides)]
    shares, shift = rng.permutation(np.linspace(0.1, 0.6, slides)), rng.standard_normal(WIDTH, np.float32)
    for name, share in zip(names, shares, strict=True):
        values = rng.standard_normal((tiles, WIDTH), np.float32) + 0.1 * rng.standard_normal(WIDTH, np.float32)
        values[: int(share * tiles)] += shift
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file["features"], file["coords"] = values, 224 * np.column_stack(np.divmod(np.arange(tiles), 100))
    index = pd.Index(names, name="patient_id")
    sheet = {"slide_id": names, "features": [f"{name}.h5" for name in names], "encoder": "made", "simulated": True}
    pd.DataFrame(sheet, index).to_csv(folder / "samplesheet.csv")
    genes = pd.DataFrame(rng.normal(8, 1, (slides, GENES)), index).add_prefix("G")
    genes.iloc[:, :10] += 5 * shares[:, None]
    genes.round(3).to_csv(folder / "expression.csv")
    (folder / "programmes.gmt").write_text("\t".join(["shifted", "simulated", *genes.columns[:10]]))
    pd.DataFrame({"label": np.where(shares > 0.35, "much", "little")}, index).to_csv(folder / "clinical.csv")
    examples = f"much,shifted,{names[0]},0\nlittle,plain,{names[1]},{tiles - 1}\n"
    (folder / "concepts.csv").write_text("class,concept,slide_id,row\n" + examples)


def staged_mb(task: Path) -> tuple[float, float]:
    """All that is staged for a task, and the part of it that is tile features."""
    links = {path.resolve() for path in task.rglob("*") if path.is_symlink()}
    files = [file for link in links for file in (link.rglob("*") if link.is_dir() else [link]) if file.is_file()]
    sizes = {file: file.stat().st_size / 1e6 for file in files}
    return sum(sizes.values()), sum(size for file, size in sizes.items() if has_tiles(file))


def has_tiles(file: Path) -> bool:
    try:
        return file.suffix == ".h5" or (file.suffix == ".parquet" and bool(FEATURES.provenance(file)))
    except InputError:
        return False


def run(slides: int, tiles: int) -> tuple[pd.DataFrame, Run]:
    """The largest `memory`, `staged` and `tiles` of each process, in MB."""
    with tempfile.TemporaryDirectory() as name:
        write_cohort(folder := Path(name), slides, tiles)
        trace = (head := run_pipeline(folder, **OPTIONS)).tasks
        trace[["staged", "tiles"]] = [staged_mb(Path(task)) for task in trace["workdir"]]
        scores = pd.read_parquet(folder / "results/benchmark/scores.parquet").query("features == 'made'")
        rho = ", ".join(f"{row.pooling} {row.rho:.2f}" for row in scores.itertuples())
    click.echo(f"{slides} slides of {tiles:,} tiles: {len(trace)} tasks in {head.seconds:.0f} s. ρ: {rho}")
    click.echo(f"  {head.cpu_seconds:.0f} s of CPU: {dearest(head)}")
    click.echo(
        f"  the head: {head.head_cpu_seconds:.0f} s, {head.head_read_mb:.0f} MB read, {head.head_peak_mb:.0f} MB"
    )
    trace = trace.assign(memory=trace["peak_rss"] / 1e6)
    return trace.groupby("process")[["memory", "staged", "tiles"]].max(), head


@click.command(help=__doc__)
def main() -> None:
    schema = json.loads((PROJECT / "nextflow_schema.json").read_bytes())["$defs"]["gecko"]["properties"]
    bags_mb = min(schema["bags_gb"]["default"] * 1e3, 1.02 * LARGE * schema["bag_tiles"]["default"] * 4 * WIDTH / 1e6)
    (_, few_tiles), (small, many_tiles), (large, _) = run(SMALL, TILES // 100), run(SMALL, TILES), run(LARGE, TILES)
    click.echo(pd.concat({SMALL: small, LARGE: large}, axis=1).round().astype("Int64").to_string())
    ratios = [getattr(many_tiles, name) / getattr(few_tiles, name) for name in ("head_cpu_seconds", "head_read_mb")]
    click.echo(
        f"With 100 times the tiles, the head uses {ratios[0]:.2f} times the CPU and reads {ratios[1]:.2f} times."
    )
    allowed = pd.Series(dict.fromkeys(PER_BATCH, BATCH_MB) | dict.fromkeys(ON_BAGS, bags_mb))
    if (large["tiles"] > allowed.reindex(large.index, fill_value=0)).any() or max(ratios) > TARGET_HEAD:
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
