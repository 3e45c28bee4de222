"""Write nextflow_schema.json and docs/parameters.md from the parameters' records."""

import json
import re
from itertools import groupby
from pathlib import Path
from typing import Any

from pyutils.plan.inputs import SURVEYED
from pyutils.run.names import PARAMETERS, Parameter

TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


def described(name: str, parameter: Parameter) -> dict[str, Any]:
    rules, (lowest, highest) = parameter.rules, parameter.rules.get("between", (None, None))
    default = ",".join(parameter.default) or None if isinstance(parameter.default, tuple) else parameter.default
    spec = {
        "type": TYPES[parameter.typed_as],
        "format": rules.get("path"),
        "enum": rules.get("choices"),
        "pattern": rules.get("pattern"),
        "minimum": lowest,
        "maximum": highest,
        "default": None if rules.get("derived") else default,
        "hidden": not rules.get("common") or None,
        "named": rules.get("named"),
        "surveyed": name in SURVEYED or None,
        "description": parameter.description,
    }
    return {key: value for key, value in spec.items() if value is not None}


def schema() -> dict[str, Any]:
    groups = {
        re.sub(r"\W+", "_", title.lower()): {
            "title": title,
            "type": "object",
            "properties": {name: described(name, parameter) for name, parameter in members},
        }
        for title, members in groupby(PARAMETERS.items(), key=lambda item: item[1].title)
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "histosignal parameters",
        "type": "object",
        "$defs": groups,
        "allOf": [{"$ref": f"#/$defs/{name}"} for name in groups],
    }


def row(name: str, spec: dict[str, Any]) -> str:
    values = ", ".join(f"`{choice}`" for choice in spec.get("enum", []))
    if "minimum" in spec:
        values = f"{spec['minimum']:,} to {spec['maximum']:,}"
    default = f"`{json.dumps(spec['default']).strip(chr(34))}`" if "default" in spec else ""
    meaning = spec["description"].replace("<", "&lt;").replace("*", r"\*")
    shown = f"`--{name}`" if spec.get("hidden") else f"**`--{name}`**"
    return f"| {shown} | {meaning} | {default} | {values} |"


def page() -> str:
    lines = [
        "# Parameters\n",
        "```bash\nhistosignal run --help\n```\n",
        "This lists the parameters that most runs need, which are bold here. `--help_all` lists them all.",
        "Give them on the command line or in a `-params-file`.",
        "`make docs` writes this page from the code.",
    ]
    for group in schema()["$defs"].values():
        lines.append(f"\n## {group['title']}\n\n| Parameter | Meaning | Default | Values |\n|---|---|---|---|")
        lines += [row(name, spec) for name, spec in group["properties"].items()]
    return "\n".join(lines) + "\n"


def files() -> dict[str, str]:
    text = json.dumps(schema(), indent=2, ensure_ascii=False) + "\n"
    return {"nextflow_schema.json": text, "docs/parameters.md": page()}


if __name__ == "__main__":
    for name, text in files().items():
        (Path(__file__).parent.parent / name).write_text(text, encoding="utf-8")
