"""GECKO's paragraph of the methods."""

from collections.abc import Iterator

from pyutils.display.references import GECKO, Methods, listed, titled
from pyutils.display.section import Facts
from pyutils.gecko.report.view import GeckoView, in_words
from pyutils.gecko.settings import LEAD, UNTRAINED, Settings


def describe(gecko: GeckoView | None, facts: Facts, methods: Methods) -> Iterator[str]:
    if not gecko:
        return
    stamp, concepts, settings = gecko.stamp, gecko.tables.concepts, facts.settings(Settings)
    kind = f"given by example, which used {stamp.examples} labels" if stamp.examples else "given as texts"
    if not stamp.examples and not all(row.text for row in concepts):
        kind = "of which some or all were tissue types"
    kind += ", model-written and not reviewed by a pathologist" * facts.shipped_concepts
    trained = (
        f"pretrained for {settings.epochs} epochs (width {settings.width}, K = {settings.top_k}, "
        f"batches of up to {settings.batch} slides and {settings.bag:,} tiles, peak learning rate "
        f"{settings.rate:g}, {settings.keep:.0%} of negatives kept)"
    )
    used = {gecko.choice.lead, gecko.choice.mapped, *(method for method, _ in gecko.table)}
    ran = any(method.startswith("gecko") for method in used)
    how = (
        "was not trained, and its baselines were run"
        if not ran
        else "was taken as pretrained on another cohort,"
        if stamp.applied
        else f"was {trained},"
    )
    encoders = listed([titled(name) for name in dict.fromkeys(stamp.encoders)])
    yield f"GECKO {methods.cite(GECKO)} {how} on features from {encoders} and {len(concepts)} concepts {kind}."
    if gecko.table:
        split = "given folds" if stamp.folds_by == "cohort" else f"the benchmark's folds by {stamp.folds_by}"
        split = "" if stamp.applied else f" in {split}, with pretraining inside each training fold"
        probes = "standardised ridge probes, tuned by leave-one-out" if stamp.probe == "ridge" else "logistic probes"
        methods_run = sorted({in_words(method) for method, _ in gecko.table if method != LEAD})
        yield (
            f"These were evaluated on “{facts.parameters['label']}” in {gecko.patients:,} patients{split}: "
            f"{listed(methods_run)}. They had no probe or {probes}, and were scored by AUC with "
            "bootstrap intervals."
        )
    if gecko.chosen:
        yield "Mean pooling led unless another method had a higher AUC inside the training fold in 95% of resamples."
    if gecko.tables.attention_tests:
        yield (
            "Each method's attention was tested against its own weights on shuffled tiles, by the squared errors of "
            "ridge probes in held-out patients (one-sided paired t-test with doubled variance, and Holm's "
            "correction), and had to be no worse than mean pooling."
        )
    mapped, passed = gecko.choice.mapped, gecko.choice.passed
    standing = {True: "passed its test", False: "did not pass its test", None: "was not tested"}[passed]
    yield (
        "Maps and top tiles show each tile's resemblance to the concepts."
        if mapped == UNTRAINED
        else f"Maps and top tiles show the attention of {in_words(mapped)}, which {standing}."
    )
