"""List what the manual of a copy of the project promises to programs and configs, as JSON.

    python tools/interface.py <project> <results folder>... >tests/released/<commit>/interface.json

The results folders are of finished runs of that copy, and give the output files and their columns.
"""

import importlib
import inspect
import json
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import click
import pyarrow.parquet as pq
from pydantic import JsonValue

# In these folders a name is an encoder's, a slide's or a figure's, and differs from run to run.
VARYING = (
    (r"^(features|export|qupath)/[^/]+/[^/]+(\.\w+)$", r"\1/*/*\2"),
    (r"^(atlas|representations)/[^/]+/", r"\1/*/"),
    (r"^(anndata|figures|slides/overlays|gecko/(?:attention|top_tiles|checkpoints))/.*(\.\w+)$", r"\1/*\2"),
    (r"/prototypes/.*\.jpg$", "/prototypes/*.jpg"),
    (r"^simulated/(slides|examples)/.*(\.\w+)$", r"simulated/\1/*\2"),
)


def parameters(project: Path) -> dict[str, dict[str, JsonValue]]:
    groups = json.loads((project / "nextflow_schema.json").read_bytes())["$defs"].values()
    rules = ("type", "enum", "minimum", "maximum", "pattern", "default")
    return {
        name: {rule: spec[rule] for rule in rules if rule in spec}
        for group in groups
        for name, spec in group["properties"].items()
    }


def names(project: Path) -> dict[str, list[str]]:
    """What a config or a command line can select. A process counts only if a workflow includes it."""

    def matches(pattern: str, *globs: str) -> set[str]:
        return {name for glob in globs for file in project.glob(glob) for name in re.findall(pattern, file.read_text())}

    flows = ("main.nf", "subworkflows/*.nf")
    included = matches(r"include \{ (?:\w+ as )?(\w+) \} from '\.\.?/modules/", *flows)
    profiles = (project / "nextflow.config").read_text().partition("profiles {")[2]
    return {
        "processes": sorted(included),
        "labels": sorted(matches(r"label '(\w+)'", "modules/*.nf")),
        "profiles": sorted(re.findall(r"(?m)^    (\w+) \{", profiles)),
        "make_targets": sorted(matches(r"(?m)^([a-z][\w-]*):", "Makefile")),
        "commands": sorted(importlib.import_module("histosignal.command").main.commands),
    }


def documented(project: Path, listed: dict[str, list[str]]) -> dict[str, list[str]]:
    """Those of the names that the users' manual shows."""
    pages = [page for page in (project / "README.md", *project.glob("docs/*.md")) if page.stem != "contributing"]
    text = " ".join(page.read_text() for page in pages)
    # Some labels are also plain words, and the manual's all start alike.
    shown = {kind: set(re.findall(r"process_\w+" if kind == "labels" else r"\w[\w-]*", text)) for kind in listed}
    return {kind: [name for name in members if name in shown[kind]] for kind, members in listed.items()}


def signature(value: object) -> list[str] | None:
    """Its arguments, as `name`, `name=` if optional, with `*` in front if keyword-only. None if it has none to give."""
    if not inspect.isfunction(value):
        return None
    return [
        f"{'*' * (arg.kind == arg.KEYWORD_ONLY)}{arg.name}{'' if arg.default is arg.empty else '='}"
        for arg in inspect.signature(value).parameters.values()
        if arg.kind not in (arg.VAR_POSITIONAL, arg.VAR_KEYWORD)
    ]


def python_names() -> dict[str, list[str] | None]:
    """What `import histosignal` offers, and each public member of its classes, with its signature."""
    package, members = importlib.import_module("histosignal"), {}
    for name in package.__all__:
        value = getattr(package, name)
        members[name] = None if inspect.isclass(value) else signature(value)
        if inspect.isclass(value):
            members |= {
                f"{name}.{member}": signature(getattr(value, member)) for member in vars(value) if member[0] != "_"
            }
    return members


def outputs(results: Iterable[Path]) -> dict[str, list[str]]:
    """Each kind of file, with the `name: type` of its columns if it is Parquet."""
    listing = {}
    for folder in results:
        for file in filter(Path.is_file, folder.rglob("*")):
            name = file.relative_to(folder).as_posix()
            if name.startswith(("pipeline_info/written/", "pipeline_info/features/")):
                continue
            for pattern, replacement in VARYING:
                name = re.sub(pattern, replacement, name)
            schema = pq.read_schema(file) if file.suffix == ".parquet" else []
            listing[name] = [f"{column.name}: {column.type}" for column in schema]
    return dict(sorted(listing.items()))


def _lines(entries: Mapping[str, object]) -> str:
    """One line for each entry, so that the file stays short."""
    return ",\n".join(f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())


@click.command(help=__doc__)
@click.argument("project", type=click.Path(exists=True, path_type=Path))
@click.argument("results", type=click.Path(exists=True, path_type=Path), nargs=-1)
def main(project: Path, results: tuple[Path, ...]) -> None:
    sys.path.insert(0, str(project))
    listing: dict[str, Mapping[str, object]] = {
        "parameters": parameters(project),
        "names": documented(project, names(project)),
        "python": python_names(),
        "outputs": outputs(results),
    }
    parts = (f'"{part}": {{\n{_lines(entries)}\n}}' for part, entries in listing.items())
    click.echo("{\n" + ",\n".join(parts) + "\n}")


if __name__ == "__main__":
    main()
