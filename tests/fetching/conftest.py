import pytest

from pyutils.fetching import transfer
from tests.fixtures.gdc import gdc_server


@pytest.fixture
def waits(monkeypatch):
    """The seconds that a transfer would have waited."""
    asked = []
    monkeypatch.setattr(transfer, "sleep", asked.append)
    return asked


@pytest.fixture
def server(tmp_path, waits):
    with gdc_server(tmp_path / "server") as running:
        yield running
