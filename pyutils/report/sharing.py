"""The list of what is safe for `share/`: aggregates of five patients or more, with no id, file name or path.

Its page is given only what is named here. A template that asks for anything else fails, and any other figure is left
out.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd

from pyutils.atlas.report.figures import map_figure
from pyutils.atlas.tables import ATLAS_TABLES
from pyutils.display.drawing import Drawn, remembered
from pyutils.pooling.distribution import CAUTIONS
from pyutils.report.grouped import SMALLEST_GROUP, grouped_roc, grouped_scatter, grouped_survival
from pyutils.store.memo import Memo
from pyutils.tables.parquet import Row

# Figures go by the first word of their names. These show only scores of the whole cohort, or means of large charts,
AGGREGATE = "gates ranking controls chance carriers tissues genes gene-pathways gecko trend charts grouped"
# and these are drawn again from groups of patients.
GROUPED: dict[str, Callable[[pd.DataFrame, Sequence[str]], Drawn]] = {
    "predicted": grouped_scatter,
    "roc": grouped_roc,
    "risk": grouped_survival,
    "survival": grouped_survival,
}
# The parameters that are shown besides numbers. Any other may name a file, a folder, an account or a patient.
PARAMETERS = """analyses sections expression_scale repeated_samples tissue_mask segmenter precision resampling pooling
    magnifications tile_budgets spots_hold_out known genes censoring survival survival_covariates subtype adjust_for
    atlas_overlap_rule atlas_ordering label gecko_methods gecko_keep_ablation gecko_lead gecko_folds gecko_probe"""
ENCODER = "name source weights_sha256 tile_px tile_mpp licence pretrained_on_tcga over"
# What is left out under these kinds is no patient's.
IMPERSONAL = ("gene", "programme", "target", "pathway")
UNLIKE = "Some patients' hospitals or features are unlike those that the saved models were fitted on."

BENCHMARK = (
    "most_ranked most_gated tally gates ranking score audited genes encoders attention accuracy further_permutations"
)
BENCHMARK_TABLES = """scores comparisons adjusted strata site_prediction decoders tile_budgets skipped applied_scores
    applied_genes"""
TARGET = """name title rank verdict words summary predicted leads measured carriers score rival transfer cells
    classes survival best_encoders known strata"""
ATLAS = """encoder settings projected patients built_on edges paths given site_share discovery drivers driver_ranks
    associations associations_found associations_tested associations_unadjusted adjusted_for confounding replication
    notes"""
# These compare single charts, so they need all to be large enough.
BY_CHART = "trends genes pathways pathways_tested enrichment"
LAYOUT = ("charts", "edges", "paths")
CHART = "chart pc1 pc2 ordering curvature gaussian_95 hotspot"
GECKO = "about choice words concepts zero full plain chosen contrasts table patients figures accuracy attention_tests"
GECKO_NOTES = ("training", "attention", "evaluation", "the bags")


def is_shared(figure: Drawn) -> bool:
    return figure.parts[0] in AGGREGATE.split()


def for_sharing(page: Row, memo: Memo) -> Row:
    run = page["run"]
    cautions = [caution for caution in CAUTIONS if any(warning.endswith(caution) for warning in run["warnings"])]
    files = sorted((table["file"] for table in run["inputs"].values()), key=len, reverse=True)
    from_file = re.compile(rf"(^|from |and )({'|'.join(map(re.escape, files))})(?=$| alone| and )")
    scored = {row["target"] for row in page["programmes"] if row["included"]}
    return _only(page, "simulated sections methods timed known prognostic") | {
        "shared": True,
        "run": _run(run),
        "unfiled": lambda text: from_file.sub(r"\1a table of covariates", text),
        "of_all": [f"{UNLIKE} {caution}" for caution in cautions] + page["pretraining"],
        "of_targets": [],
        "withheld": len(run["warnings"]),
        # The page only counts and adds these.
        "patients": _each(page["patients"], "included"),
        "included": _each(page["included"], "n_slides has_expression has_clinical"),
        "status": _each(page["status"], "status left_out n_tiles n_dropped"),
        "steps": _each(page["steps"], "encoder read_s wait_s model_s"),
        "sites": [(site, size) for site, size in page["sites"] if size >= SMALLEST_GROUP],
        "exclusions": _counted(page["exclusions"]),
        "programmes": _each(page["programmes"], "target included found missing"),
        # Among more than two, some may be rare. The benchmark's tables name the others.
        "classes": {name: own for name, own in page["classes"].items() if len(own) == 2 and name in scored},
        "rna": page["rna"] and _only(page["rna"], "samples counted controlled follows following"),
        "benchmark": _benchmark(page["benchmark"], memo),
        "tissues": {encoder: _tissues(own) for encoder, own in page["tissues"].items()},
        "atlases": [_atlas(atlas, memo) for atlas in page["atlases"]],
        "gecko": page["gecko"] and _gecko(page["gecko"]),
        "spatial": page["spatial"] and _spatial(page["spatial"]),
    }


def _run(run: Row) -> Row:
    parameters = {
        name: value if not value or isinstance(value, int | float) or name in PARAMETERS.split() else "(given)"
        for name, value in run["parameters"].items()
    }
    encoders = {kind: _each(run[kind], ENCODER) for kind in ("encoders", "slide_encoders")}
    listed = _only(run, "given skipped expression_scale imported shipped_concepts versions")
    return listed | encoders | {"parameters": parameters, "inputs": {}}


def _benchmark(benchmark: Row, memo: Memo) -> Row:
    targets = {
        own["name"]: _only(own, TARGET) | {"figures": _figures(own["figures"], memo)}
        for own in (*benchmark["targets"], *benchmark["applied"])
    }
    lists = ("targets", "applied", "scored", "leading")
    return (
        _only(benchmark, BENCHMARK)
        | {name: [targets[own["name"]] for own in benchmark[name]] for name in lists}
        | {"tables": {name: _large(benchmark["tables"][name]) for name in BENCHMARK_TABLES.split()}}
        # A column of classes is named after each of them, however rare.
        | {"controls": [own | {"names": _variables(own["names"])} for own in benchmark["controls"]]}
    )


def _tissues(tissues: Row) -> Row:
    described = "type colour share site_variance follows_site pooled_as examples examples_recognised"
    types = [_only(own, described) | {"patients": _size(own["patients"])} for own in tissues["types"]]
    return _only(tissues, "named targets shown") | {"types": types, "gallery": {}, "tiles": {}, "maps": []}


def _atlas(atlas: Row, memo: Memo) -> Row:
    charts = [_chart(chart) for chart in atlas["charts"]]
    large = {chart["chart"] for chart in charts if chart["n"]}
    layout = [ATLAS_TABLES.frame(name, charts if name == "charts" else atlas[name]) for name in LAYOUT]
    by_chart = _only(atlas, BY_CHART)
    if len(large) < len(charts):
        by_chart = {name: [] for name in by_chart}
    return (
        _only(atlas, ATLAS)
        | by_chart
        | {
            "charts": charts,
            "unusual": _size(atlas["unusual"]),
            "hospitals": None,
            "tiles": {},
            "maps": {
                colour: remembered(memo, map_figure, None, *layout, colour=colour, encoder=atlas["encoder"])
                for colour in atlas["maps"]
                if any(chart[colour] is not None for chart in charts)
            },
            "concepts": [row for row in atlas["concepts"] if row["chart"] in large],
            "curves": _figures(atlas["curves"], memo),
            # The other terms may be rare classes.
            "survival": [row for row in atlas["survival"] if row["term"] == "pc1" and _size(row["events"])],
        }
    )


def _chart(chart: Row) -> Row:
    row = _only(chart, CHART) | {"n": _size(chart["n"])}
    for name in ("site", "subtype"):
        row |= {key: chart[key] if _size(chart[f"{name}_patients"]) else None for key in (name, f"{name}_share")}
    return row


def _gecko(gecko: Row) -> Row:
    notes = [note for note in gecko["notes"] if note["what"] in GECKO_NOTES]
    return _only(gecko, GECKO) | {"notes": notes, "capped": _size(gecko["capped"]) or 0}


def _spatial(spatial: Row) -> Row:
    """Each comparison is of one slide, so even their median needs a group of patients."""
    summed = _only(spatial, "median found beside ahead") | {"scored": _each(spatial["scored"], "features")}
    return summed if _size(spatial["patients"]) else {"scored": []}


def _counted(groups: list[Row]) -> list[Row]:
    """Patients, slides and samples keep only their number. A reason may quote a file, unless it is the cohort's own."""
    counted: dict[tuple[str, str, str], Row] = {}
    for group in groups:
        kind, scope = group["kind"], group["scope"]
        reason = group["reason"] if (kind, scope) == ("patient", "cohort") else ""
        empty = {"kind": kind, "scope": scope, "reason": reason, "ids": [], "count": 0}
        row = counted.setdefault((kind, scope, reason), empty)
        row["count"] += group["count"]
        row["ids"] += group["ids"] if kind in IMPERSONAL else []
    return [row if row["ids"] else row | {"count": _size(row["count"])} for row in counted.values()]


def _figures(figures: Iterable[Drawn], memo: Memo) -> list[Drawn]:
    redrawn = (
        remembered(memo, draw, own.numbers.to_pandas(), own.parts) if (draw := GROUPED.get(own.parts[0])) else own
        for own in figures
    )
    return [own for own in redrawn if is_shared(own) and len(own.numbers)]


def _variables(columns: Iterable[str]) -> list[str]:
    return sorted({name.partition("=")[0] for name in columns})


def _size(patients: Any) -> Any:
    """None for too few."""
    return patients if patients and patients >= SMALLEST_GROUP else None


def _large(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if not row.get("n") or _size(row["n"])]


def _only(row: Row, names: str) -> Row:
    return {name: row[name] for name in names.split() if name in row}


def _each(rows: Iterable[Row], names: str) -> list[Row]:
    return [_only(row, names) for row in rows]
