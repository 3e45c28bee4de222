"""What --apply needs of this run, for `share/`: the same models, with nothing about any one patient."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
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
from pyutils.store.anonymous import digests
from pyutils.tables.parquet import Row
from pyutils.task.files import sha256, write_json

# The parameters that --apply reads, besides which of the others were given.
FOR_APPLYING = ("tile_mpp", "tissue_mask", "min_tissue", "max_tiles", "apply_icc", "analyses", "simulate_patients")
FOR_APPLYING_GECKO = ("gecko_methods", "gecko_lead", "gecko_keep_ablation")
WHETHER_GIVEN = ("input", "expression", "targets", "mutations", "concepts", "genes", "apply")

Digests = Callable[[Iterable[str]], list[str]]


def write_shared_models(run: Row, named: Sequence[Named], cohort: Path, out: Path) -> None:
    means = files_of("cohort", named)["means"]
    # From the embeddings, so that the same run gives the same digests and no two cohorts share any.
    anonymous = partial(digests, salt=hashlib.sha256(sha256(*means.values()).encode()).hexdigest()[:16])
    sites = anonymous(training_sites([cohort / "patients.parquet"]))
    for encoder, path in means.items():
        values, about = read_representation(path)
        described = {"features": encoder, "recipe": about["recipe"], "sites": sites}
        folder = out / "representations" / encoder
        write_distribution(folder / "distribution.parquet", fit_distribution(values.to_numpy()), described)
    benchmark = files_of("benchmark", named)
    for folder in benchmark["tables"].values():
        _benchmark(folder, anonymous, out / "benchmark")
    for encoder, path in benchmark["gene_models"].items():
        _gene_models(path, anonymous, out / "benchmark" / "gene_models" / f"{encoder}.parquet")
    for encoder, folder in files_of("tissues", named)["tables"].items():
        (out / "tissues" / encoder).mkdir(parents=True)
        shutil.copyfile(folder / "types.safetensors", out / "tissues" / encoder / "types.safetensors")
    for encoder, folder in files_of("atlas", named)["tables"].items():
        if (folder / "atlas.parquet").exists():
            _atlas(folder, anonymous, out / "atlas" / encoder)
    for folder in files_of("gecko", named)["checkpoints"].values():
        # Those of single folds have a hyphen in their names.
        for path in (path for path in folder.glob("*.safetensors") if "-" not in path.name):
            _checkpoint(path, anonymous, out / "gecko" / "checkpoints" / path.name)
    _records(run, out / "pipeline_info")


def _benchmark(folder: Path, anonymous: Digests, out: Path) -> None:
    """`fitted` has no rows. Its metadata has the digests of the patients, once for all models that share them."""
    models, sharing = read_saved(folder), defaultdict(set)
    for row in models:
        sharing[frozenset(row["patients"])].add((row["target"], row["features"]))
    groups = [{"patients": anonymous(patients), "models": sorted(own)} for patients, own in sharing.items()]
    TABLES["models"].write(out / "models.parquet", models)
    TABLES["fitted"].write(out / "fitted.parquet", [], {"trained_on": groups})


def _gene_models(path: Path, anonymous: Digests, out: Path) -> None:
    about = GENE_MODELS.provenance(path)
    with pq.ParquetFile(path) as file:
        GENE_MODELS.write_parts(out, file.iter_batches(2048), about | {"patients": anonymous(about["patients"])})


def _atlas(folder: Path, anonymous: Digests, out: Path) -> None:
    atlas, about = load_atlas(folder / "atlas.parquet")
    flat = ATLAS_TABLES.read(folder, "charts")["gaussian_95"].to_numpy()
    save_atlas(
        without_patients(atlas, digests=anonymous(atlas.patients), flat_curvature=flat), out / "atlas.parquet", about
    )
    ATLAS_TABLES.kinds["gene_summary"].write(out / "gene_summary.parquet", ATLAS_TABLES.read(folder, "gene_summary"))


def _checkpoint(path: Path, anonymous: Digests, out: Path) -> None:
    """Without the concepts' single examples, which only the baseline `nearest_example` reads."""
    saved = load_checkpoint(path)
    concepts = replace(saved.prior.concepts, examples=saved.prior.concepts.examples[:0])
    prior = replace(saved.prior, concepts=concepts)
    save_checkpoint(replace(saved, prior=prior, patients=anonymous(saved.patients)), out)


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
