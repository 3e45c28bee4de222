from pyutils.store.upgrades import named_like_results
from tests.fixtures.released import FIRST_INTERFACE

USERS = [
    "notes.txt",
    "benchmark/mine.parquet",
    "benchmark/skipped_by_me.tsv",
    "figures/controls-er edited.svg",
    "figures/mine.svg",
    "figures/mine.tsv",
    "slides/overlays/mine.jpg",
    "atlas/mine/charts.parquet",
    "anndata/mine.h5ad",
]
NAMES = {
    "figures": "chance-er",
    "anndata": "e.1",
    "gecko/checkpoints": "gecko-evaluation_0",
    "atlas/e.1/prototypes": "C01-1",
}


def test_every_kind_of_result_of_the_release_is_known_and_nothing_else():
    files = []
    for kind in FIRST_INTERFACE["outputs"]:
        folder, _, name = kind.replace("/*/", "/e.1/").rpartition("/")
        files.append(f"{folder}/{name.replace('*', NAMES.get(folder, 'slide'))}".lstrip("/"))
    kept = ("features/", "check/", "simulated/", "pipeline_info/trace", "pipeline_info/timeline")
    assert named_like_results(files + USERS) == sorted(file for file in files if not file.startswith(kept))


def test_a_failed_slides_overlay_is_known_by_its_status():
    assert named_like_results(["slides/overlays/bad.jpg"], ["bad"]) == ["slides/overlays/bad.jpg"]
