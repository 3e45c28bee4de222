from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pyutils.gecko.concepts import named_concepts, with_example_tiles
from pyutils.gecko.inputs import GeckoInputs
from pyutils.gecko.splits import make_splits
from pyutils.gecko.training_bags import example_tile
from pyutils.readers.concepts import ConceptRow, Region, annotated_concepts
from pyutils.task.errors import InputError
from tests.fixtures.bags import write_features

SLIDES = pd.DataFrame(
    {"patient_id": [f"p{n // 2:02d}" for n in range(120)], "site": [f"H{n // 12}" for n in range(120)]},
    pd.Index([f"s{n:03d}" for n in range(120)], name="slide_id"),
)
EXAMPLES = [
    ConceptRow(
        "", label, "c", slide_id=slide, patient_id=SLIDES.loc[slide, "patient_id"], site=SLIDES.loc[slide, "site"]
    )
    for label, slide in (("A", "s000"), ("A", "s003"), ("B", "s006"), ("B", "s012"))
]
INPUTS = GeckoInputs(concepts=EXAMPLES, classes=list("ABC"), labels={f"p{n:02d}": "AAB"[n % 3] for n in range(54)})
COHORT = pd.DataFrame(
    {"fold": np.arange(40) % 5, "site": [f"H{n // 6}" for n in range(40)]}, [f"p{n:02d}" for n in range(40)]
)


def planned(inputs=INPUTS, by="patient", slides=SLIDES):
    splits, tables = make_splits(inputs, slides, folds=5, by=by, cohort=COHORT, benchmark=True, seed=0)
    return SimpleNamespace(splits=splits, notes=tables.notes), {
        name: [split for split in splits if split.scheme == name] for name in ("all", "evaluation", "benchmark")
    }


@pytest.mark.parametrize("by", ["patient", "site"])
def test_folds_keep_patients_or_sites_whole_and_lack_those_who_gave_examples(by):
    plan, splits = planned(by=by)
    assert all({"p00", "p01", "p03", "p06"}.isdisjoint(split.slides["patient_id"]) for split in plan.splits)
    tested = pd.concat(split.labels(train=False) for split in splits["evaluation"])
    assert (len(tested), tested.index.is_unique, INPUTS.labels_used) == (50, True, 4)
    for split in splits["evaluation"]:
        groups = SLIDES["patient_id" if by == "patient" else "site"]
        assert set(groups[split.side(train=True).index]).isdisjoint(groups[split.side(train=False).index])
    for first, second in zip(plan.splits, planned(by=by, slides=SLIDES[::-1])[0].splits, strict=True):
        pd.testing.assert_frame_equal(first.slides, second.slides)


@pytest.mark.parametrize(("by", "further"), [("patient", 0), ("site", 5)])
def test_models_for_the_benchmark_never_train_on_the_patients_of_its_fold_and_are_not_trained_twice(by, further):
    plan, by_scheme = planned(by=by)
    splits = [split for split in plan.splits if split.for_benchmark]
    assert ([split.fold for split in splits], len(by_scheme["benchmark"])) == ([0, 1, 2, 3, 4], further)
    for split in splits:
        assert split.fold not in set(COHORT["fold"].reindex(split.side(train=True)["patient_id"]))


def test_examples_from_one_hospital_and_a_class_of_one_patient_are_warned_of():
    plan, splits = planned(replace(INPUTS, labels=INPUTS.labels | {"p59": "C"}))
    assert [note.what for note in plan.notes] == ["the examples of A", "class C"]
    assert all("C" not in set(split.slides["label"]) for split in splits["evaluation"])
    plan, splits = planned(replace(INPUTS, labels=dict.fromkeys(INPUTS.labels, "A") | {"p59": "B"}))
    assert (splits["evaluation"], plan.notes[-1].status) == ([], "skipped")


def test_with_no_labels_one_model_is_still_trained():
    splits = planned(replace(INPUTS, labels={}))[1]
    assert (len(splits["all"][0].side(train=True)), splits["evaluation"]) == (112, [])


def test_an_allowed_split_by_slide_is_followed_and_warned_of():
    plan, splits = planned(
        replace(INPUTS, splits={slide: 0 if at > 80 else None for at, slide in enumerate(SLIDES.index)})
    )
    assert [len(split.side(train=False)) for split in splits["evaluation"]] == [39]
    assert "1 patients are on both sides" in plan.notes[-1].reason


def test_a_second_cohort_is_not_evaluated_on_patients_whom_the_model_has_seen():
    (split,) = planned(replace(INPUTS, concepts=[], seen=["p00", "p01", "x"]))[0].splits
    assert (len(split.side(train=False)), len(split.labels(train=False))) == (120, 52)


def test_an_example_is_a_row_a_position_or_a_whole_slide(tmp_path):
    features = np.arange(6, dtype=np.float32).reshape(3, 2)
    path = write_features(tmp_path / "s", features, np.array([[10, 10], [0, 0], [10, 0]]), tile_level0_px=10)

    def examples(*places, **parts):
        rows = [ConceptRow("c.csv, line 2", "A", "c", slide_id="s", **place) for place in places]
        tiles = {at: example_tile(row, path) for at, row in enumerate(rows)}
        return with_example_tiles(replace(named_concepts(rows)[0], **parts), rows, tiles, dimensions=2).examples

    np.testing.assert_array_equal(examples({"row": 0}, {"x": 14, "y": 9}, {}), [[0, 1], [4, 5], [2, 3]])
    with pytest.raises(InputError, match="line 2: slide 's' has 3 tiles"):
        examples({"row": 3})
    with pytest.raises(InputError, match="from another encoder"):
        examples({}, text_vectors=np.ones((1, 512)))


def test_an_example_is_the_tiles_of_an_annotation_or_a_tissue_type(tmp_path):
    features = np.arange(6, dtype=np.float32).reshape(3, 2)
    path = write_features(tmp_path / "s", features, np.array([[0, 0], [10, 0], [20, 0]]), tile_level0_px=10)
    regions = [
        Region("s", name, [[(a, 0), (b, 0), (b, 10), (a, 10)]]) for name, a, b in (("A: rings", 0, 20), ("B", 20, 30))
    ]
    rows = [*annotated_concepts(regions), ConceptRow("c.csv, line 4", "B", "stroma", tissue_type="Type 2")]
    tiles = {at: example_tile(row, path, regions) for at, row in enumerate(rows[:2])}
    concepts = with_example_tiles(named_concepts(rows)[0], rows, tiles, dimensions=2, types={"type 2": np.full(2, 9)})
    assert (concepts.classes, concepts.names) == (["A", "B"], ["rings", "B", "stroma"])
    assert (concepts.examples.tolist(), concepts.example_of.tolist()) == ([*features.tolist(), [9, 9]], [0, 0, 1, 2])
    with pytest.raises(InputError, match=r"line 4: no tile has the tissue type 'Type 2'.*: type 1\."):
        with_example_tiles(named_concepts(rows)[0], rows, tiles, dimensions=2, types={"type 1": np.ones(2)})
