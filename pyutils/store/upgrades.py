"""What earlier releases stored, in today's form. No other module knows of those releases."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import pyarrow.parquet as pq

from pyutils.readers.tcga_sites import real_site
from pyutils.store.places import Place
from pyutils.tables.features import Recipe, Stamp
from pyutils.tables.parquet import METADATA_KEY

if TYPE_CHECKING:
    import pandas as pd

# 10324bf left no list of its results, so they are known by their names.
TABLES = {
    "slides": "status steps quality",
    "cohort": "patients targets programmes controls exclusions",
    "benchmark": "scores nulls predictions comparisons adjusted adjusted_nulls verdicts best_encoders site_prediction "
    "decoders tile_budgets models fitted skipped applied_predictions applied_scores",
    "gecko": "metrics summary class_auc predictions concept_accuracy concepts folds scores slide_concepts top_tiles "
    "attention training notes exclusions",
    "atlas/{encoder}": "atlas patients charts edges paths genes gene_summary discovery trends drivers driver_ranks "
    "pathways enrichment associations confounding survival kaplan_meier replication notes exclusions concepts "
    "prototypes/prototypes",
}
OTHERS = (
    r"report\.html|methods\.txt|pipeline_info/(parameters|versions|inputs)\.json",
    r"representations/{encoder}(@gecko\w*)?/(mean|gated_attention|graph_attention|top_k|spatial_kernel|gecko)\.parquet",
    r"anndata/{encoder}\.h5ad",
    r"atlas/{encoder}/prototypes/C\d+-\d\.jpg",
    r"gecko/checkpoints/(gecko(_genes|_keep_[\d.]+)?|intra|tangle|dual_abmil)(-(evaluation|benchmark)_\d+)?\.safetensors",
)
OF_A_SLIDE = (
    r"(?:slides/overlays|gecko/attention|gecko/top_tiles)/(.+)\.jpg|(?:qupath|export)/{encoder}/(.+)\.(?:geojson|h5)"
)
FIGURE = re.compile(r"figures/(atlas|trend|survival|chance|controls|gecko)-[^/]+\.svg")
FOLDERS = ("features", "representations", "anndata", "qupath", "export", "figures", "atlas", "pipeline_info")
SIMULATED = re.compile(
    r"simulated/((samplesheet|expression|clinical|covariates|truth|concepts)\.csv|(programmes|pathways)\.gmt"
    r"|slides/SIM-[\d-]+\.tiff|(examples|tumour)/[^/]+\.png)"
)
# No release listed Nextflow's two records, nor what --check_only wrote.
TRACE_COLUMNS = b"task_id\thash\tnative_id\tname\tstatus\texit\tsubmit\tduration\trealtime\t%cpu\tpeak_rss\t"
TRACE_COLUMNS += b"peak_vmem\trchar\twchar\tstart\tcomplete"


def feature_recipe(recipe: Recipe) -> Recipe:
    """Features that were encoded before recipes had versions are of version 1. Imported ones have none."""
    return {"pixel_version": 1, "loader_version": 1, **recipe} if "weights_sha256" in recipe else recipe.copy()


def has_current_key(stamp: Stamp) -> bool:
    """Whether a feature file's key is made as it is today. If not, only its recipe and its tiles say what it is."""
    return "pixel_version" in stamp["recipe"]


def run_parameters(stored: Mapping[str, Any]) -> dict[str, Any]:
    """From a run's `pipeline_info/parameters.json`. Any other parameter that it lacks behaved as today's default."""
    return {"gecko_lead": "gecko", "atlas_site_adjusted": False, **stored}


def run_inputs(stored: Mapping[str, Any]) -> dict[str, Any]:
    """From its `pipeline_info/inputs.json`."""
    return {"slide_encoders": [], **stored}


def gecko_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """From a checkpoint. One that does not say so was led by GECKO itself, and did not spread anchored attention."""
    return {"lead": "gecko", "probe": "paper", "spread": 0, **stored}


def gecko_choice(stored: Mapping[str, Any]) -> dict[str, Any] | None:
    """From all that a checkpoint says of itself. One with no choice had a fixed lead, and no test of attention."""
    lead = gecko_settings(stored["settings"])["lead"]
    choice = stored.get("choice", {"lead": lead, "embedding": "ensemble", "mapped": lead, "passed": None})
    return dict(choice) if choice else None


def saved_methods(files: Collection[str], *, lead: str, with_genes: bool) -> list[str]:
    """Those of a results folder's last run that have a checkpoint of all patients. The first one's has the concepts.

    A run that saved none for the untrained baselines may have left an earlier run's beside its own.
    """
    matches = (re.fullmatch(r"gecko/checkpoints/([^/-]+)\.safetensors", name) for name in files)
    saved = sorted(match[1] for match in matches if match)
    if "untrained" in saved:
        return sorted(saved, key=lambda method: method != "untrained")
    wanted = dict.fromkeys(["gecko", lead, *["gecko_genes"] * with_genes])
    return [method for method in wanted if method in saved and "gecko" in saved]


def atlas_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """From a saved atlas. One that does not say so was not adjusted for site."""
    return {"site_adjusted": False, **stored}


def patient_site(patient: str, site: str) -> str:
    """From a row of a run's `cohort/patients`, which may have TCGA's code in the place of the hospital."""
    return str(real_site(patient, site))


def named_among(saved: Collection[str], names: Iterable[str]) -> set[str]:
    """Those of the `names` that are among the `saved` patients or hospitals. A `share/` of b466348 has digests."""
    known = set(saved)
    salts = {entry.split("$")[1] for entry in known if entry.startswith("scrypt$")}
    return {name for name in names if name in known or any(_digest(name, salt) in known for salt in salts)}


@cache
def _digest(name: str, salt: str) -> str:
    return f"scrypt${salt}${hashlib.scrypt(name.encode(), salt=salt.encode(), n=1024, r=8, p=1, dklen=8).hex()}"


def gene_summary(table: "pd.DataFrame") -> "pd.DataFrame":
    """An atlas's data frame of genes. One without adjusted tests gets its plain tests in their place."""
    plain = ("effect", "p", "q")
    return table.assign(**{f"{name}_adjusted": table[name] for name in plain if f"{name}_adjusted" not in table})


def unlisted_results(outdir: Place, *, any_listed: bool, checking: bool) -> list[str]:
    """The results in a folder that its lists of written files do not name."""
    records = "check" if checking else "pipeline_info"
    trace, names = outdir / records / "trace.txt", []
    if trace.is_file() and (any_listed or trace.read(len(TRACE_COLUMNS)) == TRACE_COLUMNS):
        names += [f"{records}/trace.txt", f"{records}/timeline.html"]
    status = outdir / ("check" if checking else "slides") / "status.parquet"
    if not any_listed and (slides := _slide_ids(status)) is not None:
        if checking:
            names += [f"check/{table}.{kind}" for table in ("status", "steps") for kind in ("parquet", "tsv")]
        else:
            folders = {*FOLDERS, "simulated", *(folder.partition("/")[0] for folder in TABLES)}
            files = [f"{folder}/{name}" for folder in folders for name in (outdir / folder).files()]
            names += named_like_results([*files, "report.html", "methods.txt"], slides)
            names += [name for name in files if SIMULATED.fullmatch(name)]
    return [name for name in names if (outdir / name).exists()]


def _slide_ids(status: Place) -> list[str] | None:
    """None unless this is a table that histosignal wrote."""
    try:
        with status.open() as file:
            table = pq.ParquetFile(file).read()
    except (OSError, ValueError):
        return None
    return table["slide_id"].to_pylist() if METADATA_KEY in (table.schema.metadata or {}) else None


def named_like_results(files: Collection[str], slides: Collection[str] = ()) -> list[str]:
    """Those of a results folder's `files` that are results. `slides` are ids known besides those with features."""
    files = set(files)
    features = [match.groups() for file in files if (match := re.fullmatch(r"features/([^/]+)/(.+)\.parquet", file))]
    encoder = f"(?:{'|'.join(sorted({re.escape(name) for name, _ in features}))})"
    slides = {*slides, *(slide for _, slide in features)}
    tables = "|".join(rf"{folder}/({names.replace(' ', '|')})\.parquet" for folder, names in TABLES.items())
    table, other, of_a_slide = (
        re.compile(pattern.replace("{encoder}", encoder)) for pattern in (tables, "|".join(OTHERS), OF_A_SLIDE)
    )
    results = []
    for file in files:
        numbers = file.rpartition(".")[0] + ".tsv"
        if table.fullmatch(file) or (FIGURE.fullmatch(file) and numbers in files):
            results += [file, numbers]
        elif other.fullmatch(file) or ((match := of_a_slide.fullmatch(file)) and (match[1] or match[2]) in slides):
            results.append(file)
    return sorted(files.intersection(results))
