"""`models/`: what --apply needs of this run. It is data about patients, but holds nothing that is made from an id."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq

from pyutils.atlas.model import load_atlas, save_atlas, without_patients
from pyutils.atlas.tables import ATLAS_TABLES
from pyutils.benchmark.gene_models import GENE_MODELS
from pyutils.benchmark.models import read_saved
from pyutils.benchmark.tables import TABLES
from pyutils.encoders.catalogue import parse_encoders
from pyutils.encoders.recipe import Encoder
from pyutils.encoders.slide_catalogue import parse_slide_encoders
from pyutils.gecko.checkpoint import load_checkpoint, save_checkpoint
from pyutils.pooling.distribution import fit_distribution, training_sites, write_distribution
from pyutils.pooling.patients import read_representation
from pyutils.report.handover import Named, files_of
from pyutils.store.recognition import numbered
from pyutils.tables.parquet import Row
from pyutils.task.files import write_json

# The parameters that --apply reads, besides which of the others were given.
FOR_APPLYING = ("tile_mpp", "tissue_mask", "min_tissue", "max_tiles", "apply_icc", "analyses", "simulate_patients")
FOR_APPLYING_GECKO = ("gecko_methods", "gecko_lead", "gecko_keep_ablation")
WHETHER_GIVEN = ("input", "expression", "targets", "mutations", "concepts", "genes", "apply")

Renamed = Callable[[Iterable[str]], list[str]]


def write_models(run: Row, named: Sequence[Named], cohort: Path, out: Path) -> None:
    means = files_of("cohort", named)["means"]
    names, sites = numbered(means.values()), sorted(training_sites([cohort / "patients.parquet"]))

    def renamed(patients: Iterable[str]) -> list[str]:
        # One who only gave an example image has no slide to be recognised by.
        return sorted(names[patient] for patient in patients if patient in names)

    for encoder, path in means.items():
        values, about = read_representation(path)
        prints = {names[patient]: text for patient, text in about.get("fingerprints", {}).items()}
        described = {"features": encoder, "recipe": about["recipe"], "sites": sites, "fingerprints": prints}
        folder = out / "representations" / encoder
        write_distribution(folder / "distribution.parquet", fit_distribution(values.to_numpy()), described)
    benchmark = files_of("benchmark", named)
    for folder in benchmark["tables"].values():
        _benchmark(folder, renamed, out / "benchmark")
    for encoder, path in benchmark["gene_models"].items():
        _gene_models(path, renamed, out / "benchmark" / "gene_models" / f"{encoder}.parquet")
    for encoder, folder in files_of("tissues", named)["tables"].items():
        (out / "tissues" / encoder).mkdir(parents=True)
        shutil.copyfile(folder / "types.safetensors", out / "tissues" / encoder / "types.safetensors")
    for encoder, folder in files_of("atlas", named)["tables"].items():
        if (folder / "atlas.parquet").exists():
            _atlas(folder, renamed, out / "atlas" / encoder)
    for folder in files_of("gecko", named)["checkpoints"].values():
        # Those of single folds have a hyphen in their names.
        for path in (path for path in folder.glob("*.safetensors") if "-" not in path.name):
            _checkpoint(path, renamed, out / "gecko" / "checkpoints" / path.name)
    _records(run, out / "pipeline_info")


def _benchmark(folder: Path, renamed: Renamed, out: Path) -> None:
    """`fitted` has no rows. Its metadata has the patients, once for all models that share them."""
    models, sharing = read_saved(folder), defaultdict(set)
    for row in models:
        sharing[frozenset(row["patients"])].add((row["target"], row["features"]))
    groups = [{"patients": renamed(patients), "models": sorted(own)} for patients, own in sharing.items()]
    TABLES["models"].write(out / "models.parquet", models)
    TABLES["fitted"].write(out / "fitted.parquet", [], {"trained_on": groups})


def _gene_models(path: Path, renamed: Renamed, out: Path) -> None:
    about = GENE_MODELS.provenance(path)
    with pq.ParquetFile(path) as file:
        GENE_MODELS.write_parts(out, file.iter_batches(2048), about | {"patients": renamed(about["patients"])})


def _atlas(folder: Path, renamed: Renamed, out: Path) -> None:
    atlas, about = load_atlas(folder / "atlas.parquet")
    flat = ATLAS_TABLES.read(folder, "charts")["gaussian_95"].to_numpy()
    save_atlas(
        without_patients(atlas, patients=renamed(atlas.patients), flat_curvature=flat), out / "atlas.parquet", about
    )
    ATLAS_TABLES.kinds["gene_summary"].write(out / "gene_summary.parquet", ATLAS_TABLES.read(folder, "gene_summary"))


def _checkpoint(path: Path, renamed: Renamed, out: Path) -> None:
    """Without the concepts' single examples, which only the baseline `nearest_example` reads."""
    saved = load_checkpoint(path)
    concepts = replace(saved.prior.concepts, examples=saved.prior.concepts.examples[:0])
    prior = replace(saved.prior, concepts=concepts)
    save_checkpoint(replace(saved, prior=prior, patients=renamed(saved.patients)), out)


def _records(run: Row, out: Path) -> None:
    given = run["parameters"]
    parameters = {name: given[name] for name in (*FOR_APPLYING, *FOR_APPLYING_GECKO)}
    parameters |= {name: bool(given[name]) for name in WHETHER_GIVEN}
    whole = parse_slide_encoders(given["slide_encoders"] or "", allow_remote_code=True)
    parameters["encoders"] = _without_folders(given["encoders"], parse_encoders(given["encoders"]))
    parameters["slide_encoders"] = _without_folders(given["slide_encoders"], whole)
    write_json(out / "parameters.json", parameters)
    weights = {
        kind: [{key: record[key] for key in ("name", "weights_sha256")} for record in run[kind]]
        for kind in ("encoders", "slide_encoders")
    }
    write_json(out / "inputs.json", weights | {"imported": run["imported"]})


def _without_folders(text: str | None, encoders: Iterable[Encoder]) -> str | None:
    """Weights that were in a folder of this machine are looked for in `./<encoder>`."""
    for encoder in sorted((own for own in encoders if own.local), key=lambda own: -len(str(own.local))):
        text = text and text.replace(str(encoder.local), f"./{encoder.name}")
    return text
