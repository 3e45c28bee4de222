# The workers' dependencies, for CPUs. The pipeline's own code is staged into each task, so it is not in the image.
# BASE is any glibc Linux image with bash, CA certificates and micromamba on PATH.
ARG BASE=mambaorg/micromamba:2-debian12-slim
FROM ${BASE}
USER root

# A CA bundle, for networks that inspect TLS.
ARG CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt

COPY cpu.conda.lock /opt/locks/
RUN micromamba create --yes --quiet --root-prefix /tmp/mamba --prefix /opt/histosignal --ssl-verify "$CA_BUNDLE" \
        --channel conda-forge --file /opt/locks/cpu.conda.lock \
    && rm -rf /tmp/mamba /opt/histosignal/include

COPY cpu.pip.lock /opt/locks/
RUN /opt/histosignal/bin/pip install --quiet --no-cache-dir --no-deps --cert "$CA_BUNDLE" -r /opt/locks/cpu.pip.lock

ENV PATH=/opt/histosignal/bin:$PATH
RUN python -c "import cv2, openslide, pandas, pyarrow, sklearn, timm, transformers"
ENTRYPOINT []
CMD ["bash"]
