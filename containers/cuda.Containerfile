# The workers' dependencies, with CUDA's libraries; the driver is the host's. The pipeline's code is staged into each task.
# BASE is any glibc Linux image with bash, CA certificates and micromamba on PATH.
ARG BASE=docker.io/mambaorg/micromamba:2-debian12-slim
FROM ${BASE}
USER root

# A CA bundle, for networks that inspect TLS.
ARG CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt
COPY install.sh cuda.yml /opt/locks/
RUN bash /opt/locks/install.sh /opt/locks/cuda.yml
ENV PATH=/opt/histosignal/bin:$PATH NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENTRYPOINT []
CMD ["bash"]
