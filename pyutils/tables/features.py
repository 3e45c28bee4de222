"""Tile grids, tile features, and what each step says of a slide."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pyutils.tables.parquet import Kind, Provenance, as_lists, as_matrix
from pyutils.task.files import written_whole

GRID = Kind("tile_grid", pa.schema({"x": pa.int64(), "y": pa.int64(), "tissue": pa.float32()}))
FEATURES = Kind("tile_features", pa.schema({"x": pa.int64(), "y": pa.int64(), "embedding": pa.list_(pa.float32())}))

# One row for each slide in each step that handled it: tile, encode or import.
STEPS = Kind(
    "slide_steps",
    pa.schema(
        {
            "slide_id": pa.string(),
            "step": pa.string(),
            "encoder": pa.string(),
            "status": pa.string(),
            "reason": pa.string(),
            "warning": pa.string(),
            "mpp": pa.float64(),
            "mpp_source": pa.string(),
            "tile_um": pa.float64(),
            "n_tiles": pa.int64(),
            "n_dropped": pa.int64(),
            "read_s": pa.float64(),
            "wait_s": pa.float64(),
            "model_s": pa.float64(),
            "sha256": pa.string(),
            "content_sha256": pa.string(),
            "file": pa.string(),
        }
    ),
)

# Beside ok and failed: the status of a sound slide that a step found not to belong in the cohort.
LEFT_OUT = "left_out"

ROW_GROUP_BYTES = 4 << 20
# Arrow needs several times the memory of what it reads at once.
BLOCK_TILES = 128
# What a grid says of its slide that decides the features. The rest describes the slide.
SLIDE_IDENTITY = ("slide_id", "sha256", "mpp", "tile_level0_px", "tissue_tiles", "mask_sha256")


def failed_step(slide_id: str, step: str, reason: str) -> dict[str, object]:
    return {"slide_id": slide_id, "step": step, "status": "failed", "reason": reason, "n_tiles": 0}


def encoded_step(slide_id: str, encoder: str, *, tile_um: float, tiles: int, dropped: int) -> dict[str, object]:
    return {
        "slide_id": slide_id,
        "step": "encode",
        "encoder": encoder,
        "status": "ok",
        "warning": f"{dropped} corrupt tiles were dropped." if dropped else None,
        "tile_um": tile_um,
        "n_tiles": tiles,
        "n_dropped": dropped,
    }


class FeatureWriter:
    """Appends tiles to a feature file through one row group's buffer.

    Keeping the model's many small outputs instead would pin the freed memory between them, hundreds of megabytes.
    """

    def __init__(self, writer: pq.ParquetWriter) -> None:
        self._writer = writer
        self._embeddings, self._corners = np.empty((0, 0), np.float32), np.empty((0, 2))
        self._filled = 0

    def append(self, embeddings: np.ndarray, corners: np.ndarray | None) -> None:
        """Add `(tiles, dimensions)` embeddings at `(tiles, 2)` level-0 corners, or at unknown places."""
        if self._filled + len(embeddings) > len(self._embeddings):
            self.flush()
        if len(embeddings) > len(self._embeddings) or not self._embeddings.size:
            rows = max(len(embeddings), ROW_GROUP_BYTES // (4 * embeddings.shape[1]))
            self._embeddings, self._corners = np.empty((rows, embeddings.shape[1]), np.float32), np.empty((rows, 2))
        place = slice(self._filled, self._filled + len(embeddings))
        self._embeddings[place], self._corners[place] = embeddings, np.nan if corners is None else corners
        self._filled = place.stop

    def flush(self) -> None:
        if self._filled:
            x, y = (pa.array(values, pa.int64(), from_pandas=True) for values in self._corners[: self._filled].T)
            self._writer.write_table(
                pa.table([x, y, as_lists(self._embeddings[: self._filled])], schema=FEATURES.schema)
            )
            self._filled = 0


@contextmanager
def feature_writer(path: Path, provenance: Provenance) -> Iterator[FeatureWriter]:
    """Stream one slide's features to `path`, which exists only once the block has ended without an error."""
    # Embeddings are close to random bits: dictionaries and compression cost time and save almost nothing.
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
    with written_whole(path) as partial, pq.ParquetWriter(partial, FEATURES.stamped(provenance), **options) as file:
        writer = FeatureWriter(file)
        yield writer
        writer.flush()


def verified_tiles(path: Path | pa.NativeFile) -> int:
    """The number of tiles in a feature file, all of which is read. Raises `OSError` if a checksum is wrong."""
    with pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False) as file:
        return sum(len(batch) for batch in file.iter_batches(batch_size=BLOCK_TILES))


def embedding_blocks(path: Path) -> Iterator[np.ndarray]:
    """A slide's embeddings in file order, as `(tiles, dimensions)` blocks of bounded size."""
    with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        for batch in file.iter_batches(batch_size=BLOCK_TILES, columns=["embedding"], use_threads=False):
            yield as_matrix(batch.column(0))


def read_corners(path: Path | pa.NativeFile) -> np.ndarray | None:
    """The `(tiles, 2)` level-0 corners of a feature file or a grid, in file order. None if they are unknown."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        places = file.read(columns=["x", "y"], use_threads=False)
    return None if places["x"].null_count else np.column_stack(places.columns)


@dataclass(frozen=True)
class SlideFeatures:
    """One slide's tiles in file order. `about` is what the file says of the slide."""

    slide_id: str
    embeddings: np.ndarray  # (tiles, dimensions)
    corners: np.ndarray | None = None  # (tiles, 2)
    about: Provenance = field(default_factory=dict)

    @property
    def qupath_origin(self) -> tuple[int, int]:
        """QuPath shows only the scanned area, and counts from its corner."""
        bounds = self.about.get("bounds") or {"x": 0, "y": 0}
        return bounds["x"], bounds["y"]


def read_slide(path: Path) -> SlideFeatures:
    embeddings, start = np.empty((pq.read_metadata(path).num_rows, 0), np.float32), 0
    for block in embedding_blocks(path):
        if not start:
            embeddings = np.empty((len(embeddings), block.shape[1]), np.float32)
        embeddings[start : (start := start + len(block))] = block
    return SlideFeatures(path.stem, embeddings, read_corners(path), FEATURES.provenance(path)["slide"])


def slides_in(folder: Path, wanted: Container[str]) -> Iterator[SlideFeatures]:
    """Those of a folder of `<slide>.parquet`, one in memory at a time."""
    return (read_slide(path) for path in sorted(folder.glob("*.parquet")) if path.stem in wanted)
