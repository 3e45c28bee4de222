import json
import re

import jsonschema
import pytest

from tests.conftest import PROJECT
from tests.fixtures.nextflow import nextflow, stopped
from tests.fixtures.slides import section, write_slide

pytestmark = pytest.mark.pipeline


@pytest.mark.parametrize("strict", [True, False])
def test_wrong_parameters_stop_the_run_before_any_task(tmp_path, strict):
    arguments = [
        "--input",
        "absent.csv",
        "--permutation",
        "5",
        "--folds",
        "1.5",
        "--tissue_mask",
        "otsu",
        "--analyses",
        "x",
        "--queue",
        "a $(touch ran)",
    ]
    run = nextflow(tmp_path, *arguments, strict=strict)
    problems = dict(problem.split(": ", 1) for problem in stopped(run))
    assert set(problems) == {"--input", "--permutation", "--folds", "--tissue_mask", "--analyses", "--queue"}
    assert "does not exist" in problems["--input"]
    assert "Did you mean --permutations?" in problems["--permutation"]
    assert run.executed == []


def test_every_problem_of_the_options_and_the_tables_comes_in_one_message(tmp_path, write):
    write("a.svs", "")
    write("$(touch ran).svs", "")
    write("sheet.csv", "slide_id,patient_id,slide\na,p1,a.svs\na,p2,a.svs\nb,p3,absent.svs\nc,p4,$(touch ran).svs\n")
    write("rna.csv", "id,ESR1\nq1,1\nq2,2\n")
    options = ["--encoders", "dinov2_smal", "--check_only", "--folds", "x", "--targets", "age"]
    run = nextflow(tmp_path, "--input", "sheet.csv", "--expression", "rna.csv", *options)
    value, contradiction, duplicate, unmatched, encoder, missing, unsafe = stopped(run)
    assert value.startswith("--folds: 'x' is not a whole number")
    assert contradiction.startswith("--targets: it names columns of --clinical")
    assert duplicate.startswith("sheet.csv, line 3: duplicate slide_id 'a'")
    assert unmatched.startswith("rna.csv and the samplesheet share no patient")
    assert "Did you mean 'dinov2_small'?" in encoder
    assert missing.startswith("sheet.csv, line 4: slide 'absent.svs' does not exist")
    assert "the character '$'" in unsafe
    assert run.executed == ["PLAN_INPUTS", "CHECK_INPUTS", "PLAN"]
    assert not list(tmp_path.rglob("ran"))


@pytest.mark.slow
def test_too_many_failed_slides_stop_the_run_and_leave_their_status(tmp_path, write, real_model):
    real_model("dinov2_small")
    write_slide(tmp_path / "a.tif", section(1))
    write("b.tif", "")
    write("sheet.csv", "slide_id,patient_id,slide\na,p1,a.tif\nb,p2,b.tif\n")
    run = nextflow(tmp_path, "--input", "sheet.csv", "--encoders", "dinov2_small")
    limit, reason = stopped(run)
    assert "1 of 2 slides failed" in limit
    assert reason.startswith("b: The file is empty")
    assert run.table("slides/status")["status"].tolist() == ["ok", "failed"]


def test_a_profile_that_lacks_its_image_and_a_folder_that_a_shell_would_run_are_refused(tmp_path):
    options = ["-profile", "test,apptainer", "-work-dir", "w$(touch ran)", "--model_dir", "`touch ran`"]
    problems = stopped(nextflow(tmp_path, *options, models=None))
    assert [problem.partition(":")[0] for problem in problems] == ["--container", "-work-dir", "--model_dir"]
    assert not list(tmp_path.rglob("ran"))


def test_help_lists_every_parameter_of_a_valid_schema(tmp_path):
    schema = json.loads((PROJECT / "nextflow_schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    specs = {name: spec for group in schema["$defs"].values() for name, spec in group["properties"].items()}
    jsonschema.validate({name: spec["default"] for name, spec in specs.items() if "default" in spec}, schema)
    run = nextflow(tmp_path, "--help_all").succeeded()
    assert re.findall(r"(?m)^  --(\w+)", run.log) == list(specs)
    brief = re.findall(r"(?m)^  --(\w+)", nextflow(tmp_path, "--help").succeeded().log)
    assert brief == [name for name, spec in specs.items() if not spec.get("hidden")]
    assert not run.results.exists()
