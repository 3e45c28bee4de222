"""The text of a file that may be gzipped or zipped, within the limits on tables."""

import re
from pathlib import Path
from typing import IO

import numpy as np
from bs4 import UnicodeDammit

from pyutils.readers.limits import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, MAX_LINE_BYTES, MAX_ROWS, check_limit, check_size
from pyutils.readers.packed import DAMAGED, open_unpacked
from pyutils.task.errors import InputError

DELIMITERS = "\t;,|"
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
UTF8 = "utf-8"


def read_text(path: Path, *, encoding: str = UTF8) -> str:
    """A file that is not Unicode is read in `encoding`, so that one run can take tables of both kinds."""
    check_size(path)
    try:
        with open_unpacked(path) as file:
            _check_limits(path.name, file)
            file.seek(0)
            data = file.read()
    except DAMAGED as error:
        raise InputError(f"{path.name}: the file cannot be read ({error}). Copy or download it again.") from None
    decoded = UnicodeDammit(data, user_encodings=[UTF8, encoding])
    if "\0" in (text := decoded.unicode_markup or ""):
        raise InputError(
            f"{path.name}: this is not a text file. Save it as CSV in UTF-8, or name it .gz, .zip, .xlsx or .parquet."
        )
    # The library goes on to guess, and a wrong guess would change names without a sign.
    guessed = decoded.original_encoding not in (decoded.detector.sniffed_encoding, UTF8, encoding.lower())
    if text and (guessed or decoded.contains_replacement_characters):
        raise InputError(_undecodable(path.name, data, encoding))
    return text


def _undecodable(name: str, data: bytes, encoding: str) -> str:
    before, _, after = data.decode(errors="replace").partition("\ufffd")
    lines = LINE.findall(f"{before}\ufffd")
    return (
        f"{name}, line {len(lines)}: '{lines[-1][-20:]}{''.join(after[:10].splitlines()[:1])}' cannot be read as "
        f"{' or '.join(dict.fromkeys([UTF8, encoding]))}. Save the file as 'CSV UTF-8', or give its --encoding: "
        "windows-1252 for Excel in western languages, windows-1251 for Cyrillic."
    )


def _check_limits(name: str, file: IO[bytes]) -> None:
    """Nothing is kept, so a small file that unpacks to a huge one costs no memory."""
    marks = f"\n\r{DELIMITERS}".encode()
    size, totals, line_bytes, in_line = 0, np.zeros(len(marks), int), 0, np.zeros(len(DELIMITERS), int)
    while block := file.read(1 << 18):
        is_mark = np.frombuffer(block, np.uint8) == np.frombuffer(marks, np.uint8)[:, None]
        counts = np.array([np.count_nonzero(row) for row in is_mark])
        size, totals = size + len(block), totals + counts
        # Only a line that spans whole blocks can be past a limit.
        line_bytes, in_line = (0, 0 * in_line) if counts[:2].any() else (line_bytes + len(block), in_line + counts[2:])
        check_limit(name, size, MAX_BYTES, "bytes when unpacked")
        check_limit(name, totals[:2].max(), MAX_ROWS, "rows")
        check_limit(name, in_line.max(), MAX_COLUMNS, "columns")
        check_limit(name, totals[2:].max(), MAX_CELLS, "cells")
        check_limit(name, line_bytes, MAX_LINE_BYTES, "bytes on one line")
