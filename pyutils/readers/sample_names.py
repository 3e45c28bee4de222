"""The ids of samples, as other programs rewrite them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from pyutils.readers.barcodes import patient_of

# What aligners add to the name of a sample's BAM file.
ALIGNED = re.compile(
    r"(?i)([._-]?(aligned|sortedbycoord|out|sorted|sort|markdup|dedup|accepted_hits))*\.(bam|cram|sam)$"
)


def as_r_names(identifier: str) -> str:
    """What R's `make.names` makes of a column's name: `14K7` becomes `X14K7`, and `HN-19` becomes `HN.19`."""
    return re.sub(r"[^\w.]", ".", identifier if re.match(r"[^\W\d_]|\.(?!\d)", identifier) else f"X{identifier}")


def restored(names: Iterable[str], patients: Collection[str], *, repeats: bool = False) -> list[str]:
    """Each name, or the patient whom it can only stand for. With `repeats`, `P1.1` is a second sample of `P1`."""
    times = Counter(map(as_r_names, patients))
    known = {r_name: patient for patient in patients if times[r_name := as_r_names(patient)] == 1}

    def restore(name: str) -> str:
        if patient_of(name) in patients:
            return name
        forms = [name, *([re.sub(r"\.\d+$", "", name)] if repeats else [])]
        if ALIGNED.search(name):
            path = PurePosixPath(ALIGNED.sub("", name))
            forms += reversed(path.parts)
        return next((known.get(form, form) for form in forms if form in known or patient_of(form) in patients), name)

    return list(map(restore, names))
