"""A file or folder on disk or in a bucket, with the few operations that the store needs."""

import hashlib
import os
import posixpath
import shutil
import uuid
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PurePosixPath

import pyarrow as pa
from pyarrow import fs

CHUNK_BYTES = 8 << 20
# A bucket takes far longer to answer a request than to serve it.
REQUESTS_AT_ONCE = 8


@dataclass(frozen=True)
class Place:
    path: str
    scheme: str = ""  # `s3` or `gs` for a bucket, where `path` starts with the bucket's name
    system: fs.FileSystem = field(default_factory=fs.LocalFileSystem, compare=False, repr=False)
    listing: Mapping[str, fs.FileInfo] | None = field(default=None, compare=False, repr=False)  # see `as_it_is_now`

    @classmethod
    def at(cls, address: str | Path) -> "Place":
        """From a path or a bucket's URI."""
        scheme, _, path = str(address).partition("://")
        if not path:
            return cls(str(Path(address).absolute()))
        return cls(path.rstrip("/"), scheme, _bucket(scheme, path.partition("/")[0]))

    def __str__(self) -> str:
        return f"{self.scheme}://{self.path}" if self.scheme else self.path

    def __truediv__(self, name: str) -> "Place":
        return replace(self, path=posixpath.join(self.path, name))

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> "Place":
        return replace(self, path=posixpath.dirname(self.path))

    @property
    def size(self) -> int:
        return int(self._info().size or 0)

    def is_link(self) -> bool:
        return not self.scheme and Path(self.path).is_symlink()

    def is_file(self) -> bool:
        return bool(self._info().type == fs.FileType.File)

    def is_folder(self) -> bool:
        return bool(self._info().type == fs.FileType.Directory)

    def exists(self) -> bool:
        """A link that leads nowhere exists, since its name is taken."""
        return self.is_link() or self._info().type != fs.FileType.NotFound

    def resolved(self) -> "Place":
        """With links followed."""
        return self if self.scheme else replace(self, path=os.path.realpath(self.path))

    def is_below(self, folder: "Place") -> bool:
        return str(self.resolved()).startswith(f"{folder.resolved()}/")

    def children(self) -> list["Place"]:
        """In order of name. None unless this is a folder."""
        if self.scheme:
            # A listing of one level of Google's storage leaves out the folders that no object stands for.
            names = {name.partition("/")[0] for name in self.files()}
        else:
            names = {entry.name for entry in Path(self.path).iterdir()} if self.is_folder() else set()
        return [self / name for name in sorted(names)]

    def files(self) -> list[str]:
        """The path from this folder of everything below it that is no folder. Links are listed and not followed."""
        if self.scheme:
            return sorted(entry.path.removeprefix(f"{self.path}/") for entry in self._objects())
        names = []
        for child in self.children():
            is_walked = child.is_folder() and not child.is_link()
            names += [f"{child.name}/{name}" for name in child.files()] if is_walked else [child.name]
        return names

    def as_it_is_now(self) -> "Place":
        """A folder in a bucket that answers for all below it from one listing, and so sees no later change."""
        if not self.scheme:
            return self
        files = {entry.path: entry for entry in replace(self, listing=None)._objects()}
        folders = {str(parent) for path in files for parent in PurePosixPath(path).parents}
        return replace(self, listing={path: fs.FileInfo(path, fs.FileType.Directory) for path in folders} | files)

    def for_each(self, work: Callable[[str], object], names: Iterable[str]) -> None:
        """Of files that are bound for this place. Those of a bucket go several at a time."""
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            list((pool.map if self.scheme else map)(work, names))

    def open(self) -> pa.NativeFile:
        return self.system.open_input_file(self.path)

    def read(self, size: int | None = None) -> bytes:
        with self.open() as file:
            return bytes(file.read(size))

    def has_bytes_of(self, other: "Place") -> bool:
        return self.is_file() and other.is_file() and self.size == other.size and self._digest() == other._digest()

    def write(self, content: bytes) -> None:
        """The file appears whole or not at all."""
        partial = self._partial()
        with self.system.open_output_stream(partial.path, compression=None) as file:
            file.write(content)
        partial._rename(self)

    def copy_to(self, target: "Place", *, link: bool = False) -> None:
        """The copy appears whole or not at all. With `link` it is a hard link, wherever the disk allows one."""
        partial = target._partial()
        try:
            if not (link and self._link_to(partial)):
                self._copy_bytes(partial)
            partial._rename(target)
        finally:
            if partial != target:
                partial.delete()

    def move_to(self, target: "Place") -> None:
        """A folder can be moved only if `can_rename_to` says so."""
        target._make_parent()
        if self.can_rename_to(target.parent):
            self._rename(target)
        else:
            self.copy_to(target)
            self.delete()

    def can_rename_to(self, folder: "Place") -> bool:
        """Whether both are on one disk, where a move is one step."""
        if self.scheme or folder.scheme:
            return False
        return Path(self.path).lstat().st_dev == Path(folder.path).stat().st_dev

    def delete(self) -> None:
        """A folder goes with all that it holds."""
        if self.is_link():
            Path(self.path).unlink()
        elif (kind := self._info().type) == fs.FileType.File:
            self.system.delete_file(self.path)
        elif kind == fs.FileType.Directory:
            # A bucket has only the objects in it.
            (self.system.delete_dir_contents if self.scheme else self.system.delete_dir)(self.path)

    def on_disk(self, scratch: Path) -> Path:
        """Its own path, or for a file in a bucket that of a copy below `scratch`."""
        if not self.scheme:
            return Path(self.path)
        self.copy_to(Place.at(copy := scratch / self.path))
        return copy

    def _info(self) -> fs.FileInfo:
        if self.listing is None:
            return self.system.get_file_info(self.path)
        return self.listing.get(self.path) or fs.FileInfo(self.path, fs.FileType.NotFound)

    def _objects(self) -> list[fs.FileInfo]:
        if self.listing is None:
            entries = self.system.get_file_info(fs.FileSelector(self.path, allow_not_found=True, recursive=True))
        else:
            entries = [entry for path, entry in self.listing.items() if path.startswith(f"{self.path}/")]
        return [entry for entry in entries if entry.is_file]

    def _digest(self) -> bytes:
        digest = hashlib.sha256()
        with self.open() as file:
            while chunk := file.read(CHUNK_BYTES):
                digest.update(chunk)
        return digest.digest()

    def _partial(self) -> "Place":
        """Where it is written first. A bucket shows an object only once it is whole."""
        self._make_parent()
        return self if self.scheme else self.parent / f".{uuid.uuid4().hex}.partial"

    def _make_parent(self) -> None:
        # Real buckets need no folders, and making one may try to make the bucket.
        if self.scheme not in ("s3", "gs"):
            self.system.create_dir(self.parent.path)

    def _rename(self, target: "Place") -> None:
        if self != target:
            Path(self.path).replace(target.path)

    def _link_to(self, target: "Place") -> bool:
        with suppress(OSError):
            if not (self.scheme or target.scheme):
                Path(target.path).hardlink_to(self.resolved().path)
                return True
        return False

    def _copy_bytes(self, target: "Place") -> None:
        if not (self.scheme or target.scheme):
            shutil.copyfile(self.path, target.path)
        elif self.scheme == target.scheme:
            target.system.copy_file(self.path, target.path)
        else:
            fs.copy_files(self.path, target.path, self.system, target.system, chunk_size=CHUNK_BYTES)


@cache
def _bucket(scheme: str, name: str) -> fs.FileSystem:
    return fs.FileSystem.from_uri(f"{scheme}://{name}")[0]
