"""Import a batch of feature files into the feature store."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pyutils.encoders.importing import import_slides
from pyutils.encoders.versions import IMPORT_VERSION
from pyutils.store.features import FeatureStore
from pyutils.store.folders import Folders, StagedFolders
from pyutils.store.lookup import BatchFeatures
from pyutils.store.places import Place
from pyutils.tables.features import Step
from pyutils.task.batch import Entry, StagedSlide, staged_slides
from pyutils.task.files import sha256
from pyutils.task.isolation import run_isolated
from pyutils.task.records import write_record


def run_importing(batch: list[Entry], staged: Path, folders: StagedFolders, out: Path) -> None:
    write_record(out, import_batch(staged_slides(batch, staged), folders, scratch=out.parent))


def import_batch(slides: Sequence[StagedSlide], folders: Folders, *, scratch: Path) -> BatchFeatures:
    """Every file is read for its digest, and converted unless the store has what those bytes give."""
    store, batch, lacking = FeatureStore(folders), BatchFeatures(), []
    for slide in slides:
        encoder, key = str(slide.encoder), _key(slide)
        if in_work := store.in_work(encoder, slide.slide_id, key):
            batch.add([store.publish(*in_work, source=_source(slide))])
        else:
            lacking.append(replace(slide, keys={encoder: key}))
    work = partial(import_slides, out=scratch)
    steps = run_isolated(work, lacking, crashed=lambda slide, why: Step(slide.slide_id, "import").failed(why))
    for slide, step in zip(lacking, steps, strict=True):
        if step.status == "ok":
            batch.add([store.move_in(scratch, slide.keys, step, source=_source(slide))])
        else:
            batch.rows.append(step)
    return batch


def _key(slide: StagedSlide) -> str:
    facts = [sha256(slide.path), slide.path.suffix.lower(), slide.slide_id, slide.encoder, slide.mpp, slide.simulated]
    return hashlib.sha256(json.dumps([*facts, IMPORT_VERSION]).encode()).hexdigest()


def _source(slide: StagedSlide) -> Place:
    """The user's own file, of which the task may have only a copy."""
    local_or_bucket = slide.source and slide.source.startswith(("/", "s3://", "gs://"))
    return Place.at(slide.source if slide.source and local_or_bucket else slide.path)
