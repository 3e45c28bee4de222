"""Print docs/parameters.md from the schema."""

import json
from pathlib import Path
from typing import Any


def row(name: str, spec: dict[str, Any]) -> str:
    values = ", ".join(f"`{choice}`" for choice in spec.get("enum", []))
    if "minimum" in spec:
        values = f"{spec['minimum']:,} to {spec['maximum']:,}"
    default = f"`{json.dumps(spec['default']).strip(chr(34))}`" if "default" in spec else ""
    meaning = spec["description"].replace("<", "&lt;").replace("*", r"\*")
    return f"| `--{name}` | {meaning} | {default} | {values} |"


def main() -> None:
    schema = json.loads((Path(__file__).parent.parent / "nextflow_schema.json").read_text(encoding="utf-8"))
    print("# Parameters\n")
    print("Give them on the command line or in a `-params-file`. `make docs` writes this page from the schema.")
    for group in schema["$defs"].values():
        print(f"\n## {group['title']}\n\n| Parameter | Meaning | Default | Values |\n|---|---|---|---|")
        print("\n".join(row(name, spec) for name, spec in group["properties"].items()))


if __name__ == "__main__":
    main()
