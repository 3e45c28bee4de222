"""Nuclei by InstanSeg (Goldsborough et al., 2024), through its makers' package. Unrun with its real weights."""

import os
from collections.abc import Callable

import numpy as np

from pyutils.slides.nuclei import MPP
from pyutils.task.errors import InputError

MODEL = "brightfield_nuclei"
FOLDER_VARIABLE = "INSTANSEG_BIOIMAGEIO_PATH"


def instanseg_segmenter() -> Callable[[np.ndarray], np.ndarray]:
    """A function from a `(px, px, 3)` tile at 0.5 µm/px to the `(px, px)` labels of its nuclei."""
    try:
        from instanseg import InstanSeg
    except ImportError:
        raise InputError(
            "--segmenter instanseg: its package is missing. Run 'pip install instanseg-torch' where the tasks run."
        ) from None
    # The package would otherwise write into its own folder, which is read-only in a container.
    os.environ.setdefault(FOLDER_VARIABLE, "instanseg")
    try:
        model = InstanSeg(MODEL, device="cpu", image_reader="skimage.io", verbosity=0)
    except OSError as error:
        raise InputError(
            f"--segmenter instanseg: its weights could not be fetched ({type(error).__name__}). Fetch '{MODEL}' with "
            f"that package on a machine with a network, and set {FOLDER_VARIABLE} to the folder that has them."
        ) from None

    def segment(tile: np.ndarray) -> np.ndarray:
        labels = model.eval_small_image(tile, MPP, return_image_tensor=False, target="nuclei")
        return np.asarray(labels[0, 0].numpy(force=True), np.int32)

    return segment
