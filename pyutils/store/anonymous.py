"""Recognise a model's training patients without keeping their ids.

An id becomes a salted digest that is slow to compute. It cannot be read back, though whoever has an id can test it.
"""

import hashlib
from collections.abc import Collection, Iterable
from functools import cache

PREFIX = "scrypt$"


def digests(patients: Iterable[str], salt: str) -> list[str]:
    """Sorted, so that their order says nothing."""
    return sorted(_digest(patient, salt) for patient in patients)


def recognised(saved: Collection[str], patients: Iterable[str]) -> set[str]:
    """Those of the `patients` who are among the `saved` ids or digests."""
    known = set(saved)
    salts = {entry.split("$")[1] for entry in known if entry.startswith(PREFIX)}
    return {patient for patient in patients if patient in known or any(_digest(patient, s) in known for s in salts)}


@cache
def _digest(patient: str, salt: str) -> str:
    return f"{PREFIX}{salt}${hashlib.scrypt(patient.encode(), salt=salt.encode(), n=1024, r=8, p=1, dklen=8).hex()}"
