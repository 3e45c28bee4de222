# The workers' dependencies, for CPUs. The pipeline's code is staged into each task.
# BASE is any glibc Linux image with bash, CA certificates and micromamba on PATH.
ARG BASE=docker.io/mambaorg/micromamba:2-debian12-slim
FROM ${BASE}
USER root

# A CA bundle, for networks that inspect TLS.
ARG CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt
COPY install.sh cpu.yml /opt/locks/
RUN bash /opt/locks/install.sh /opt/locks/cpu.yml
ENV PATH=/opt/histosignal/bin:$PATH
ENTRYPOINT []
CMD ["bash"]
