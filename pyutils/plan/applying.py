"""The results folder that --apply names. A new cohort's features must be made as that run's were."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from pyutils.encoders.recipe import Encoder
from pyutils.plan.places import Seen, SeenResults
from pyutils.run.names import PARAMETERS, by_name, changed
from pyutils.run.parameters import Parameters
from pyutils.run.saved import FinishedRun
from pyutils.store.upgrades import run_inputs, run_parameters
from pyutils.task.errors import InputError, Messages

RECIPE = ("tile_mpp", "tissue_mask", "min_tissue", "max_tiles", "apply_icc")


def finished_run(text: str, place: Seen, results: SeenResults) -> FinishedRun:
    if place.problem:
        problem = place.problem
    elif absent := [name for name in ("parameters", "inputs") if name not in results.records]:
        problem = f"has no pipeline_info/{absent[0]}.json. Give the --outdir of a finished run, or its models/."
    elif results.is_outdir:
        problem = "is also --outdir, and would be overwritten. Give another --outdir."
    else:
        inputs, stored = run_inputs(results.records["inputs"]), run_parameters(results.records["parameters"])
        weights = {model["name"]: model["weights_sha256"] for model in inputs["encoders"] + inputs["slide_encoders"]}
        weights |= dict.fromkeys(inputs["imported"])
        parameters = changed(Parameters(), {name: value for name, value in stored.items() if name in PARAMETERS})
        return FinishedRun(place.uri.rstrip("/"), frozenset(results.files), parameters, weights)
    raise InputError(f"--apply: '{text}' {problem}")


def inherited(options: Parameters, finished: FinishedRun) -> Parameters:
    before, names = by_name(finished.parameters), (*RECIPE, "encoders", "slide_encoders")
    return changed(options, {name: before[name] for name in names if name not in options.given})


def other_recipe(options: Parameters, finished: FinishedRun) -> Iterator[str]:
    now, before = by_name(options), by_name(finished.parameters)
    for name in RECIPE:
        if now[name] != before[name]:
            fitted = str(before[name]).lower()
            yield f"--{name}: the saved models were fitted with {fitted}, and refuse another recipe. Leave it out."


def missing_encoders(saved: Collection[str], ours: Collection[str], *, named: bool) -> Messages:
    """Encoders that the user has `named` must be those of the saved run. Any other input may have only some."""
    # A variant, such as uni@10x, is made from the same slides.
    expected = sorted(name for name in saved if "@" not in name)
    missing = ", ".join(name for name in expected if name not in ours)
    unknown = ", ".join(sorted(set(ours) - set(expected)))
    messages, fitted = Messages(), f"--apply: that run was fitted on {', '.join(expected)}"
    if named and missing:
        messages.problems.append(f"{fitted}, and --input lacks {missing}. Give the same encoders, by the same names.")
    if named and unknown:
        messages.problems.append(f"{fitted}, and has nothing for {unknown}. Correct the name, or leave it out.")
    if not named and missing and not set(ours).isdisjoint(expected):
        messages.warnings.append(f"{fitted}, and this cohort lacks {missing}. What needs those is not applied.")
    return messages


def other_encoders(before: Mapping[str, str | None], ours: Sequence[Encoder], imported: list[str]) -> Iterator[str]:
    """Some encoder must be one of that run's, and each such must have the same weights."""
    for encoder in ours:
        if encoder.weights_sha256 and before.get(encoder.name) not in (None, encoder.weights_sha256):
            yield (
                f"--apply: '{encoder.name}' has other weights than the saved models were fitted with. "
                "Give the same --model_dir."
            )
    if before.keys().isdisjoint([*(encoder.name for encoder in ours), *imported]):
        yield (
            f"--apply: its models are for {', '.join(before)}, and this cohort has no such features. "
            "Give them that name, with --imported_as or in the samplesheet."
        )
