"""Against a server on this machine that cuts, stalls, corrupts and limits its rate."""

import gzip
import hashlib
import threading
from dataclasses import replace
from email.utils import formatdate
from time import time

import numpy as np
import pytest

from pyutils.fetching.counts import CountsJob, fetch_counts
from pyutils.fetching.settings import FetchOptions
from pyutils.fetching.transfer import CONNECTIONS, WAITS, Client, gdc_file
from pyutils.store.places import Place
from pyutils.task.batch import Remote
from pyutils.task.errors import InputError, SlideError
from tests.fixtures.gdc import SHEET_HEADER, Gdc, gdc_server

CONTENT = np.random.default_rng(0).bytes(1 << 21)
SECRET = "a-secret-token"


@pytest.fixture
def remote(server):
    (server.store / "a").mkdir(parents=True)
    (server.store / "a" / "a.svs").write_bytes(CONTENT)
    return gdc_file(server.url, "a", size=len(CONTENT), md5=hashlib.md5(CONTENT).hexdigest())


@pytest.fixture
def fetch(tmp_path):
    client = Client(timeout=0.5)

    def content(remote):
        client.download(remote, tmp_path / "file")
        return (tmp_path / "file").read_bytes()

    return content


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_broken_transfer_goes_on_from_where_it_was(server, remote, fetch, fault):
    server.faults["a"] = [fault, fault]
    assert fetch(remote) == CONTENT
    ranges = [f"bytes={len(CONTENT) * quarters // 4}-{len(CONTENT) - 1}" for quarters in (2, 3)]
    assert [headers["Range"] for _, headers in server.asked] == [None, *ranges]


@pytest.mark.parametrize("faults", [["cut"] * 15, ["cut", "whole"], ["corrupt"], ["cut", 503, "corrupt", 429]])
def test_the_file_arrives_whole_through_any_passing_fault(server, remote, fetch, faults):
    server.faults["a"] = list(faults)
    assert (fetch(remote), server.faults["a"]) == (CONTENT, [])


@pytest.fixture
def large(monkeypatch, remote):
    """The same file, where it is large enough for every connection. Its first request only asks if ranges work."""
    monkeypatch.setattr("pyutils.fetching.transfer.SMALLEST_RANGE_BYTES", 1 << 16)
    return remote


def test_a_large_file_comes_in_ranges_that_are_under_way_together_and_hold_each_byte_once(server, large, monkeypatch):
    together, answer = threading.Barrier(CONNECTIONS, timeout=20), Gdc.answer

    def meeting(handler, *arguments):
        if handler.headers["Range"] != "bytes=0-0":
            together.wait()
        answer(handler, *arguments)

    monkeypatch.setattr(Gdc, "answer", meeting)
    Client(timeout=30).download(large, file := server.store / "file")
    ranges = sorted([int(edge) for edge in headers["Range"][6:].split("-")] for _, headers in server.asked[1:])
    assert b"".join(CONTENT[first : last + 1] for first, last in ranges) == file.read_bytes() == CONTENT
    assert len(ranges) == CONNECTIONS


@pytest.mark.parametrize("faults", [["cut"] * 15, ["stall", "whole", 503, "cut", "whole"], ["corrupt"] * CONNECTIONS])
def test_ranges_arrive_whole_through_any_passing_fault(server, large, fetch, faults):
    server.faults["a"] = [None, *faults]
    assert (fetch(large), server.faults["a"]) == (CONTENT, [])


def test_a_server_that_has_no_ranges_sends_the_file_once(server, large, fetch):
    server.faults["a"] = ["whole"]
    assert (fetch(large), [headers["Range"] for _, headers in server.asked]) == (CONTENT, ["bytes=0-0", None])


def test_ranges_that_all_fail_count_as_one_file(server, large, fetch):
    server.faults["a"] = [None, *[503] * 100]
    with pytest.raises(SlideError, match="HTTP 503"):
        fetch(large)


def test_waits_grow_and_are_never_shorter_than_the_server_asks(server, remote, fetch, waits, monkeypatch):
    monkeypatch.setattr("pyutils.fetching.transfer.WAITS", (0.1, 2, 4))
    server.faults["a"] = [429, 429, 502]
    assert (fetch(remote), waits) == (CONTENT, [1, 2, 4])


def test_the_server_may_ask_for_a_date(server, remote, fetch, waits):
    dates = [*(formatdate(time() + seconds, usegmt=True) for seconds in (120, -120)), "soon"]
    server.faults["a"] = [f"Retry-After: {date}" for date in dates]
    assert (fetch(remote), waits) == (CONTENT, [pytest.approx(120, abs=10), 2, 4])


@pytest.mark.parametrize(
    ("faults", "changes", "message", "requests"),
    [
        (["corrupt"] * 2, {}, "twice with another md5", 2),
        (["corrupt"] * 2, {"md5": None}, "twice with another md5", 2),
        ([], {"size": 5}, "it has 2,097,152 bytes, and not 5", 1),
        ([404], {}, r"does not give it \(HTTP 404\)", 1),
        ([403], {}, "set GDC_TOKEN", 1),
        ([], {"md5": None, "version": "earlier"}, "changed on", 1),
    ],
)
def test_a_lasting_fault_fails_the_file_with_its_cause(server, remote, fetch, faults, changes, message, requests):
    server.faults["a"] = list(faults)
    with pytest.raises(SlideError, match=message):
        fetch(replace(remote, **changes))
    assert len(server.asked) == requests


def test_a_server_that_is_down_fails_one_file_and_then_stops_the_run(server, remote, fetch):
    server.faults["a"] = [503] * 2 * (len(WAITS) + 1)
    with pytest.raises(SlideError, match="HTTP 503"):
        fetch(remote)
    with pytest.raises(InputError, match="two files in a row"):
        fetch(remote)


def test_the_token_goes_to_the_gdc_alone_and_into_no_message(server, remote, fetch, monkeypatch, caplog):
    monkeypatch.setenv("GDC_TOKEN", f"{SECRET}\n")
    caplog.set_level("INFO")
    with gdc_server(server.store) as other:
        server.faults["a"] = [503, f"{other.url}/data/a"]
        assert fetch(remote) == fetch(Remote(f"{other.url}/data/a")) == CONTENT
        other.faults["a"] = ["cut", 403]
        with pytest.raises(SlideError) as refused:
            fetch(Remote(f"{other.url}/data/a?signature={SECRET}"))
    assert [{headers["X-Auth-Token"] for _, headers in own.asked} for own in (server, other)] == [{SECRET}, {None}]
    assert "Trying again" in caplog.text
    assert SECRET not in caplog.text + str(refused.value)


def test_counts_are_fetched_once_and_only_if_none_is_on_disk(server, remote, write, tmp_path):
    rows = ["a\ta.star_gene_counts.tsv", "b\tb.star_gene_counts.tsv", "c\tc.svs", "../d\td.star_gene_counts.tsv"]
    sheet = write("gdc_sample_sheet.tsv", SHEET_HEADER + "".join(f"\n{row}\tp\tp\tTumor" for row in rows))

    def counts(*on_disk):
        job = CountsJob(FetchOptions(gdc_url=server.url), [sheet.name, *on_disk])
        return fetch_counts(sheet, job, store=Place.at(tmp_path / "kept"), scratch=tmp_path / "scratch")

    assert (counts("b.star_gene_counts.tsv").files, server.asked) == ([], [])
    missing, unsafe = counts().problems
    assert ("b.star" in missing, "HTTP 404" in missing, "not one of the GDC's" in unsafe) == (True, True, True)
    assert gzip.decompress((tmp_path / "kept/a/a.star_gene_counts.tsv.gz").read_bytes()) == CONTENT
    counts()
    assert sorted(name for name, _ in server.asked) == ["a", "b", "b"]
