"""TCGA barcodes: TCGA-<site>-<participant>[-<sample type>...]. Any other id is taken as it is."""

import re

# R turns the hyphens of column names into dots.
BARCODE = re.compile(r"TCGA[-._]([A-Z0-9]{2})[-._]([A-Z0-9]{4})(?:[-._](\d\d)?.*)?", re.IGNORECASE)
SECTION = re.compile(r"TCGA([-._][A-Z0-9]+){4}[-._](DX|[TBM]S)", re.IGNORECASE)
# Sample types from this one on are normal tissue, controls and cell lines.
FIRST_NON_TUMOUR = 10


def patient_of(identifier: str) -> str:
    match = BARCODE.fullmatch(identifier)
    return f"TCGA-{match[1]}-{match[2]}".upper() if match else identifier


def site_of(identifier: str) -> str | None:
    match = BARCODE.fullmatch(identifier)
    return match[1].upper() if match else None


def preparation_of(identifier: str) -> str | None:
    """Of a slide: `diagnostic` (DX, fixed in formalin) or `frozen` (the top, bottom or middle section)."""
    match = SECTION.match(identifier)
    return match and ("diagnostic" if match[2].upper() == "DX" else "frozen")


def is_tumour(identifier: str) -> bool:
    return sample_type_of(identifier) < FIRST_NON_TUMOUR


def sample_type_of(identifier: str) -> int:
    """1 for a primary tumour, 6 for a metastasis, 11 for normal tissue. An id that does not say counts as 1."""
    match = BARCODE.fullmatch(identifier)
    return int(match[3]) if match and match[3] else 1
