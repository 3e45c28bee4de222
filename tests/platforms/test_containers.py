import re
import shutil
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from tests.conftest import MODELS, PROJECT
from tests.fixtures.nextflow import nextflow
from tests.fixtures.platforms import SMALL, UNPRIVILEGED, assert_same_results, configured, task_folders

pytestmark = pytest.mark.platform


def wrappers(run):
    found = [(folder / ".command.run").read_text() for folder in task_folders(run, ".py")]
    assert len(found) == len(run.executed)
    return found


def test_podman_scores_the_same_with_no_root_no_network_and_only_copies_of_the_inputs(build, plain, request):
    """Copied inputs are not mounted, so a task sees what it would on cloud batch. The store's see its folders too."""
    build("cpu")
    # Nextflow would mount a folder that the pipeline and the task are both below, and they may both be in /tmp.
    folder = Path(tempfile.mkdtemp(dir="/var/tmp"))
    request.addfinalizer(lambda: shutil.rmtree(folder))
    # It is made private, and the container's user is not its owner. The store's tasks mount it whole.
    folder.chmod(0o777)
    config = configured(folder, f"podman.runOptions = '{UNPRIVILEGED}'\nprocess.stageInMode = 'copy'")
    run = nextflow(folder, "-profile", "test,podman", *SMALL, *config, strict=False, umask=0).succeeded()
    for wrapper in wrappers(run):
        mounts = re.findall(r" -v (\S+):", re.search("podman run .*", wrapper)[0])
        mounts = {re.sub(r".*/work/../\w{30}$", "task", mount) for mount in mounts} - {str(PROJECT / "bin")}
        if "folders.json" in wrapper:
            allowed = ("task", str(folder), str(MODELS), str(MODELS.resolve()))
            # Nextflow mounts the checkout whole when it holds both bin/ and the weights.
            assert [mount for mount in mounts - {str(PROJECT)} if not mount.startswith(allowed)] == []
        else:
            assert mounts == {"task"}
    assert {re.search(r"histosignal-cpu:([\d.]+)", wrapper)[1] for wrapper in wrappers(run)} == {version("histosignal")}
    assert "containers/cpu.yml" in ZipFile(next(folder.glob("work/staged/*/pyutils.zip"))).namelist()
    assert {(task / "found.json").stat().st_uid for task in task_folders(run, "encode_slides")} == {4321}
    assert_same_results(run, plain)


def test_apptainer_scores_the_same(tmp_path, sif, plain):
    config = configured(tmp_path, "apptainer.runOptions = '--userns'")
    run = nextflow(
        tmp_path, "-profile", "test,apptainer", *SMALL, "--container", sif, *config, strict=False
    ).succeeded()
    assert all("apptainer exec" in wrapper for wrapper in wrappers(run))
    assert_same_results(run, plain)


def test_conda_gives_the_same_embeddings(tmp_path, plain):
    config = configured(tmp_path, "conda.useMicromamba = true")
    run = nextflow(tmp_path, "-profile", "test,conda", *SMALL, "--analyses", "none", *config, strict=False).succeeded()
    assert all("micromamba activate" in wrapper for wrapper in wrappers(run))
    ours, theirs = (np.stack(own.table("representations/dinov2_small/mean")["embedding"]) for own in (run, plain))
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_the_cuda_image_imports_a_cuda_build_of_torch_with_no_root_and_no_network(build):
    build("cuda")
    code = "import anndata, cv2, gseapy, open_clip, openslide, timm, torch, transformers; print(torch.version.cuda)"
    command = [
        "podman",
        "run",
        "--rm",
        *UNPRIVILEGED.split(),
        "-e",
        "USER=histosignal",
        f"histosignal-cuda:{version('histosignal')}",
    ]
    assert float(subprocess.check_output([*command, "python", "-c", code])) >= 12
