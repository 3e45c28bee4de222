"""What a folder or a glob stands for, in the pipeline and in Python."""

import json
from zipfile import ZipFile

import pytest

from histosignal.paths import _listed
from pyutils.plan.places import Listing
from tests.conftest import PROJECT
from tests.fixtures.nextflow import nextflow, stopped
from tests.fixtures.stores import task_results

pytestmark = pytest.mark.pipeline

USERS = ["a.h5", "earlier/b.h5", "results/fetched/c.svs", "results/slides/d.svs", "site/features/e/f.parquet"]
WRITTEN = ["slides/overlays/a.jpg", "cohort/patients.parquet", "pipeline_info/versions.json"]
KEPT = ["features/e/a.parquet", "earlier/2027-01-01_00-00-00/cohort/patients.parquet", "check/status.parquet"]
# An archive stands in for a bucket, and refuses the question that Nextflow's S3 client throws at.
SCRIPT = """
workflow {
    def (folder, outdir) = [workflow.launchDir.resolve('data'), workflow.launchDir.resolve('data/stopped')]
    def names = ['**', '*/*.h5'].collect { glob ->
        def files = Locations.list(folder, glob, folder.resolve('work'))
        Locations.withoutResults(folder, files, outdir).collect { folder.relativize(it).toString() }
    }
    java.nio.file.Files.metaClass.static.isReadable = { java.nio.file.Path path -> throw new IllegalStateException() }
    def bucket = java.nio.file.FileSystems.newFileSystem(workflow.launchDir.resolve('bucket.zip'))
    def remote = Locations.describe(bucket.getPath('/slides')).files*.name
    workflow.launchDir.resolve('found.json').text = groovy.json.JsonOutput.toJson(names + [remote])
}
"""


def test_results_and_the_work_folder_are_no_inputs_and_a_folder_in_a_bucket_is_described(tmp_path, write):
    data = tmp_path / "data"
    ours = [*(f"results/{name}" for name in WRITTEN + KEPT), *(f"by python/{name}" for name in WRITTEN)]
    task_results(data, dict.fromkeys([*USERS, *ours, ".hidden/a.h5"], ""))
    task_results(data, {"results/pipeline_info/written/results.json": json.dumps(dict.fromkeys(WRITTEN, 0))})
    assert _listed(Listing("data", "**", ".*"), tmp_path) == [data / name for name in USERS]

    # Only the pipeline has these. A task in a container has a link to the folder that it is in.
    task_results(data, dict.fromkeys(["work/a.h5", "stopped/features/e/a.parquet"], ""))
    (data / "work/mounted").symlink_to(data)
    with ZipFile(tmp_path / "bucket.zip", "w") as bucket:
        bucket.writestr("slides/a.dcm", "")
    options = {"project": write("main.nf", SCRIPT), "strict": False, "models": None}
    run = nextflow(tmp_path, "-lib", PROJECT / "lib", **options).succeeded()
    assert json.loads((tmp_path / "found.json").read_text()) == [USERS, ["earlier/b.h5"], ["a.dcm"]]
    assert "Circular" not in run.log


def test_a_full_disk_is_not_blamed_on_permissions(tmp_path, write):
    (tmp_path / "results/pipeline_info").mkdir(parents=True)
    (tmp_path / "results/pipeline_info/.lock").symlink_to("/dev/full")
    (problem,) = stopped(nextflow(tmp_path, "--input", write("sheet.csv", "")))
    assert problem.endswith("Free some space on its disk, or give another --outdir.")
