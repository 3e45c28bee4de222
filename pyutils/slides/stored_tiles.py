"""The fast reader: a TIFF level's stored tiles, each decoded once, straight from the file."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import tifffile

from pyutils.slides.codecs import Codec, centred
from pyutils.slides.slide import Box, UnreadableRegion


@dataclass
class _Shared:
    """A stored tile that several reads need. The first to arrive decodes it."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    pixels: np.ndarray | Exception | None = None


class StoredTiles:
    """`Pixels` of one TIFF page, or of three `channels` laid out like it. A strip counts as one wide tile."""

    def __init__(self, page: tifffile.TiffPage, codec: Codec, channels: Sequence[tifffile.TiffPage] = ()) -> None:
        self._codec, self._centring = codec, bool(codec.offset)
        self._file = open(page.parent.filehandle.path, "rb", buffering=0)  # noqa: SIM115, PTH123
        self._offsets = np.concatenate([plane.dataoffsets for plane in channels or [page]])
        self._sizes = np.concatenate([plane.databytecounts for plane in channels or [page]])
        self._page_tiles = len(page.dataoffsets)
        self._width, self._height = page.imagewidth, page.imagelength
        self._tile_width = page.tilewidth or self._width
        self._tile_height = page.tilelength or min(page.rowsperstrip, self._height)
        self._columns = -(-self._width // self._tile_width)
        self._plane_tiles = self._columns * -(-self._height // self._tile_height)
        self._planes = 3 if channels or page.planarconfig == 2 else 1
        self._lock = threading.Lock()
        self._expected: Counter[tuple[Box, int]] = Counter()
        self._uses = np.zeros(self._plane_tiles, np.int32)
        self._shared: dict[int, _Shared] = {}

    def __del__(self) -> None:
        self._file.close()

    @property
    def reductions(self) -> Sequence[int]:
        return self._codec.reductions

    def leave_off_centre(self) -> float:
        """From now on give reduced pixels as they are decoded. Returns the `Codec.offset` to allow for."""
        self._centring = False
        return self._codec.offset

    def agrees_with(self, reference: Callable[[Box], np.ndarray]) -> bool:
        """Whether another reader sees the same colours, in the first readable one of the tiles with most to see."""
        for index in np.argsort(self._sizes[: self._plane_tiles], kind="stable")[::-1][:8]:
            row, column = divmod(int(index), self._columns)
            x, y = column * self._tile_width, row * self._tile_height
            box = Box(x, y, min(self._tile_width, self._width - x), min(self._tile_height, self._height - y))
            with suppress(UnreadableRegion):
                return bool(np.abs(self.read(box).mean(axis=(0, 1)) - reference(box).mean(axis=(0, 1))).max() < 2)
        return False

    def expect(self, boxes: Iterable[Box], reduction: int) -> None:
        for box in boxes:
            self._expected[box, reduction] += 1
            self._uses[[index for index, _, _ in self._overlaps(box, reduction)]] += 1

    def read(self, box: Box, reduction: int = 1) -> np.ndarray:
        overlaps = list(self._overlaps(box, reduction))
        canvas = np.empty((box.height, box.width, 3), np.uint8)
        inside = box.x >= 0 and box.y >= 0 and (box.x + box.width) * reduction <= self._width
        if not (inside and (box.y + box.height) * reduction <= self._height):
            canvas.fill(255)
        for (index, source, target), shared in zip(overlaps, self._claim(box, reduction, overlaps), strict=True):
            with shared.lock:
                if shared.pixels is None:
                    shared.pixels = self._decode(index, reduction)
            if isinstance(shared.pixels, Exception):
                raise UnreadableRegion(str(shared.pixels))
            part = shared.pixels[source]
            if part.shape != canvas[target].shape:
                raise UnreadableRegion("a stored tile has the wrong size")
            canvas[target] = part
        return canvas

    def _claim(self, box: Box, reduction: int, overlaps: list[tuple[int, tuple, tuple]]) -> list[_Shared]:
        """This read's tiles. A tile is forgotten once the last read that expects it has claimed it."""
        with self._lock:
            if not self._expected[box, reduction]:
                return [_Shared() for _ in overlaps]
            self._expected[box, reduction] -= 1
            claimed = []
            for index, _, _ in overlaps:
                claimed.append(self._shared.pop(index, _Shared()))
                self._uses[index] -= 1
                if self._uses[index]:
                    self._shared[index] = claimed[-1]
            return claimed

    def _overlaps(self, box: Box, reduction: int) -> Iterator[tuple[int, tuple, tuple]]:
        """Each stored tile under the box, with the part to take from it and where that goes."""
        rows = _spans(box.y, box.height, self._tile_height // reduction, -(-self._height // reduction))
        columns = _spans(box.x, box.width, self._tile_width // reduction, -(-self._width // reduction))
        for (row, from_y, to_y), (column, from_x, to_x) in product(rows, columns):
            yield row * self._columns + column, (from_y, from_x), (to_y, to_x)

    def _decode(self, index: int, reduction: int) -> np.ndarray | Exception:
        try:
            planes = []
            for at in range(index, self._planes * self._plane_tiles, self._plane_tiles):
                size = int(self._sizes[at])
                if not size:
                    return np.full((self._tile_height // reduction, self._tile_width // reduction, 3), 255, np.uint8)
                data = os.pread(self._file.fileno(), size, int(self._offsets[at]))
                if len(data) < size:
                    return EOFError("the file is cut short")
                planes.append(self._codec.decode(data, at % self._page_tiles, reduction))
            if self._centring and reduction > 1:
                return centred(planes[0])
            return _on_white(planes[0]) if len(planes) == 1 else np.concatenate(planes, axis=2)
        # Each decoder has errors of its own. A failing disk or a lack of memory is not the slide's fault.
        except (OSError, MemoryError):
            raise
        except Exception as error:
            return error.with_traceback(None)


def _spans(start: int, length: int, tile: int, limit: int) -> list[tuple[int, slice, slice]]:
    """Along one axis: each stored tile in the range, the slice of it, and the slice of the range."""
    first, end = max(start, 0), min(start + length, limit)
    edges = [(n, max(first, n * tile), min(end, (n + 1) * tile)) for n in range(first // tile, -(-end // tile))]
    return [(n, slice(a - n * tile, b - n * tile), slice(a - start, b - start)) for n, a, b in edges if a < b]


def _on_white(tile: np.ndarray) -> np.ndarray:
    if tile.shape[2] == 3:
        return tile
    return (255 - ((255 - tile[..., :3]).astype(np.uint16) * tile[..., 3:] + 127) // 255).astype(np.uint8)
