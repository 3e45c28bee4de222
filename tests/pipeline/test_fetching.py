"""A manifest of 40 simulated slides, on a server of this machine that cuts, stalls, corrupts and limits its rate."""

import hashlib
import os
import signal
import time
from contextlib import suppress
from types import SimpleNamespace

import pandas as pd
import pytest

from pyutils.simulate.cohort import simulate_cohort
from tests.fixtures.gdc import gdc_server
from tests.fixtures.nextflow import finish, nextflow, start

pytestmark = [pytest.mark.pipeline, pytest.mark.slow, pytest.mark.ci]

SECRET = "a-secret-token"
CORRUPT, MISSING = "extra-corrupt", "extra-missing"


def fetched_bytes(folder):
    with suppress(FileNotFoundError):
        return sum(file.stat().st_size for file in folder.glob("work/fetching/**/*.tiff"))
    return 0


@pytest.fixture(scope="module")
def runs(tmp_path_factory, real_model):
    cohort, local, folder = (tmp_path_factory.mktemp(name) for name in ("cohort", "local", "fetched"))
    simulate_cohort(cohort, patients=40, tiles=4, seed=0)
    files = {file.stem: file for file in sorted(cohort.glob("slides/*"))}
    for name, file in files.items():
        (cohort / name).mkdir()
        files[name] = file.rename(cohort / name / file.name)
    (cohort / CORRUPT).mkdir()
    (extra := cohort / CORRUPT / "SIM-0001-2.tiff").write_bytes(bytes(1000))
    rows = [
        (name, own.name, hashlib.md5(own.read_bytes()).hexdigest(), own.stat().st_size) for name, own in files.items()
    ]
    manifest = pd.DataFrame(rows, columns=["id", "filename", "md5", "size"])
    manifest.to_csv(cohort / "manifest.txt", sep="\t", index=False)
    room = int(manifest["size"].sum()) // 4
    manifest.loc[40], manifest.loc[41] = (
        (CORRUPT, extra.name, "0" * 32, 1000),
        (MISSING, "SIM-0002-2.tiff", "1" * 32, 9),
    )
    manifest.to_csv(folder / "manifest.txt", sep="\t", index=False)

    with gdc_server(cohort) as server:
        options = [
            "--patient_pattern",
            r"SIM-\d+",
            "--encoders",
            f"net=timm:{real_model('timm:timm/resnet18.a1_in1k')[1]}",
        ]
        options += ["--expression", cohort / "expression.csv", "--programmes", cohort / "programmes.gmt"]
        options += ["--permutations", "199", "--bootstraps", "100", "--max_cpus", "1", "--gdc_url", server.url]
        on_disk = nextflow(
            local, *options, "--input", cohort / "manifest.txt", "--analyses", "benchmark", "--slide_batches", "1"
        )
        assert not server.asked
        options += ["--input", "manifest.txt", "--fetch_gb", f"{room / 1e9:.9f}", "--fetch_timeout", "2"]
        options += ["--slide_batches", "2", "--concepts", cohort / "concepts.csv", "--gecko_methods", "none"]
        options += ["--atlas_min_chart", "8"]
        server.faults.update(zip(files, (["cut", "cut"], ["stall"], ["corrupt"], [429, 503]), strict=False))
        held, env = [], {"GDC_TOKEN": SECRET}

        def watch(process, until):
            while process.poll() is None and not until():
                held.append(fetched_bytes(folder))
                time.sleep(0.05)

        killed = start(folder, *options, env=env, start_new_session=True)
        watch(killed, lambda: len(list(folder.glob("results/fetched/*/*.pictures.zip"))) >= 8)
        # Nextflow gives its tasks no session of their own, so they die with it.
        os.killpg(killed.pid, signal.SIGKILL)
        killed.wait()
        finished = {file.parent.name for file in folder.glob("results/fetched/*/*.pictures.zip")}
        before = len(server.asked)
        watch(resumed := start(folder, *options, "-resume", env=env), lambda: False)
        run = finish(resumed, folder).succeeded()
        again = {name for name, _ in server.asked[before:]}
        return SimpleNamespace(
            on_disk=on_disk.succeeded(), run=run, room=room, held=held, finished=finished, again=again, server=server
        )


def test_the_scores_are_those_of_the_same_slides_on_disk(runs):
    ours, theirs = (
        run.table("benchmark/scores").query("features == 'net' or role == 'control'")
        for run in (runs.run, runs.on_disk)
    )
    columns = ["target", "features", "split", "pooling"]
    both = theirs.merge(ours, on=columns)
    assert len(both) == len(theirs) > 10
    assert both[["rho_x", "p_x"]].to_numpy() == pytest.approx(both[["rho_y", "p_y"]].to_numpy(), abs=1e-12, nan_ok=True)


def test_the_disk_is_bounded_and_a_killed_run_fetches_no_finished_slide(runs):
    assert 0 < max(runs.held) <= runs.room
    assert fetched_bytes(runs.run.results.parent) == 0
    assert 8 <= len(runs.finished) < 40
    assert runs.finished.isdisjoint(runs.again)
    assert not any(runs.server.faults.values())


def test_a_corrupt_and_a_missing_slide_fail_alone(runs):
    status = runs.run.table("slides/status")
    corrupt, missing = status.query("status != 'ok'")["reason"]
    assert (len(status), "another md5" in corrupt, "HTTP 404" in missing) == (42, True, True)


def test_the_report_has_its_pictures(runs):
    results = runs.run.results
    assert len(list(results.glob("gecko/top_tiles/*.jpg"))) == len(list(results.glob("slides/*/*.jpg"))) == 40
    gallery = runs.run.table("tissues/net/gallery")["picture"]
    assert all((results / "tissues/net" / name).is_file() for name in gallery)
    assert runs.run.table("atlas/net/prototypes/prototypes")["picture"].notna().all()


def test_the_token_reaches_the_server_and_no_file(runs):
    assert {headers["X-Auth-Token"] for _, headers in runs.server.asked} == {SECRET}
    files = (file for file in runs.run.results.parent.rglob("*") if file.is_file())
    assert not [file for file in files if SECRET.encode() in file.read_bytes()]
