"""The files that the tables name, and the entries that tasks are given for them."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import urlsplit

from pyutils.fetching.transfer import gdc_file
from pyutils.plan.checked import CheckedTables
from pyutils.plan.places import Answered, Asked, Seen
from pyutils.readers.concepts import ConceptRow
from pyutils.readers.samplesheet import SlideRow
from pyutils.task.batch import Entry, Remote

# Where a relative path starts: beside the samplesheet or in --slide_dir, or at launch.
SLIDES, LAUNCH = "input", "launch"
# Formats whose other files lie beside the one that is named.
SIBLINGS = (".dcm", ".vms", ".vmu")


def paths_to_survey(checked: CheckedTables) -> list[Asked]:
    paths = [Asked(SLIDES, path) for row in checked.rows_with_files for path in _paths_of(row)]
    paths += [Asked(LAUNCH, model.local) for model in checked.models if model.local]
    paths += [Asked(table, row.image) for table, rows in checked.images.items() for row in rows]
    return list(dict.fromkeys(paths))


def _paths_of(row: SlideRow) -> Iterator[str]:
    yield from filter(None, (row.detections, row.spots))
    for path in filter(None, (None if _is_fetched(row, row.slide) else row.slide, row.features, row.mask)):
        # A manifest's files may have been moved out of the GDC's folders.
        for candidate in (path, posixpath.basename(path)) if row.size else (path,):
            yield candidate
            if (folder := _companions(candidate)) is not None:
                yield folder


def _is_fetched(row: SlideRow, address: str | None) -> bool:
    """Spots are compared with a slide's own pixels, late in the run, so Nextflow stages such a slide."""
    return bool(re.match(r"(?i)https?://", address or "")) and not row.spots


def _companions(path: str) -> str | None:
    """The folder that has the other files of a slide."""
    stem, suffix = posixpath.splitext(path)
    if suffix.lower() == ".mrxs":
        return stem
    return path.removesuffix(posixpath.basename(path)) if suffix.lower() in SIBLINGS else None


class Survey:
    """What is at each path that was asked about, and the problems found among them. `sheet` names the samplesheet."""

    def __init__(self, answers: Iterable[Answered], sheet: str) -> None:
        self.places = {(answer.asked.base, answer.asked.path): answer.seen for answer in answers}
        self.problems: list[str] = []
        self._sheet = sheet

    def find(self, base: str, path: str, *, what: str, file: bool) -> Seen:
        place = self.places[base, path]
        if problem := place.problem_as_file if file else place.problem:
            self.problems.append(f"{what} '{path}' {problem}")
        return place

    def images(self, base: str, rows: Iterable[ConceptRow]) -> list[str]:
        """Where the example images are, each once, in the order of the rows."""
        named = {row.image: row for row in rows}
        return [self.find(base, image, what=f"{row.place}: image", file=True).uri for image, row in named.items()]

    def slides(self, rows: Sequence[SlideRow], *, gdc_url: str | None) -> Iterator[Entry]:
        """With a `gdc_url`, a manifest's slides are fetched from there if none of them is on disk."""
        listed = (self.places[SLIDES, path] for row in rows if row.gdc_id for path in _paths_of(row))
        api = None if any(place.exists for place in listed) else gdc_url
        for row, path in ((row, row.slide) for row in rows if row.slide):
            address = path if _is_fetched(row, path) else self.places[SLIDES, path].uri
            if api and row.gdc_id:
                yield self._remote(row, gdc_file(api, row.gdc_id, size=row.size, md5=row.md5), path)
            elif _is_fetched(row, address):
                yield self._remote(row, Remote(address, row.size, row.md5), urlsplit(address).path)
            else:
                yield self.entry(row, path, "slide")

    def _remote(self, row: SlideRow, remote: Remote, path: str) -> Entry:
        suffix = re.sub(r"[^.\w]", "", posixpath.splitext(path)[1], flags=re.ASCII)[:10].lower()
        if suffix in (".mrxs", ".vms", ".vmu"):
            what = self._place_of(row, "slide")
            self.problems.append(f"{what} is made of several files, and only one can be fetched. Download them all.")
        masks = [self.find(SLIDES, row.mask, what=self._place_of(row, "mask"), file=True)] if row.mask else []
        return Entry(
            row.slide_id,
            staged=[mask.uri for mask in masks],
            bytes=remote.size or 0,
            changed=[mask.changed for mask in masks],
            mpp=row.mpp,
            name=row.slide_id + suffix,
            source=remote.url,
            mask=masks[0].uri if masks else None,
            simulated=row.simulated,
            remote=remote,
        )

    def entry(self, row: SlideRow, written: str, column: str) -> Entry:
        """For the `slide` or the `features` of a row."""
        path, what, is_slide = written, self._place_of(row, column), column == "slide"
        if row.size and not self.places[SLIDES, path].exists:
            path = name if self.places[SLIDES, name := posixpath.basename(path)].exists else path
        place = self.find(SLIDES, path, what=what, file=not is_slide)
        parts = {} if place.problem else self._parts(path, place) if is_slide else {place.name: place}
        problem = next((part.problem for part in parts.values() if part.problem), None)
        if not place.problem and not parts:
            problem = "is an empty folder. Correct the path."
        elif parts and row.size and place.size != row.size:
            problem = f"has {place.size} bytes, and the manifest says {row.size}. Download it again."
        if problem:
            self.problems.append(f"{what} '{written}' {problem}")
        staged, mask = list(parts.values()), None
        if is_slide and row.mask:
            staged.append(mask := self.find(SLIDES, row.mask, what=self._place_of(row, "mask"), file=True))
        return Entry(
            row.slide_id,
            staged=[file.uri for file in staged],
            bytes=sum(part.size or 0 for part in parts.values()),
            changed=[file.changed for file in staged],
            mpp=row.mpp,
            name=place.name,
            files=list(parts),
            source=place.uri,
            mask=mask.uri if mask else None,
            encoder=None if is_slide else row.encoder,
            simulated=row.simulated,
        )

    def beside(self, row: SlideRow, written: str, column: str) -> Entry:
        """For its `detections` or `spots`. They are no part of the slide's entry, so adding them encodes nothing."""
        place = self.find(SLIDES, written, what=self._place_of(row, column), file=True)
        return Entry(row.slide_id, [place.uri], place.size or 0, [place.changed], row.mpp)

    def _place_of(self, row: SlideRow, column: str) -> str:
        return f"{self._sheet}, line {row.line}: {column}" if row.line else f"--input: {column}"

    def _parts(self, path: str, place: Seen) -> dict[str, Seen]:
        """Every file that a slide is made of, by its path from the slide's own folder."""
        if place.folder:
            return {f"{place.name}/{file.name}": file for file in place.files}
        if (folder := _companions(path)) is None:
            return {place.name: place}
        (stem, suffix), files = posixpath.splitext(place.name), self.places[SLIDES, folder].files
        if suffix.lower() == ".mrxs":
            return {place.name: place} | {f"{stem}/{file.name}": file for file in files}
        if suffix.lower() == ".dcm":
            return {file.name: file for file in files if file.name.lower().endswith(".dcm")}
        return {file.name: file for file in files if file.name.startswith(stem)}
