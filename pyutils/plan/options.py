"""The defaults that depend on other parameters, and the parameters that contradict each other."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import combinations

from pyutils.plan.analyses import ANALYSES, lacking
from pyutils.run.names import changed, refused
from pyutils.run.parameters import Parameters
from pyutils.tables.names import NAME_RULE, SAFE_NAME

FITTING = "analyses concepts programmes targets genes mutated_genes fold_file magnifications abmil gecko_lead"
FITTING += " tissue_types tissue_count pooled_types rna_teacher"


def completed(options: Parameters) -> Parameters:
    poolings, powers = _poolings(options.benchmark.pooling), sorted(options.benchmark.magnifications, reverse=True)
    options = changed(options, {"pooling": poolings, "magnifications": powers})
    for analysis in ANALYSES:
        options = analysis.completed(options)
    return options


def _poolings(named: Sequence[str]) -> list[str]:
    if list(named) != ["all"]:
        return list(dict.fromkeys(["mean", *named]))
    # Not at the top, because it brings scipy.
    from pyutils.pooling.methods import METHODS

    return list(METHODS)


def conflicts(options: Parameters) -> Iterator[str]:
    if options.simulated:
        why = "a simulated cohort brings its own. Leave out either this or the test or demo profile."
        yield from refused(options, ["input", "expression", "clinical", "programmes"], why)
    else:
        yield from _missing_tables(options)
    yield from _named_input_conflicts(options)
    if options.running.check_only:
        yield from refused(options, ["download_only"], "--check_only downloads nothing. Run one after the other.")
    if options.encoding.stable_mean:
        why = "it needs two encoders' features of the same tiles, and --stable_mean samples for each. Use --max_tiles."
        yield from refused(options, ["gecko_encoder"], why)
    if not options.files.covariates:
        yield from refused(options, ["covariate_families"], "it describes --covariates. Give that table.")
    if options.files.apply:
        yield from refused(options, FITTING.split(), "--apply fits nothing and uses the saved targets. Leave it out.")
    for analysis in ANALYSES:
        yield from analysis.conflicts(options)


def _named_input_conflicts(options: Parameters) -> Iterator[str]:
    if not (paths := options.files.named_inputs):
        return
    yield from refused(options, ["imported_as"], "--input names its encoders already. Leave it out.")
    for name in (name for name in paths if not SAFE_NAME.fullmatch(name)):
        yield f"--input: '{name}' cannot be an encoder's name. {NAME_RULE}"
    for first, second in combinations(paths, 2):
        if first.casefold() == second.casefold():
            yield f"--input: {first} and {second} differ only in their capitals. Give one another name."
        elif posixpath.normpath(paths[first]) == posixpath.normpath(paths[second]):
            yield f"--input: {first} and {second} are both '{paths[first]}'. Give each encoder its own features."


def _missing_tables(options: Parameters) -> Iterator[str]:
    files = options.files
    controls_alone = files.covariates and options.has_target and not files.apply and files.analyses != "none"
    if not (files.input or files.predictions or controls_alone):
        yield (
            "--input is required, unless --predictions are audited, or --covariates and a target run the controls "
            "alone. "
            "Try -profile demo, or --help."
        )
    else:
        for analysis in ANALYSES:
            if options.asks_for(analysis.name) and (why := lacking(analysis, options)):
                yield f"--analyses {analysis.name}: {why}. Give that, or leave this analysis out."
    if not (files.clinical or files.predictions):
        yield from refused(
            options, ["targets", "subgroup", "label"], "it names columns of --clinical. Give that table."
        )
    if not files.clinical:
        yield from refused(options, ["rename"], "it renames columns of --clinical. Give that table.")
    if not files.expression:
        yield from refused(options, ["gene_map"], "it is of no use without --expression. Give that table.")
