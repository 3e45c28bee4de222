import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.conftest import PROJECT
from tests.fixtures.nextflow import nextflow
from tests.fixtures.platforms import configured, task_folders
from tests.fixtures.servers import Hub, serving

pytestmark = pytest.mark.pipeline

# The first attempt runs out of memory, and the second is preempted.
FAILING = """
process.afterScript = 'printenv HF_TOKEN | wc -c >token_length || true'
process { withName: CHECK_INPUTS { beforeScript = { ['exit 104', 'exit 143', ''][task.attempt - 1] } } }
process { withLabel: process_low { memory = { 1.GB * task.attempt } } }
trace.fields = 'process,exit,memory'
"""


@pytest.mark.slow
def test_retries_get_more_memory_up_to_the_limit_and_only_the_download_gets_the_token(tmp_path, write):
    write("a.svs", "")
    write("params.json", '{"input": ".", "encoders": "uni", "download_only": true, "max_memory": "2500 MB"}')
    options = ["-params-file", "params.json", "-w", ".work"]
    with serving(Hub) as address:
        given = {"models": None, "strict": False, "env": {"HF_ENDPOINT": address, "HF_TOKEN": "hf_stale"}}
        refused = nextflow(tmp_path, *options, **given)
        assert (refused.executed.count("FETCH_WEIGHTS"), "token was rejected" in refused.log) == (1, True)
        given["env"]["HF_TOKEN"] = "hf_approved"
        run = nextflow(tmp_path, *options, *configured(tmp_path, FAILING), **given).succeeded()
    trace = pd.read_csv(run.trace_file, sep="\t")
    assert trace[trace["process"].str.endswith("CHECK_INPUTS")][["exit", "memory"]].to_numpy().tolist() == [
        [104, "1 GB"],
        [143, "2 GB"],
        [0, "2.4 GB"],
    ]
    (tmp_path / ".work").rename(tmp_path / "work")
    assert (task_folders(run, "resolve_encoder")[0] / "token_length").read_text() == "0\n"
    assert (tmp_path / "work" / "models" / "uni" / "model.safetensors").exists()
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"hf_approved" in file.read_bytes()]


@pytest.mark.parametrize(("profile", "executor"), [("awsbatch", "awsbatch"), ("googlebatch", "google-batch")])
def test_the_cloud_profiles_can_be_read(tmp_path, profile, executor):
    command = [Path(sys.executable).with_name("nextflow"), "config", PROJECT, "-flat", "-profile", f"{profile},gpu"]
    settings = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert f"process.executor = '{executor}'" in settings
    assert "batch.maxSpotAttempts = 5" in settings


@pytest.mark.slow
def test_a_task_that_fails_for_good_lets_the_others_finish_and_is_the_only_error(tmp_path, real_model):
    real_model("dinov2_small")
    failing = "process { withName: TILE { beforeScript = { task.tag.startsWith('batch 1') ? 'exit 65' : 'sleep 5' } } }"
    options = [
        "-profile",
        "test",
        "--simulate_tiles",
        "1",
        "--analyses",
        "none",
        *configured(tmp_path, f"executor.cpus = 4\n{failing}"),
    ]
    run = nextflow(tmp_path, *options, strict=False)
    assert (run.status, run.log.count("ERROR"), run.executed.count("TILE")) == (1, 1, 2)
    assert sorted((task / ".exitcode").read_text() for task in task_folders(run, "tile_slides")) == ["0", "65"]
