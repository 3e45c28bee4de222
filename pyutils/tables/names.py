"""Names that both the planner and the readers need. It imports no library, which keeps planning quick."""

import re
from dataclasses import dataclass

from pyutils.task.parameter import parameter

# Slide ids and encoder names become file names.
SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}")
NAME_RULE = "Use at most 200 letters, digits, '.', '_' and '-', starting with a letter or digit."

# The start of the name of a table, such as `input.uni`, that has the features of one encoder among several.
NAMED_INPUT = "input."

# The endings of files.
SLIDES: tuple[str, ...] = (
    ".svs",
    ".tif",
    ".tiff",
    ".ndpi",
    ".mrxs",
    ".scn",
    ".vms",
    ".vmu",
    ".bif",
    ".svslide",
    ".czi",
    ".dcm",
)
SLIDES += (".qptiff", ".btf", ".tf2", ".tf8")
PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
FEATURES = (".h5", ".hdf5", ".pt", ".pth", ".npy", ".npz", ".parquet")

# The columns of the depth control. Where one number must stand for depth, it is the first of these that there is.
DEPTH_COLUMNS = ("depth_log_reads", "depth_log_genes_detected")

# In place of a pooling method: the means of samples of tiles, for the tile budget.
BUDGETS = "tile_budgets"
# Likewise a sample of the tiles themselves, for fitting tissue types, and the patients' shares of those types.
SAMPLE, MIX = "tile_sample", "mix"
# What an encoder is compared with when it meets those shares.
TYPE_MIX = "tissue types"

# The start of the names of measurements that come from a samplesheet's detections, and from --segmenter.
DETECTED = "cells_detected_"
SEGMENTED = "cells_instanseg_"

# The target that says whether a gene is mutated, and the classes of its 0 and 1.
MUTATION = "{} mutation"
MUTATION_CLASSES = ["wild type", "mutated"]

# Why --only_with_targets leaves a slide out.
NO_TARGET = "its patient has no target"
NOT_IN_SUBGROUP = "not in --subgroup"


@dataclass(frozen=True)
class Naming:
    """How ids are made from names. A pattern gives its first group, or all that it matches."""

    patient_pattern: str | None = parameter(
        None, "A regular expression whose first group, in a file's name, is the patient. TCGA barcodes need none."
    )
    site_pattern: str | None = parameter(None, "The same for the hospital, in the file's path below the folder.")
    imported_as: str | None = parameter(
        None,
        "The encoder that made a folder's or a table's features, named with letters, digits and . _ -. By default "
        "the name of that folder or table.",
        pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$",
    )
