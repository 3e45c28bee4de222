"""What the report shows of the benchmark, arranged by target."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from pyutils.benchmark.report.carriers import carriers_figure, summary
from pyutils.benchmark.report.figures import DRAWN, controls_figure, null_figure, with_holm
from pyutils.benchmark.report.genes import gene_sections
from pyutils.benchmark.report.methods import describe
from pyutils.benchmark.report.opening import tally
from pyutils.benchmark.report.overview import MOST_GATED, MOST_RANKED, gates_figure, ranking_figure
from pyutils.benchmark.report.predictions import prediction_figures
from pyutils.benchmark.report.saving import save
from pyutils.benchmark.report.sharing import AGGREGATES, share
from pyutils.benchmark.tables import CELL, Findings, by_target, findings, read_findings
from pyutils.benchmark.verdict import ALPHA
from pyutils.benchmark.wording import WORDS, control_names, scored, standing, target_name
from pyutils.cohort.controls import BUILT_IN
from pyutils.display.curves import thirds_figure
from pyutils.display.drawing import Drawn, remembered
from pyutils.display.section import Handed, Section
from pyutils.slides.accuracy import ACCURACY
from pyutils.store.memo import Memo
from pyutils.tables.families import FAMILIES, GATES, KNOWN, Gate
from pyutils.tables.parquet import Row, stamp_of
from pyutils.tables.results import CONTROLS, PROGRAMMES

# A fall in `standing` on unseen hospitals is called large if it is this much, or half of this and also a fifth.
LARGE_FALL = 0.1
# The hardest to beat come first.
CONTROL_ORDER = (*sorted(FAMILIES, key=lambda name: -[None, *GATES].index(FAMILIES[name].gate)), "intercept")
# So many targets have their charts in the page, and so many lead it.
MOST_DRAWN, MOST_LEADING = 60, 6
OF_TARGETS = (
    *("model_scores", "model_predictions", "adjusted"),
    *("scores", "nulls", "comparisons", "verdicts", "best_encoders", "classes", "survival"),
    *("risk_groups", "applied_scores", "applied_predictions", "known", "strata", "carriers"),
)


def benchmark_section(
    found: Findings,
    controls: list[Row],
    *,
    simulated: bool,
    classes: Mapping[str, Sequence[str]] | None = None,
    memo: Memo,
) -> dict[str, Any]:
    """Targets are ranked. The charts of those past `MOST_DRAWN` are `unshown`, and only written as files."""
    columns = defaultdict(set)
    for row in controls:
        columns[row["family"], row["source"]].add(row["name"])
    of = by_target(found, *OF_TARGETS)
    targets = _ranked(_target(name, own) for name, own in of.items() if own["scores"] or own["verdicts"])
    applied = _ranked(_applied(name, own) for name, own in of.items() if own["applied_scores"])
    audited = any(row["model"] == "given" for row in found["scores"])
    leading = [target for target in targets if target["verdict"] and target["predicted"]][:MOST_LEADING]
    unshown: list[Drawn] = []
    for rank, target in enumerate([*targets, *applied]):
        own, target["figures"], target["summary"], target["carriers"] = of[target["name"]], [], "", None
        if target["verdict"] and target["predicted"]:
            rows, leads = own["carriers"], any(target is other for other in leading)
            target["summary"], target["leads"] = summary(target, rows, audited=audited), leads
            target["measured"] = any(row["family"] in GATES[Gate.COMPOSITION] for row in rows)
            if len(rows) > 1 and (leads or rank < MOST_DRAWN):
                target["carriers"] = remembered(memo, carriers_figure, rows)
                target["figures"] += [target["carriers"]] * (not leads)
        if rank < MOST_DRAWN:
            target["figures"] += _predicted(target, own, (classes or {}).get(target["name"], ()), simulated, memo)
            target["figures"] += _charts(own, simulated, memo)
        else:
            unshown += _charts(own, simulated, memo)
    encoders = sorted({row["features"] for row in found["scores"] if row["role"] == "primary"})
    with_score = [target for target in targets or applied if target["score"]]
    judged = [target for target in with_score if target["verdict"]]
    attending = {row["features"] for row in found["scores"] if row["model"] == "abmil"}
    label = (
        "saved model"
        if applied
        else "predictions"
        if encoders == ["predictions"]
        else "slides"
        if encoders
        else "best control"
    )
    return {
        "tables": found,
        "targets": targets,
        "applied": applied,
        "scored": with_score,
        "leading": leading,
        "unshown": unshown,
        "most_ranked": MOST_RANKED,
        "most_gated": MOST_GATED,
        "tally": tally(found["verdicts"]),
        "gates": judged and gates_figure(judged),
        "ranking": with_score and ranking_figure(with_score, simulated=simulated, label=label),
        "audited": audited,
        "genes": gene_sections(found),
        "encoders": encoders,
        "attention": [row for row in found["comparisons"] if row["features"] in attending],
        "controls": [{"family": f, "source": s, "names": sorted(names)} for (f, s), names in sorted(columns.items())],
        "accuracy": [row for row in ACCURACY if row.name in columns.get((row.name.partition("_")[0], BUILT_IN), ())],
    }


def _ranked(targets: Iterable[Row]) -> list[Row]:
    ranked = sorted(targets, key=lambda target: (standing(target["score"]), target["name"]))
    titles = [target_name(target["name"], (target["score"] or {}).get("kind")) for target in ranked]
    # Two targets that would be called the same keep the names of their columns.
    return [
        target | {"rank": rank, "title": title if titles.count(title) == 1 else target["name"]}
        for rank, (target, title) in enumerate(zip(ranked, titles, strict=True), 1)
    ]


def _best(rows: Iterable[Row]) -> Row | None:
    return min((row for row in rows if row["rho"] is not None), key=standing, default=None)


def _is_predicted(score: Row | None) -> bool:
    return bool(score and score["p_holm"] is not None and score["p_holm"] <= ALPHA)


def _target(name: str, own: Findings) -> Row:
    plain = [row for row in own["scores"] if row["split"] == "patient"]
    cells = {row["features"]: row for row in plain if row["role"] == "primary"}
    control = _best(row for row in plain if row["role"] == "control" and row["features"] != "intercept")
    verdict = next(iter(own["verdicts"]), None)
    target: Row = {"name": name, "verdict": verdict, "cells": cells, "best_control": control}
    target |= {table: own[table] for table in ("classes", "survival", "best_encoders", "strata")}
    target["known"] = [row | {"known": control_names([KNOWN], row["known"])} for row in own["known"]]
    if not verdict:
        words = FAMILIES[control["features"]].words if control else "Not scored"
        return target | {
            "score": control,
            "rival": None,
            "transfer": None,
            "words": words,
            "predicted": _is_predicted(control),
        }
    score, unseen = (
        _best(row for row in own["model_scores"] if row["split"] == split) for split in ("patient", "site")
    )
    rival = next(
        (row for row in plain if (row["role"], row["features"]) == ("control", verdict["strongest_control"])), None
    )
    gates = (row for row in own["adjusted"] if row["features"] == verdict["features"] and row["rho"] is not None)
    return target | {
        "score": score,
        "left": {None: score} | {Gate(row["gate"]): row for row in gates},
        "rival": rival and rival | {"name": FAMILIES[rival["features"]].words},
        "words": WORDS[verdict["verdict"]]
        + ", in these hospitals" * bool(verdict["lead_is_lost"] and verdict["verdict"] == "beyond_controls"),
        "predicted": verdict["predicted"],
        "transfer": score and unseen and {"unseen": unseen, "large": verdict["predicted"] and _falls(score, unseen)},
    }


def _falls(seen: Row, unseen: Row) -> bool:
    fall = standing(unseen) - standing(seen)
    return fall >= LARGE_FALL or fall >= max(LARGE_FALL / 2, -standing(seen) / 5)


def _applied(name: str, own: Findings) -> Row:
    # A tissue type that was pooled alone never speaks for a target.
    score = _best(row for row in own["applied_scores"] if "@" not in row["features"])
    words = (
        "Not evaluated" if not score else "Predicted in the new cohort" if _is_predicted(score) else WORDS["no_signal"]
    )
    return {"name": name, "score": score, "words": words, "predicted": _is_predicted(score)} | dict.fromkeys(
        ("verdict", "rival", "transfer")
    )


def _predicted(target: Row, own: Findings, classes: Sequence[str], simulated: bool, memo: Memo) -> list[Drawn]:
    """The figures of the predictions of the model that speaks for the target."""
    if not (score := target["score"]) or score.get("role") == "control":
        return []
    name = (target["name"], score["features"])
    if score.get("kind") == "survival":
        curves = pd.DataFrame(row for row in own["risk_groups"] if row["features"] == score["features"])
        time = target["name"].partition(":")[0]
        return [thirds_figure(curves, ("risk", *name), time=time, of="predicted risk")] if len(curves) else []
    applied = (row for row in own["applied_predictions"] if row["features"] == name[1] and not row["in_training"])
    known = pd.DataFrame(row for row in own["model_predictions"] or applied if row["observed"] is not None)
    if own["model_predictions"]:
        # The model predicts how far from the mean each patient is.
        known["predicted"] += known["observed"].mean()
    return prediction_figures(known, classes, name=name, simulated=simulated, memo=memo) if len(known) else []


def _charts(own: Findings, simulated: bool, memo: Memo) -> list[Drawn]:
    """Against the controls, and against chance."""
    scored = [row for row in own["scores"] if row["rho"] is not None]
    held_out = {row["features"]: row for row in scored if row["split"] == "site"}
    plain = [row for row in scored if row["split"] == "patient"]
    encoders = [row for row in plain if row["role"] == "primary"]
    controls = [
        row for family in CONTROL_ORDER for row in plain if (row["role"], row["features"]) == ("control", family)
    ]
    # The variants that were compared with a control: an encoder with composition, and GECKO's embeddings.
    compared = {row["features"] for row in own["comparisons"]} - {row["features"] for row in encoders}
    joined = [row for row in plain if row["features"] in compared]
    nulls = {tuple(row[key] for key in CELL): row["rho"] for row in own["nulls"]}
    with_nulls = [row | {"null": nulls[tuple(row[key] for key in CELL)]} for row in encoders or controls]
    if not with_nulls:
        return []
    cells = [*encoders, *joined, *controls]
    unseen = {name: _drawn_part(row) for name, row in held_out.items()}
    beside = remembered(memo, controls_figure, list(map(_drawn_part, cells)), unseen, simulated=simulated)
    chance = [_drawn_part(row) | {"null": row["null"], "significant": _is_predicted(row)} for row in with_nulls]
    chance_figure = remembered(memo, null_figure, chance, simulated=simulated)
    return [with_holm(beside, [*cells, *held_out.values()]), with_holm(chance_figure, with_nulls)]


def _drawn_part(score: Row) -> Row:
    return {name: score[name] for name in DRAWN}


def _read(handed: Handed) -> Row:
    tables, controls = handed.only("tables"), CONTROLS.read(handed.cohort / "controls.parquet")
    found, about = findings(), {}
    if tables:
        found = read_findings(tables, without=("predictions", "fitted", "models", "adjusted_nulls"))
        about = stamp_of(next(tables.glob("*scores.parquet")))
    section = benchmark_section(
        found,
        controls.group_by(["family", "source", "name"]).aggregate([]).to_pylist(),
        simulated=handed.simulated,
        classes=PROGRAMMES.provenance(handed.cohort / "programmes.parquet")["classes"],
        memo=handed.memo,
    )
    return section | {"further_permutations": about.get("further_permutations"), "score": scored}


SECTION = Section(
    name="benchmark",
    title="Benchmark",
    package=__package__,
    read=_read,
    describe=describe,
    share=share,
    aggregates=AGGREGATES,
    unshown=lambda benchmark: benchmark["unshown"],
    save=save,
)
