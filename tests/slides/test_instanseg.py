import sys

import numpy as np
import pytest
import torch

from pyutils.slides.instanseg import FOLDER_VARIABLE, instanseg_segmenter
from pyutils.task.errors import InputError


class DarkPixels(torch.nn.Module):
    """In place of the real weights, with their inputs and outputs."""

    def __init__(self):
        super().__init__()
        self.pixel_size, self.cells_and_nuclei = 0.5, False

    def forward(self, images, target_segmentation):
        return 3.0 * (images.mean(dim=1, keepdim=True) < 0.5)


def test_without_the_package_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "instanseg", None)
    with pytest.raises(InputError, match="pip install instanseg-torch"):
        instanseg_segmenter()


def test_the_makers_package_gives_the_labels_of_a_stand_in_network(monkeypatch, tmp_path):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setattr("instanseg.utils.utils.download_model", lambda name, verbose: torch.jit.script(DarkPixels()))
    tile = np.full((224, 224, 3), 230, np.uint8)
    tile[10:40, 100:160] = 40
    np.testing.assert_array_equal(instanseg_segmenter()(tile), 3 * (tile[..., 0] == 40))
