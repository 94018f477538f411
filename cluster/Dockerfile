# From the checkout's root:
#   docker build -f cluster/Dockerfile -t bassline .
# V100s need the older CUDA:
#   --build-arg CUDA=12.6.3 --build-arg WHEELS=cu126 --build-arg ARCHITECTURES=7.0
ARG CUDA=13.0.2

FROM nvidia/cuda:${CUDA}-devel-ubuntu24.04 AS build
ARG WHEELS=cu130
ARG ARCHITECTURES="8.0;8.6;8.9;9.0+PTX"
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends maven python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH
WORKDIR /opt/bassline
COPY requirements.txt .
RUN pip install --no-cache-dir torch==2.13.0 --index-url "https://download.pytorch.org/whl/${WHEELS}" \
    && pip install --no-cache-dir --requirement requirements.txt \
    && FORCE_CUDA=1 TORCH_CUDA_ARCH_LIST="${ARCHITECTURES}" \
        pip install --no-cache-dir --no-build-isolation torch-scatter==2.1.2
COPY . .
RUN pip install --no-cache-dir --no-deps . \
    && mv "$(bassline fetch corenlp)" /opt/corenlp

FROM nvidia/cuda:${CUDA}-base-ubuntu24.04
# KubeRay's probes use wget, and the cluster launcher rsync and, from the head to its workers, ssh.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates default-jre-headless openssh-client python3 rsync wget \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/venv /opt/venv
COPY --from=build /opt/corenlp /opt/corenlp
COPY experiments /opt/bassline/experiments
ENV PATH=/opt/venv/bin:$PATH CORENLP_HOME=/opt/corenlp RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
# The base image's user, ubuntu. The cluster launcher takes the home to be /root unless told.
USER 1000
ENV HOME=/home/ubuntu
WORKDIR /opt/bassline
