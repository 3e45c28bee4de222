"""The pipeline from a wheel and from git, away from the checkout."""

import subprocess

import pandas as pd
import pytest

from tests.fixtures.installs import install_and_run, packages_in
from tests.fixtures.nextflow import copy_of_the_pipeline, nextflow
from tests.fixtures.notebook import run_notebook, write_notebook_files
from tests.fixtures.platforms import SMALL, assert_same_results

pytestmark = pytest.mark.platform


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    source, bare = (
        copy_of_the_pipeline(tmp_path_factory.mktemp("source")),
        tmp_path_factory.mktemp("git") / "histosignal.git",
    )
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (
        ["init", "-b", "main"],
        ["add", "."],
        [*author, "commit", "-m", "test"],
        ["clone", "--bare", ".", bare],
    ):
        subprocess.run(["git", *command], cwd=source, check=True, capture_output=True)
    return bare


@pytest.fixture(params=["wheel", "git"])
def installed(request, tmp_path, plain):
    if request.param == "wheel":
        return plain
    run = install_and_run(tmp_path, f"git+file://{request.getfixturevalue('repository')}")
    assert_same_results(run, plain)
    return run


def test_pip_gives_a_command_that_runs_the_pipeline_and_finds_itself_a_nextflow(tmp_path, installed):
    folder = installed.results.parent
    assert f"Launching `{packages_in(folder)}" in installed.log
    write_notebook_files(tmp_path)
    assert run_notebook(folder / "venv/bin/python", tmp_path).startswith(str(packages_in(folder)))
    verdicts = pd.read_parquet(tmp_path / "notebook/benchmark/verdicts.parquet").set_index("target")["verdict"]
    assert verdicts["morphology"] == "beyond_controls"


def test_nextflow_runs_it_from_a_git_url_and_reuses_the_features_of_another_install(tmp_path, repository, plain):
    options = ["-r", "main", "-profile", "test", *SMALL, "--reuse", plain.results]
    run = nextflow(tmp_path, *options, project=f"file:{repository}", env={"NXF_ASSETS": str(tmp_path / "assets")})
    assert "0 encoded, 24 reused" in run.succeeded().log
    assert_same_results(run, plain)
