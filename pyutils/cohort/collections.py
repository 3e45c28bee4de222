"""Gene set collections by name."""

from pathlib import Path

import gseapy

from pyutils.task.errors import InputError
from pyutils.task.files import write_text


def download_collection(name: str, out: Path) -> None:
    """Write one of Enrichr's human collections as GMT."""
    try:
        sets = gseapy.get_library(name, max_size=100_000)
    # gseapy raises a bare Exception for an empty collection, and those of requests for the network.
    except Exception as error:
        raise InputError(
            f"--gene_sets: '{name}' is no file, and no collection of that name could be downloaded "
            f"({type(error).__name__}). Give a GMT file, or a name from Enrichr such as MSigDB_Hallmark_2020."
        ) from None
    write_text(out, "".join("\t".join([term, name, *genes]) + "\n" for term, genes in sorted(sets.items())))
