#!/usr/bin/env bash
# Install the engines that these tests need, on Debian as root: any of podman, apptainer and slurm.
set -euo pipefail
apt() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}
prefix=$(cd "$(dirname "$0")/../.." && pwd)/.cache/apptainer

for engine in "$@"; do
    case $engine in
        podman) apt podman buildah runc debootstrap ;;
        slurm) apt slurm-wlm munge ;;
        apptainer)
            apt squashfuse fuse3
            [ -x "$prefix/bin/apptainer" ] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge apptainer
            ;;
    esac
done
