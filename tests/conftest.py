import os
import sys
from copy import deepcopy
from pathlib import Path

import pytest
from filelock import FileLock

PROJECT = Path(__file__).parent.parent
# Downloads are kept between runs.
MODELS = PROJECT / ".cache" / "models"


def pytest_collection_modifyitems(items):
    """The slow files go first, so that parallel workers finish together."""
    items.sort(key=lambda item: (item.path.name != "test_test_profile.py", not item.get_closest_marker("pipeline")))


@pytest.fixture(autouse=True)
def same_draws_in_any_order(request, monkeypatch):
    """A test draws from its own copy of its module's `RNG`, and from torch's first seed."""
    if hasattr(request.module, "RNG"):
        monkeypatch.setattr(request.module, "RNG", deepcopy(request.module.RNG))
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(0)


def lacking(reason):
    """Skip, except in CI, where everything is there."""
    (pytest.fail if os.environ.get("HISTOSIGNAL_REQUIRE_TEST_DATA") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public slides and tables, which may not be redistributed with the project."""
    folder = Path(os.environ.get("HISTOSIGNAL_TEST_DATA", PROJECT.parent / "shared" / "data")).resolve()
    if not folder.is_dir():
        lacking(f"no public test data in {folder}; set HISTOSIGNAL_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def real_model():
    """A function from an --encoders entry to its resolved record and its folder of real weights."""
    from pyutils.encoders.catalogue import parse_encoders
    from pyutils.encoders.download import download
    from pyutils.encoders.weights import resolve

    def fetch(spec):
        (encoder,) = parse_encoders(spec)
        folder = MODELS / encoder.name
        with FileLock(MODELS / f".{encoder.name}.lock"):
            if not folder.exists():
                download(encoder, folder)
        return resolve(encoder, folder), folder

    return fetch


@pytest.fixture
def write(tmp_path):
    def write_file(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write_file


@pytest.fixture
def rough_intervals(monkeypatch):
    """For simulations, which spend most of their time on intervals that they do not read."""
    from pyutils.stats.bootstrap import resample_counts

    monkeypatch.setitem(resample_counts.__kwdefaults__, "resamples", 20)
