import os
import time

import pytest

from tests.fixtures.plans import planned, write_sheet


def test_the_problems_of_options_tables_and_files_come_together(tmp_path, write):
    write("a.svs", "")
    write("sheet.csv", "slide_id,patient_id,slide\na,p1,a.svs\nb,p2,a.svs\nc,p3,absent.svs\n")
    write("rna.csv", "id,ESR1\nq1,1\nq2,2\n")
    option, table, small, file, copy = planned(
        tmp_path, input="sheet.csv", expression="rna.csv", subtype="x", analyses="atlas"
    ).cohort.problems
    assert option.startswith("--subtype: it names columns of --clinical")
    assert table.startswith("rna.csv and the samplesheet share no patient")
    assert "has 3 patients, and an atlas needs 4 charts of 15" in small
    assert file.startswith("sheet.csv, line 4: slide 'absent.svs' does not exist.")
    assert "slide a (patient p1) and for slide b (patient p2)" in copy


def test_one_file_may_serve_two_patients_with_a_mask_each_and_one_patient_with_a_warning(tmp_path, write):
    for name in ("a.svs", "1.png", "2.png"):
        write(name, "")
    write("sheet.csv", "slide_id,patient_id,slide,mask\na,p1,a.svs,1.png\nb,p2,a.svs,2.png\nc,p2,a.svs,2.png\n")
    plan = planned(tmp_path, input="sheet.csv")
    assert (plan.cohort.problems, len(plan.cohort.warnings)) == ([], 1)
    assert "b and c" in plan.cohort.warnings[0]


def test_a_scale_in_the_samplesheet_that_is_too_coarse_is_refused_before_any_slide_is_opened(tmp_path):
    write_sheet(tmp_path, 5, mpp=0.688)
    (problem,) = planned(tmp_path, input="sheet.csv").cohort.problems
    assert "5 of 5 slides are too coarse" in problem
    assert "--tile_mpp 0.688" in problem
    assert planned(tmp_path, input="sheet.csv", tile_mpp=0.688).cohort.problems == []


@pytest.mark.parametrize(
    ("slide", "files"),
    [
        ("a.mrxs", ["a.mrxs", "a/Data0.dat", "a/Index.dat"]),
        ("d/1.dcm", ["1.dcm", "2.DCM"]),
        ("d", ["d/1.dcm", "d/2.DCM", "d/notes.txt"]),
        ("v.vms", ["v.vms", "v_map.jpg"]),
    ],
)
def test_every_file_of_a_slide_is_staged_and_weighed(tmp_path, write, slide, files):
    for name in ("a.mrxs", "a/Data0.dat", "a/Index.dat", "d/1.dcm", "d/2.DCM", "d/notes.txt", "v.vms", "v_map.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write(name, "123")
    write("sheet.csv", f"slide_id,patient_id,slide\ns,p,{slide}\n")
    (entry,) = planned(tmp_path, input="sheet.csv").cohort.batches[0].slides
    assert (entry.files, len(entry.staged), entry.bytes) == (files, len(files), 3 * len(files))


@pytest.mark.parametrize("name", ["intercept", "site", "cells"])
def test_an_encoder_cannot_have_a_controls_name(tmp_path, name):
    write_sheet(tmp_path, 2, column="features", encoder=name)
    assert "is the name of a control" in planned(tmp_path, input="sheet.csv").cohort.problems[0]


def test_a_slide_is_tiled_again_after_a_change_that_kept_its_size_and_time(tmp_path):
    write_sheet(tmp_path, 2)
    before, stamp = planned(tmp_path, input="sheet.csv").cohort.batches[0].slides, (tmp_path / "s1.svs").stat()
    time.sleep(0.02)
    (tmp_path / "s1.svs").write_bytes(b"")
    os.utime(tmp_path / "s1.svs", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    after = planned(tmp_path, input="sheet.csv").cohort.batches[0].slides
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False]


def test_permutations_rise_with_the_number_of_tests_unless_they_are_given(tmp_path, write):
    write_sheet(tmp_path, 12, column="features", encoder="e")
    write("rna.csv", "id,G\n" + "".join(f"p{number},{number}.5\n" for number in range(12)))
    write("sets.gmt", "".join(f"set{number}\t\tG\n" for number in range(600)))
    options = {"input": "sheet.csv", "expression": "rna.csv", "programmes": "sets.gmt"}
    assert planned(tmp_path, **options).cohort.options.benchmark.permutations == 24_000
    assert "Set --permutations to 11999" in planned(tmp_path, **options, permutations=10_000).cohort.warnings[-1]
