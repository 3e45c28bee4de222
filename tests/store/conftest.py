import pytest

from pyutils.store.places import Place
from tests.fixtures.buckets import NAME, emulated


@pytest.fixture(scope="session", params=["s3", "gs"])
def emulator(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # Amazon's library would ask a cloud machine's own address for its region.
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with emulated(request.param, tmp_path_factory.mktemp(request.param) / "requests") as bucket:
            yield bucket


@pytest.fixture
def bucket(emulator, monkeypatch):
    """It is empty, and every `s3://` or `gs://` address leads to it."""
    monkeypatch.setattr("pyutils.store.places._bucket", lambda *_: emulator.system)
    for folder in Place(NAME, emulator.scheme, emulator.system).children():
        folder.delete()
    return emulator
