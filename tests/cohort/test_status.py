from pyutils.cohort.status import copies, over_limit, slide_status
from pyutils.tables.features import Step
from pyutils.tables.results import ListedSlide, SlideStatus


def test_a_slide_counts_its_encoded_tiles_and_fails_if_any_step_did():
    steps = [
        Step("a", "tile", mpp=0.25, n_tiles=10),
        Step("a", "encode", encoder="u", n_tiles=9, n_dropped=1),
        Step("b", "tile", n_tiles=5),
        Step("b", "encode", status="failed", reason="Corrupt."),
    ]
    first, second = slide_status([ListedSlide("b", "p"), ListedSlide("a", "p")], steps)
    assert [first.status, first.mpp, first.n_tiles, first.n_dropped, first.reason] == ["ok", 0.25, 9, 1, None]
    assert [second.status, second.n_tiles, second.reason] == ["failed", 0, "Corrupt."]


def test_the_run_stops_only_past_the_limit_or_with_no_slide_left():
    def cohort(failed):
        return [
            SlideStatus(slide_id=str(n), patient_id="p", status="failed" if n < failed else "ok", reason="Why.")
            for n in range(10)
        ]

    assert over_limit(cohort(2), max_failed=0.2) == []
    assert over_limit(cohort(3), max_failed=0.2)[1:] == ["0: Why.", "1: Why.", "2: Why."]
    assert "No slide can be used" in over_limit(cohort(10), max_failed=1)[0]


def test_the_same_content_is_a_problem_only_under_two_patients_whose_slides_are_used():
    owners = {"a": "p", "b": "q", "c": "r", "d": "r", "e": "s", "f": "t"}
    status = [SlideStatus(slide_id=s, patient_id=p, status="failed" if s == "f" else "ok") for s, p in owners.items()]
    steps = [Step(slide, "tile", content_sha256=content) for slide, content in zip(owners, "xxyyzz", strict=True)]
    (problem,) = copies(status, steps)
    assert problem.startswith("Slides a (patient p) and b (patient q) have the same content")
