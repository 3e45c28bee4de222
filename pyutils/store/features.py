"""The feature store: which tile features exist already, and where new ones go.

Tasks read features from the work folder, where each file is kept under its key. `--outdir` has a copy that outlives it.
"""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path

from pyutils.store.feature_files import FeatureFile
from pyutils.store.feature_folder import FeatureFolder
from pyutils.store.folders import Folders
from pyutils.store.places import Place
from pyutils.tables.features import Recipe, Step

# How many files of a folder are read for its recipe.
FILES_TRIED = 5


@dataclass(frozen=True)
class Wanted:
    """What the encoders of one tile geometry are to make."""

    keys: Mapping[str, str]  # by encoder: its half of a feature's key
    recipes: Mapping[str, Recipe]
    max_dropped: float


@dataclass(frozen=True)
class Stored:
    """One slide's features from one encoder."""

    file: Place  # in the work folder
    step: Step

    @property
    def encoder(self) -> str:
        return str(self.step.encoder)


class FeatureStore:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._work = folders.work / "features" / (f"session-{folders.session}" if folders.afresh else "kept")
        self._published = FeatureFolder(folders.outdir / "features")
        self._searched = [] if folders.afresh else [self._published]
        if reuse := folders.reuse:
            self._searched.append(FeatureFolder(reuse / "features" if (reuse / "features").is_folder() else reuse))

    def in_work(self, encoder: str, slide_id: str, key: str) -> tuple[FeatureFile, Step] | None:
        """The file with this key and the row that it was added with, if the work folder has it whole."""
        folder = self._folder(encoder, slide_id, key)
        file = FeatureFile.read(folder / f"{slide_id}.parquet")
        if file and file.whole_tiles and (folder / "step.json").is_file():
            return file, Step(**json.loads((folder / "step.json").read()))
        return None

    def files(self, encoder: str, slide_id: str) -> Iterator[FeatureFile]:
        """Every stored file of this slide and encoder, of any recipe, whether it is whole or not."""
        for searched in self._searched:
            yield from searched.files(encoder, slide_id)
        for folder in (self._work / encoder / slide_id).children():
            if file := FeatureFile.read(folder / f"{slide_id}.parquet"):
                yield file

    def add(self, file: Place, key: str, step: Step, *, source: Place | None = None) -> Stored:
        """Take in a whole feature file. `source` is the user's file that it was imported from."""
        kept = self._folder(str(step.encoder), step.slide_id, key) / f"{step.slide_id}.parquet"
        file.copy_to(kept, link=True)
        (kept.parent / "step.json").write(json.dumps(asdict(step)).encode())
        added = FeatureFile.read(kept)
        assert added
        return self.publish(added, step, source=source)

    def move_in(self, scratch: Path, keys: Mapping[str, str], step: Step, *, source: Place | None = None) -> Stored:
        """The same for the file that `step` has written below `scratch`, which is then deleted."""
        file = scratch / "features" / str(step.encoder) / f"{step.slide_id}.parquet"
        stored = self.add(Place.at(file), keys[str(step.encoder)], step, source=source)
        file.unlink()
        return stored

    def publish(self, file: FeatureFile, step: Step, *, source: Place | None = None) -> Stored:
        """See that --outdir has this file of the work folder. It never takes the place of an input."""
        if self._folders.checking:
            return Stored(file.place, step)
        is_input = source is not None and source.is_below(self._published.root)
        place = self._published.keep(file, link=self._folders.link, work=self._folders.work, may_displace=not is_input)
        return Stored(file.place, replace(step, file=f"features/{place.parent.name}/{place.name}"))

    def recipe(self, encoder: str, weights: str | None, slide_ids: Collection[str]) -> Recipe | None:
        """How this encoder's stored features were made, if it has any with these weights. These slides' come first."""
        if self._folders.afresh:
            return None
        wanted = {f"{slide_id}.parquet" for slide_id in slide_ids}
        listings = [folder.children() for searched in self._searched for folder in searched.folders(encoder)]
        slides = (self._work / encoder).children()
        slides.sort(key=lambda folder: folder.name not in slide_ids)
        listings.append([key / f"{slide.name}.parquet" for slide in slides[:FILES_TRIED] for key in slide.children()])
        for ours in (True, False):
            for places in listings:
                for place in islice((place for place in places if (place.name in wanted) == ours), FILES_TRIED):
                    file = FeatureFile.read(place)
                    if file and file.encoder == encoder and weights and file.recipe.get("weights_sha256") == weights:
                        return file.recipe
        return None

    def _folder(self, encoder: str, slide_id: str, key: str) -> Place:
        return self._work / encoder / slide_id / hashlib.sha256(key.encode()).hexdigest()[:32]
