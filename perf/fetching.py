"""One slide from a server on this machine that limits each connection, against one plain request."""

import hashlib
import os
import re
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import urlretrieve

import click

from pyutils.fetching.transfer import Client
from pyutils.task.batch import Remote

CONTENT = os.urandom(48 << 20)
BYTES_A_SECOND, CHUNK_BYTES = 4 << 20, 1 << 18
TARGET = 4


class Limited(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        first, last = map(int, asked.groups()) if asked else (0, len(CONTENT) - 1)
        self.send_response(206 if asked else 200)
        if asked:
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(CONTENT)}")
        self.send_header("Content-Length", str(last + 1 - first))
        self.end_headers()
        start = time.perf_counter()
        for at in range(first, last + 1, CHUNK_BYTES):
            end = min(at + CHUNK_BYTES, last + 1)
            time.sleep(max(start + (end - first) / BYTES_A_SECOND - time.perf_counter(), 0))
            self.wfile.write(CONTENT[at:end])

    def log_message(self, *_: object) -> None:
        pass


@click.command(help=__doc__)
def main() -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), Limited) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        remote = Remote(f"http://127.0.0.1:{server.server_port}/slide", len(CONTENT), hashlib.md5(CONTENT).hexdigest())
        start = time.perf_counter()
        urlretrieve(remote.url, Path(folder, "plain"))
        middle = time.perf_counter()
        Client(timeout=60).download(remote, Path(folder, "ours"))
        plain, ours = middle - start, time.perf_counter() - middle
        server.shutdown()
    click.echo(
        f"One request {plain:.1f} s, histosignal {ours:.1f} s with its md5: {plain / ours:.1f}× (target {TARGET})"
    )
    if plain / ours < TARGET:
        raise click.ClickException("the target was missed")


if __name__ == "__main__":
    main()
