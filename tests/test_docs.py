import json
import re

from tests.conftest import PROJECT
from tools import parameters

PAGES = {
    page: page.read_text() for page in [PROJECT / "README.md", PROJECT / "CHANGELOG.md", *PROJECT.glob("docs/*.md")]
}
OF_OTHER_PROGRAMS = {"peers", "gres", "no", "build", "cpu"}


def test_the_schema_and_the_page_of_parameters_are_what_the_records_give():
    for name, text in parameters.files().items():
        assert (PROJECT / name).read_text() == text, "run make docs"


def test_every_parameter_that_the_manual_names_exists():
    groups = json.loads((PROJECT / "nextflow_schema.json").read_text())["$defs"].values()
    named = {name for text in PAGES.values() for name in re.findall(r"(?<![\w|-])--([a-z]\w*)", text)}
    assert named - OF_OTHER_PROGRAMS == {name for group in groups for name in group["properties"]}


def test_every_link_leads_to_a_file_and_a_heading():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / (file or page.name)).read_text())
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, f"{page.name}: {file}#{anchor}"


def test_every_page_of_the_manual_opens_with_a_command():
    pages = {page.name: text for page, text in PAGES.items() if page.parent == PROJECT / "docs"}
    assert [
        name for name, text in pages.items() if not re.search(r"```|`make |`histosignal ", text.partition("\n## ")[0])
    ] == []


def test_the_version_is_written_in_one_place():
    version = re.search(r"version += '(.*)'", (PROJECT / "nextflow.config").read_text())[1]
    files = [PROJECT / "pyproject.toml", *PROJECT.glob("conf/*"), *PROJECT.glob("containers/*.sh"), *PAGES]
    stated = re.compile(r'(?m)^version = "|histosignal-\w+:\d')
    assert ([file.name for file in files if stated.search(file.read_text())], version > "0.1.0") == ([], True)
