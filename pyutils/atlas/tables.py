"""The atlas's tables. `docs/outputs.md` explains each column."""

import pyarrow as pa

from pyutils.tables.parquet import Kind
from pyutils.tables.results import COUNT, FLAG, REAL, TEXT
from pyutils.tables.table_set import TableSet

ATLAS = Kind("atlas", pa.schema({"name": TEXT, "type": TEXT, "shape": pa.list_(COUNT), "values": pa.list_(REAL)}))
FOLLOW_UP = Kind("follow_up", pa.schema({"patient_id": TEXT, "endpoint": TEXT, "time": REAL, "event": FLAG}))

INTERVAL = {"ci_low": REAL, "ci_high": REAL}
TESTED = {"test": TEXT, "statistic": REAL, "p": REAL, "q": REAL, "contrast": TEXT, "n": COUNT, "effect": REAL}
GENE = {"gene": TEXT, **TESTED, "symbol": TEXT, "q_bh": REAL, "q_permutation": REAL}
WITHIN_SITES = {"effect_site": REAL, "p_site": REAL, "q_site": REAL}
ADJUSTED = {"effect_adjusted": REAL, "p_adjusted": REAL, "q_adjusted": REAL}
AXES = {"pc1": REAL, "pc2": REAL, "pc3": REAL, "ordering": REAL}
ORDERINGS = ("pca_norm", "pc1", "pc2", "diffusion", "graph", "random")

ATLAS_TABLES = TableSet(
    "atlas_",
    {
        "patients": {"patient_id": TEXT, "chart": TEXT, "in_atlas": FLAG, "distance": REAL, "unusual": FLAG, **AXES}
        | {**{f"ordering_{name}": REAL for name in ORDERINGS}, "site": TEXT, "subtype": TEXT},
        "charts": {"chart": TEXT, "n": COUNT, "n_overlap": COUNT, **AXES, "curvature": REAL, "gaussian_95": REAL}
        | {"hotspot": FLAG, "piece": COUNT, "site": TEXT, "site_share": REAL, "subtype": TEXT, "subtype_share": REAL}
        | {"site_patients": COUNT, "subtype_patients": COUNT},
        "edges": {"edge": TEXT, "first": TEXT, "second": TEXT, "length": REAL},
        "paths": {"path": TEXT, "start": TEXT, "end": TEXT, "charts": pa.list_(TEXT), "length": REAL, "rho": REAL}
        | {"p": REAL, "monotonic": FLAG, "reason": TEXT},
        "genes": GENE | WITHIN_SITES | ADJUSTED,
        "gene_summary": {**GENE, **INTERVAL, "q_site": REAL, "contrast_adjusted": TEXT, **ADJUSTED, "discovered": FLAG},
        "discovery": {"test": TEXT, "tests": COUNT, "genes": COUNT, "genes_shuffled": COUNT, "genes_site": COUNT}
        | {"kept_bh": COUNT, "kept_permutation": COUNT, "agreement": REAL}
        | {"discovered": COUNT, "discovered_shuffled": COUNT, "genes_shuffled_within": COUNT},
        "trends": {"path": TEXT, "gene": TEXT, "step": COUNT, "chart": TEXT, "mean": REAL, "error": REAL},
        "drivers": {"driver": TEXT, "gene": TEXT, "rank": REAL, "percentile": REAL, "q": REAL, "reason": TEXT}
        | {"q_adjusted": REAL, "discovered": FLAG},
        "driver_ranks": {"ranking": TEXT, "drivers": COUNT, "median_percentile": REAL, "auc": REAL, "p": REAL}
        | {"recovered": COUNT, "random_panels": REAL},
        "pathways": {"pathway": TEXT, **TESTED, "genes": COUNT, **WITHIN_SITES, **ADJUSTED},
        "enrichment": {"pathway": TEXT, "method": TEXT, "contrast": TEXT, "direction": TEXT, "genes": COUNT}
        | {"hits": COUNT, "statistic": REAL, "p": REAL, "q": REAL, "q_patients": REAL},
        "associations": {"family": TEXT, "feature": TEXT, "axis": TEXT, "n": COUNT, "rho": REAL, "p": REAL, "q": REAL}
        | {"p_random": REAL, "n_adjusted": COUNT, "rho_adjusted": REAL, "p_adjusted": REAL, "q_adjusted": REAL}
        | {"change": TEXT, "reason": TEXT},
        "confounding": {"family": TEXT, "given": TEXT, "tests": COUNT, "kept": COUNT, "lost": COUNT, "new": COUNT}
        | {"shrinkage": REAL},
        "survival": {"endpoint": TEXT, "model": TEXT, "term": TEXT, "n": COUNT, "events": COUNT, "hazard_ratio": REAL}
        | {**INTERVAL, "p": REAL, "p_proportional": REAL, "c_index": REAL, "c_low": REAL, "c_high": REAL}
        | {"statistic": REAL, "warning": TEXT, "reason": TEXT},
        "kaplan_meier": {"endpoint": TEXT, "tertile": COUNT, "time": REAL, "survival": REAL, "at_risk": COUNT},
        "replication": {"cohort": TEXT, "test": TEXT, "measure": TEXT, "n": COUNT, "genes": COUNT, "value": REAL}
        | {"chance": REAL, "chance_95": REAL, "reason": TEXT},
        "notes": {"what": TEXT, "status": TEXT, "reason": TEXT},
        "exclusions": {"kind": TEXT, "id": TEXT, "scope": TEXT, "reason": TEXT},
    },
    parquet_only=("genes",),
)
PROTOTYPES = Kind(
    "atlas_prototypes",
    pa.schema(
        {"chart": TEXT, "rank": COUNT, "patient_id": TEXT, "slide_id": TEXT, "x": COUNT, "y": COUNT}
        | {"picture": TEXT, "rollout": pa.list_(REAL), "reason": TEXT}
    ),
)
