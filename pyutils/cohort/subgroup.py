"""Keep only the patients whom --subgroup describes."""

from collections.abc import Sequence

from pyutils.cohort.checked import Inputs
from pyutils.cohort.traits import find_column
from pyutils.readers.records import Records
from pyutils.readers.spelling import spelling_key
from pyutils.tables.names import NOT_IN_SUBGROUP
from pyutils.task.errors import InputError, examples


def keep_subgroup(inputs: Inputs, records: Records, conditions: Sequence[str]) -> None:
    """Each condition is like `grade=2|3`. The others' slides are left out before any is opened."""
    kept = set(inputs.sites)
    for name, _, wanted in (condition.partition("=") for condition in conditions):
        cells = records.cells[find_column(records, name.strip(), parameter="--subgroup")].dropna()
        keys = cells.map(spelling_key)
        if absent := [value for value in wanted.split("|") if spelling_key(value) not in set(keys)]:
            raise InputError(
                f"--subgroup: no patient's '{cells.name}' is {examples(absent)}. It holds "
                f"{examples(sorted(set(cells)), 8)}. Give some of those."
            )
        kept &= set(keys.index[keys.isin(map(spelling_key, wanted.split("|")))])
    if not kept:
        raise InputError("--subgroup: no patient of the cohort meets all of its conditions. Widen them.")
    inputs.outside = sorted(set(inputs.sites) - kept)
    inputs.leave_out({slide: NOT_IN_SUBGROUP for slide, patient in inputs.slides.items() if patient not in kept})
    inputs.sites = {patient: site for patient, site in inputs.sites.items() if patient in kept}
