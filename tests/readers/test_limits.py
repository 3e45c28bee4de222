"""Small files that claim or unpack to far more. Each is refused by itself, in a process that has 1 GB."""

import gzip
import resource
import subprocess
import sys

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.conftest import PROJECT


def with_one_gigabyte(code, folder):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))

    options = {"env": {"PYTHONPATH": str(PROJECT), "OMP_NUM_THREADS": "1"}, "cwd": folder, "preexec_fn": cap}
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    ("start", "repeated", "limit"),
    [(b"", b"a,b\r", "rows"), (b"a,b\n" * 51, b",,,,", "columns"), (b"a,b\n", b"aaaa", "bytes on one line")],
)
def test_a_table_that_unpacks_to_400_megabytes(tmp_path, write, start, repeated, limit):
    write("t.csv.gz", gzip.compress(start) + gzip.compress(repeated * 10**6) * 100)
    code = "from pathlib import Path; from pyutils.readers.delimited import *; list(open_sheet(Path('t.csv.gz')).rows)"
    assert f"{limit}, which is the limit" in with_one_gigabyte(code, tmp_path).stderr


def test_an_h5ad_or_a_parquet_table_is_measured_before_it_is_loaded(tmp_path):
    for name, shapes in {"a": {"X": (3_000_000, 1024)}, "b": {"X": (9, 9), "obsm/big": (10**6, 1024)}}.items():
        with h5py.File(tmp_path / f"{name}.h5ad", "w") as file:
            for key, shape in shapes.items():
                file.create_dataset(key, shape, "f4", chunks=True)
    # A value that repeats is stored once.
    notes = pa.DictionaryArray.from_arrays(np.zeros(4000, np.int32), ["a" * 10**6])
    pq.write_table(
        pa.table({"patient_id": np.arange(4000), "note": notes}),
        tmp_path / "c.parquet",
        store_schema=False,
        compression="zstd",
    )
    zeros = pa.DictionaryArray.from_arrays(np.zeros(2_000_000, np.int8), ["0" * 20])
    pq.write_table(
        pa.table({f"f{at}": zeros for at in range(100)}), tmp_path / "d.parquet", store_schema=False, compression="zstd"
    )
    assert max(file.stat().st_size for file in tmp_path.iterdir()) < 1_000_000
    code = """
from pathlib import Path
from pyutils.cohort.slide_choice import InputError, SlideOptions, read_slides
from pyutils.readers.records import read_records
from pyutils.readers.spots import read_spots
for path in sorted(Path().iterdir()):
    other = read_records if path.suffix == ".parquet" else lambda path: read_spots(path, list)
    for read in (lambda path: read_slides(path, SlideOptions()), other):
        try:
            read(path)
        except InputError as error:
            print(str(error).partition(", which is the limit")[0])
"""
    unpacked = [
        f"{name}: it has over 3,000,000,000 bytes when unpacked" for name in ("b.h5ad", "c.parquet", "d.parquet")
    ]
    said = with_one_gigabyte(code, tmp_path).stdout.splitlines()
    assert said[::2] == said[1::2] == ["a.h5ad: it has over 2,000,000 rows", *unpacked]


def test_features_whose_header_claims_millions_of_tiles_cost_only_their_slide(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (5_000_000, 1024)})
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file.create_dataset("features", (1_000_000, 512), "f4", chunks=True)
    with h5py.File(tmp_path / "c.h5", "w") as file:
        file["features"] = np.eye(4)
        file.create_dataset("coords", (500_000_000, 2), "i8", chunks=True)
    np.save(tmp_path / "d.npy", np.eye(4))
    code = """
from pathlib import Path
from pyutils.encoders.importing import StagedSlide, import_slides
for row in import_slides([StagedSlide(p.stem, p, encoder="e") for p in sorted(Path().glob("?.*"))], out=Path("out")):
    print(row.reason or "imported")
"""
    said = [line.partition(" (")[0] for line in with_one_gigabyte(code, tmp_path).stdout.splitlines()]
    assert said == [*(f"{name}: its header claims" for name in ("a.npy", "b.h5", "c.h5")), "imported"]
