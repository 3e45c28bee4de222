"""A file that may be gzipped or zipped, as its name says."""

import gzip
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO, cast

# What reading a damaged one raises. For a zip file, the last means a password or an unknown compression.
DAMAGED = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError)


def unpacked_name(name: str) -> str:
    return re.sub(r"(?i)\.(gz|zip)$", "", name)


def open_unpacked(path: Path) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return cast("IO[bytes]", gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")
    with zipfile.ZipFile(path) as archive:
        # A Mac adds hidden files.
        names = [name for name in archive.namelist() if not re.search(r"(^|/)(\.[^/]*)?$", name)]
        if len(names) != 1:
            raise zipfile.BadZipFile(f"it holds {len(names)} files: unzip it, and give the right one")
        return archive.open(names[0])
