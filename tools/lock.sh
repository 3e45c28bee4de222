#!/usr/bin/env bash
# Rewrite the lock files from pyproject.toml. Needs uv and micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
compile() { uv pip compile pyproject.toml --quiet --no-header --no-annotate "$@"; }

compile --group dev --universal --python-version 3.11 --fork-strategy fewest -o requirements.lock

# PyPI's torch brings 5 GB of CUDA libraries, so the CPU image takes torch from conda-forge. Every other
# package is the same wheel as outside the image, so both decode the same pixels.
compile -c requirements.lock --python-version 3.12 --python-platform x86_64-manylinux_2_28 |
    grep -vE '^(torch|torchvision|triton|numpy|nvidia-.*|cuda-.*)==' >containers/cpu.pip.lock
micromamba create --dry-run --json --yes --name histosignal-lock --channel conda-forge \
    python=3.12 pip procps-ng 'pytorch=*=cpu_mkl*' 'torchvision=*=cpu*' "$(grep '^numpy==' requirements.lock)" |
    python3 -c 'import json, sys
for package in json.load(sys.stdin)["actions"]["LINK"]:
    print("{name}={version}={build}".format(**package))' | sort >containers/cpu.conda.lock
