#!/usr/bin/env bash
# containers/build.sh on a Debian machine that reaches no image registry, as root: the base image is made here.
set -euo pipefail
base=localhost/histosignal-base:bookworm

if ! podman image exists $base; then
    root=$(mktemp -d)
    trap 'rm -rf --one-file-system "$root"' EXIT
    chmod 755 "$root"
    debootstrap --variant=minbase --include=ca-certificates bookworm "$root" >/dev/null
    cp "$(command -v micromamba)" "$root/usr/local/bin/"
    tar -C "$root" -c . | podman import --change 'ENV PATH=/usr/local/bin:/usr/bin:/bin' - $base
fi
"$(dirname "$0")/../../containers/build.sh" "$@" -- --isolation chroot --build-arg BASE=$base \
    --volume "${SSL_CERT_DIR:-/etc/ssl/certs}:/etc/ssl/certs:ro"
