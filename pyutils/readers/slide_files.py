"""Rows of a samplesheet from the names of files: a folder's, or those of a GDC manifest."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pyutils.readers.barcodes import patient_of, site_of
from pyutils.readers.delimited import Sheet
from pyutils.readers.limits import MAX_SLIDES, check_limit
from pyutils.readers.numbers import is_missing
from pyutils.readers.samplesheet import SlideRow
from pyutils.tables.names import FEATURES, PICTURES, SAFE_NAME, SLIDES, Naming
from pyutils.task.errors import InputError, examples

CONVERT = "If they are slides, convert them to OME-TIFF, for instance with QuPath or bfconvert."
# Files that are found beside slides and are none: tables, notes, archives, and the parts of formats with several files.
COMPANION = re.compile(
    r"(?i).*(\.(txt|[ct]sv|xlsx?|ods|gmt|maf|xml|(geo)?json|ya?ml|ini|dat|opt|db|ets|ndpa|log|md5?|pdf|docx?|html|tar|"
    r"parcel|lock|qp(proj|data)|h5ad|sh|py|config)(\.gz)?|/\.?[^./]*)"
)


def listed_rows(paths: Sequence[str], naming: Naming) -> list[SlideRow]:
    """From every file in a folder or glob. Pictures are slides only where nothing else is, for many are thumbnails."""
    slides, pictures, features = (
        [p for p in paths if p.lower().endswith(kind)] for kind in (SLIDES, PICTURES, FEATURES)
    )
    # TRIDENT and CLAM keep the tiles' positions, with no features, in patches/.
    features = [path for path in features if PurePosixPath(path).parent.name != "patches"] or features
    if slides and features:
        raise InputError(
            f"--input holds both slides ({_names(slides)}) and features ({_names(features)}). "
            "Choose with a glob in quotes, such as 'folder/**.svs'."
        )
    if not paths:
        raise InputError("--input matches no file. Correct it; in a glob, ** reaches into subfolders.")
    if not slides and not features and not pictures:
        raise InputError(f"--input holds no slide or feature file, only {_names(paths)}. Correct it. {CONVERT}")
    # The files of a DICOM series are one slide, which is their folder.
    chosen = sorted({p.rpartition("/")[0] if p.lower().endswith(".dcm") else p for p in slides or features or pictures})
    check_limit("--input", len(chosen), MAX_SLIDES, "slides")
    root = posixpath.commonpath([posixpath.dirname(path) for path in chosen])
    # The same slide in several folders is from several encoders.
    apart = max(Counter(_stem(path) for path in chosen).values()) > 1
    rows = []
    for path in chosen:
        folder = PurePosixPath(path).parent.name if apart else PurePosixPath(root).name
        encoder = naming.imported_as or safe_name(folder.removeprefix("features_")) or "imported"
        relative = str(PurePosixPath(path).relative_to(root))
        rows.append(named_row(path, relative, 0, naming, encoder=encoder if features else None))
    return rows


def unlisted_warnings(paths: Sequence[str]) -> list[str]:
    """For files that may be slides of a type that cannot be read."""
    # An OME-Zarr slide is a folder.
    whole = dict.fromkeys(re.sub(r"(?i)(\.zarr)/.*", r"\1", path) for path in paths)
    others = [
        path
        for path in whole
        if not path.lower().endswith(SLIDES + PICTURES + FEATURES) and not COMPANION.fullmatch(f"/{path}")
    ]
    if not others:
        return []
    names = examples([PurePosixPath(path).name for path in others], 10)
    return [f"--input: these files are of a type that cannot be read, and are left out: {names}. {CONVERT}"]


def manifest_rows(sheet: Sheet, naming: Naming) -> list[SlideRow]:
    """Paths are as the GDC's client leaves them. Files that are no slides are passed over."""
    folder, file, size = sheet.column("id", "file_id"), sheet.column("filename", "file_name"), sheet.column("size")
    assert file is not None
    rows, md5 = [], sheet.column("md5", "md5sum")
    for row in sheet.rows:
        if (name := row.cells[file]).lower().endswith(SLIDES):
            path = name if folder is None else f"{row.cells[folder]}/{name}"
            digits, digest = row.cell(size).removesuffix(".0"), row.cell(md5)
            rows.append(
                replace(
                    named_row(path, name, row.line, naming),
                    size=int(digits) if digits.isdecimal() else None,
                    md5=None if is_missing(digest) else digest.lower(),
                    gdc_id=row.cell(folder) or None,
                )
            )
    if not rows:
        raise InputError(f"{sheet.name}: none of its files is a slide. Give the manifest of the slide images.")
    return rows


def named_row(path: str, relative: str, line: int, naming: Naming, *, encoder: str | None = None) -> SlideRow:
    stem = _stem(path)
    patient = patient_of(_extract("patient_pattern", naming.patient_pattern, stem) or stem)
    return SlideRow(
        line=line,
        slide_id=stem if SAFE_NAME.fullmatch(stem) else safe_name(stem),
        patient_id=patient,
        slide=None if encoder else path,
        features=path if encoder else None,
        encoder=encoder,
        site=_extract("site_pattern", naming.site_pattern, relative) or site_of(patient),
    )


def _extract(parameter: str, pattern: str | None, text: str) -> str | None:
    if not pattern:
        return None
    try:
        match = re.search(pattern, text)
    except re.error as error:
        raise InputError(f"--{parameter}: '{pattern}' is no regular expression ({error}). Correct it.") from None
    if not match or not (part := match[1 if match.re.groups else 0]):
        raise InputError(f"--{parameter}: '{pattern}' finds nothing in '{text}'. Correct it, or rename the file.")
    return part


def _stem(path: str) -> str:
    name = PurePosixPath(path).name
    return re.sub(r"(?i)\.ome$", "", Path(name).stem) if name.lower().endswith(SLIDES + PICTURES + FEATURES) else name


def safe_name(text: str) -> str:
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return re.sub(r"[^A-Za-z0-9._-]+", "_", plain).strip("._-")[:200]


def _names(paths: Sequence[str]) -> str:
    return examples([PurePosixPath(path).name for path in paths], 2)
