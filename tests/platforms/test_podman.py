import subprocess
from pathlib import Path

import pandas as pd
import pytest

from tests.fixtures.nextflow import nextflow

pytestmark = pytest.mark.platform
HERE = Path(__file__).parent


def test_the_test_profile_scores_the_same_in_the_image_as_without_it(tmp_path_factory):
    image = subprocess.run([HERE / "build_image.sh"], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    plain = nextflow(tmp_path_factory.mktemp("plain"), "-profile", "test").succeeded()
    folder = tmp_path_factory.mktemp("podman")
    options = ["--container", image, "-c", HERE / "podman.config"]
    # The strict parser of Nextflow 25.04 loses every profile when -c is given.
    contained = nextflow(folder, "-profile", "test,podman", *options, strict=False).succeeded()

    wrappers = list((folder / "work").glob("*/*/.command.run"))
    assert len(wrappers) == len(contained.executed)
    assert all("podman run" in wrapper.read_text() for wrapper in wrappers)
    pd.testing.assert_frame_equal(contained.table("slides/status"), plain.table("slides/status"))
    for name in ("benchmark/scores", "atlas/dinov2_small/charts", "gecko/summary"):
        pd.testing.assert_frame_equal(contained.table(name), plain.table(name), atol=1e-3)
