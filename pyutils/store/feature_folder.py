"""The `features/` of a results folder. Files are added and moved, and none is ever overwritten or deleted.

`features/uni/a.parquet` has the first recipe that was used for slide `a`. Another recipe goes beside it, to a folder
such as `features/uni.3fa9c2d1/`.
"""

import hashlib
import json
import logging
from collections.abc import Iterator
from itertools import count

from pyutils.store.feature_files import FeatureFile
from pyutils.store.places import Place

log = logging.getLogger(__name__)


class FeatureFolder:
    def __init__(self, root: Place) -> None:
        self.root = root
        self._folders = {child.name for child in root.children()}

    def folders(self, encoder: str) -> list[Place]:
        """The encoder's own first."""
        others = sorted(name for name in self._folders if name.startswith(f"{encoder}."))
        return [self.root / name for name in (encoder, *others) if ".damaged" not in name.removeprefix(encoder)]

    def files(self, encoder: str, slide_id: str) -> Iterator[FeatureFile]:
        for folder in self.folders(encoder):
            file = FeatureFile.read(folder / f"{slide_id}.parquet")
            if file and (file.encoder, file.slide_id) == (encoder, slide_id):
                yield file

    def keep(self, new: FeatureFile, *, link: bool, work: Place, may_displace: bool = True) -> Place:
        """See that it has a whole copy of `new` that outlives `work`, and return its place."""
        plain = self.root / new.encoder / new.place.name
        if plain.is_link() and plain.is_below(work):
            # An earlier release linked it, and it would be lost with the work folder.
            plain.resolved().copy_to(plain) if plain.is_file() else plain.delete()
        held = None
        for file in self.files(new.encoder, new.slide_id):
            if file.is_copy_of(new) and not held:
                if file.whole_tiles:
                    held = file.place
                elif not file.place.is_link():
                    self._set_aside(file.place, new.encoder, "damaged")
        if held == plain:
            return plain
        if may_displace:
            self._make_room(plain, new)
        target = (held or self._free_place(new.encoder, _recipe_tag(new), plain.name)) if plain.exists() else plain
        if not held:
            new.place.copy_to(target, link=link)
        elif held != target and not held.is_link():
            held.move_to(target)
        return target if target.exists() else held or target

    def _make_room(self, plain: Place, new: FeatureFile) -> None:
        """Move what has the plain name, if it is damaged or superseded. A file or link of the user's stays."""
        if plain.is_link() or not plain.is_file():
            return
        if old := FeatureFile.read(plain):
            if not old.whole_tiles:
                self._set_aside(plain, new.encoder, "damaged")
            elif new.supersedes(old):
                self._set_aside(plain, new.encoder, _recipe_tag(old))
        elif _is_ruin_of(plain, new.place):
            self._set_aside(plain, new.encoder, "damaged")

    def _set_aside(self, place: Place, encoder: str, tag: str) -> None:
        target = self._free_place(encoder, tag, place.name)
        place.move_to(target)
        log.info("features/%s/%s is now in features/%s/", place.parent.name, place.name, target.parent.name)

    def _free_place(self, encoder: str, tag: str, name: str) -> Place:
        names = (f"{encoder}.{tag}{f'-{number}' if number > 1 else ''}" for number in count(1))
        folder = next(folder for folder in names if not (self.root / folder / name).exists())
        self._folders.add(folder)
        return self.root / folder / name


def _recipe_tag(file: FeatureFile) -> str:
    return hashlib.sha256(json.dumps(file.recipe, sort_keys=True).encode()).hexdigest()[:8]


def _is_ruin_of(unreadable: Place, whole: Place) -> bool:
    """Whether it is as long as that feature file, or is the start of one. Other Parquet files also end in PAR1."""
    if unreadable.size == whole.size:
        return True
    content = unreadable.read()
    return not content or (content.startswith(b"PAR1") and not content.endswith(b"PAR1"))
