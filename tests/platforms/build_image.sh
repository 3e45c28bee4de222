#!/usr/bin/env bash
# Build the CPU image on a Debian machine that reaches no image registry, as root, and print its name.
# The name holds the digest of containers/, so the image is built again only when that folder changes.
set -euo pipefail
containers=$(cd "$(dirname "$0")/../../containers" && pwd)
base=localhost/histosignal-base:bookworm
image=localhost/histosignal-cpu:$(cat "$containers"/cpu.* | sha256sum | cut -c1-12)

for tool in podman buildah runc debootstrap; do
    if ! command -v $tool >/dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends podman buildah runc debootstrap
    fi
done >&2

if ! podman image exists "$image"; then
    if ! podman image exists $base; then
        micromamba=$(command -v micromamba) || { echo "The base image needs micromamba on PATH."; exit 1; }
        root=$(mktemp -d)
        trap 'rm -rf --one-file-system "$root"' EXIT
        chmod 755 "$root"
        debootstrap --variant=minbase --include=ca-certificates bookworm "$root" >/dev/null
        cp "$micromamba" "$root/usr/local/bin/"
        tar -C "$root" -c . | podman import --change 'ENV PATH=/usr/local/bin:/usr/bin:/bin' - $base
    fi
    buildah bud --layers --isolation chroot --build-arg BASE=$base --volume "${SSL_CERT_DIR:-/etc/ssl/certs}:/etc/ssl/certs:ro" \
        --file "$containers/cpu.Containerfile" --tag "$image" "$containers"
fi >&2
echo "$image"
