"""The list of what is safe for `share/`: aggregates of five patients or more, with no id, file name or path.

Its page is given only what is named here. A template that asks for anything else fails, and any other figure is left
out.
"""

import re
from collections.abc import Iterable

from pyutils.display.drawing import Drawn
from pyutils.display.sharing import GROUPED, SMALLEST_GROUP, group_size
from pyutils.pooling.distribution import CAUTIONS
from pyutils.report.sections import SECTIONS
from pyutils.store.memo import Memo
from pyutils.tables.parquet import Row

# The parameters that are shown besides numbers. Any other may name a file, a folder, an account or a patient.
PARAMETERS = """analyses sections expression_scale repeated_samples tissue_mask segmenter precision resampling pooling
    magnifications tile_budgets spots_hold_out known genes censoring survival survival_covariates subtype adjust_for
    atlas_overlap_rule atlas_ordering label gecko_methods gecko_keep_ablation gecko_lead gecko_folds gecko_probe"""
ENCODER = "name source weights_sha256 tile_px tile_mpp licence pretrained_on_tcga over"
# What is left out under these kinds is no patient's.
IMPERSONAL = ("gene", "programme", "target", "pathway")
UNLIKE = "Some patients' hospitals or features are unlike those that the saved models were fitted on."


def is_shared(figure: Drawn) -> bool:
    return figure.parts[0] in {GROUPED}.union(*(section.aggregates for section in SECTIONS))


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
        **{section.name: section.share(page[section.name], memo) for section in SECTIONS},
    }


def _run(run: Row) -> Row:
    parameters = {
        name: value if not value or isinstance(value, int | float) or name in PARAMETERS.split() else "(given)"
        for name, value in run["parameters"].items()
    }
    encoders = {kind: _each(run[kind], ENCODER) for kind in ("encoders", "slide_encoders")}
    listed = _only(run, "given skipped expression_scale imported shipped_concepts versions")
    return listed | encoders | {"parameters": parameters, "inputs": {}}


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
    return [row if row["ids"] else row | {"count": group_size(row["count"])} for row in counted.values()]


def _only(row: Row, names: str) -> Row:
    return {name: row[name] for name in names.split() if name in row}


def _each(rows: Iterable[Row], names: str) -> list[Row]:
    return [_only(row, names) for row in rows]
