import os
import subprocess
import sys

import pytest

from tests.fixtures.installs import install_and_run
from tests.fixtures.nextflow import copy_of_the_pipeline
from tests.fixtures.platforms import CACHE, SCRIPTS, install


@pytest.fixture(scope="session")
def plain(tmp_path_factory, real_model):
    """The test profile, undisturbed and with no container.

    It is run from a wheel, so each comparison with it also shows that the wheel gives the checkout's results.
    """
    real_model("dinov2_small")
    folder, source = tmp_path_factory.mktemp("plain"), copy_of_the_pipeline(tmp_path_factory.mktemp("source"))
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "wheel", "--no-deps", "-w", folder, source], check=True)
    return install_and_run(folder, *folder.glob("*.whl"))


@pytest.fixture(scope="session")
def build():
    def build_image(kind, sif=""):
        install("podman")
        subprocess.run([SCRIPTS / "build_images.sh", kind], env=os.environ | {"SIF_DIR": str(sif)}, check=True)

    return build_image


@pytest.fixture(scope="session")
def sif(build):
    install("apptainer")
    os.environ["PATH"] += f":{CACHE / 'apptainer' / 'bin'}"
    build("cpu", CACHE / "images")
    return CACHE / "images" / "histosignal-cpu.sif"
