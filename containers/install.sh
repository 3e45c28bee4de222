#!/usr/bin/env bash
# Inside an image: install the locked environment $1, and check that it imports.
set -euo pipefail
export PIP_CERT=$CA_BUNDLE PIP_NO_DEPS=1 PIP_NO_CACHE_DIR=1 PIP_QUIET=1 PIP_DEFAULT_TIMEOUT=600
micromamba create --yes --quiet --root-prefix /tmp/mamba --prefix /opt/histosignal --ssl-verify "$CA_BUNDLE" --file "$1"
rm -rf /tmp/mamba /opt/histosignal/include
/opt/histosignal/bin/python -c 'import anndata, cv2, gseapy, open_clip, openslide, pyarrow, sklearn, timm, transformers'
