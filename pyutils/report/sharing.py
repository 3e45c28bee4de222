"""The page for `share/`: the same answers, with no id, file name, path or row about one patient.

What is about single patients is taken out of the page's variables here, so that no template can show it.
"""

import re

from pyutils.pooling.distribution import CAUTIONS
from pyutils.tables.parquet import Row

# The folders of an absolute path or a URI, wherever it starts in a parameter's value.
FOLDERS = re.compile(r"(?<![\w./~-])(\w+://|~?/)[^,]*/(?=[^,])")
# Any other parameter whose value is text may name a file, a folder, an account or a patient.
PLAIN_TEXTS = ("sections", "expression_scale", "repeated_samples", "analyses", "tissue_mask", "segmenter", "precision")
PLAIN_TEXTS_OF_ANALYSES = ("resampling", "atlas_overlap_rule", "atlas_ordering", "label", "gecko_lead", "gecko_folds")
# What is left out under these kinds is no patient's, and neither is the reason.
IMPERSONAL = ("gene", "programme", "target", "pathway")
SMALLEST_SITE = 5


def without_folders(parameters: Row) -> Row:
    """As the full page shows them. `pipeline_info/` has the paths."""
    return {name: FOLDERS.sub("…/", own) if isinstance(own, str) else own for name, own in parameters.items()}


def for_sharing(page: Row) -> Row:
    run, gecko = page["run"], page["gecko"]
    shown = (*PLAIN_TEXTS, *PLAIN_TEXTS_OF_ANALYSES, "spots_hold_out", "gecko_probe")
    parameters = {
        name: "(given)" if isinstance(value, str) and name not in shown else value
        for name, value in run["parameters"].items()
    }
    general = [warning for warning in run["warnings"] if warning.endswith(CAUTIONS)]
    files = sorted((table["file"] for table in run["inputs"].values()), key=len, reverse=True)
    from_file = re.compile(rf"(^|from |and )({'|'.join(map(re.escape, files))})(?=$| alone| and )")
    return page | {
        "shared": True,
        "run": run | {"parameters": parameters, "inputs": {}},
        "unfiled": lambda text: from_file.sub(r"\1a table of covariates", text),
        "of_all": general + page["pretraining"],
        "of_targets": [],
        "withheld": len(run["warnings"]) - len(general),
        "status": [_only(slide, "status", "left_out", "n_tiles", "n_dropped") for slide in page["status"]],
        "sites": [(site, size) for site, size in page["sites"] if size >= SMALLEST_SITE],
        "exclusions": _counted(page["exclusions"]),
        "rna": page["rna"] and page["rna"] | {"outlying": []},
        "pictures": [],
        "overlays": [],
        "quality": {},
        "tissues": {name: own | {"gallery": {}, "tiles": {}, "maps": []} for name, own in page["tissues"].items()},
        "atlases": [atlas | {"tiles": {}} for atlas in page["atlases"]],
        "gecko": gecko and gecko | {"slides": []},
        "spatial": page["spatial"] and page["spatial"] | {"unscored": [], "figures": []},
    }


def _only(row: Row, *columns: str) -> Row:
    return {name: row[name] for name in columns}


def _counted(groups: list[Row]) -> list[Row]:
    """Patients, slides and samples keep only their number. A reason may quote a file, unless it is the cohort's own."""
    counted: dict[tuple[str, str, str], Row] = {}
    for group in groups:
        kind, scope = group["kind"], group["scope"]
        reason = group["reason"] if kind in IMPERSONAL or (kind, scope) == ("patient", "cohort") else ""
        row = counted.setdefault((kind, scope, reason), group | {"reason": reason, "ids": [], "count": 0})
        row["count"] += group["count"]
        row["ids"] += group["ids"] if kind in IMPERSONAL else []
    return list(counted.values())
