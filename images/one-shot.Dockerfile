# Everything in one container, with no engine inside: docker run --rm abg-one-shot URL
ARG BUILDER=rust:1.100-bookworm
ARG BASE=debian:bookworm-slim

FROM ${BUILDER} AS build
COPY . /src
RUN /src/images/compile /programs

FROM ${BASE}
COPY images/install-packages /usr/local/sbin/
RUN install-packages ca-certificates
RUN install-packages chromium-common libnss3-tools \
    fonts-liberation fonts-droid-fallback fonts-noto-color-emoji
RUN install-packages chromium
RUN install-packages chromium-headless-shell
# Docker's default seccomp profile allows no namespaces, so Chromium runs without its own sandbox.
# Landlock confines each step; on a kernel that lacks it, this container is the only boundary.
ENV ABG_RUNTIME=process ABG_ALLOW_UNCONFINED=1 ABG_BROWSER_SANDBOX=0 HOME=/tmp
USER 65534:65534
ENTRYPOINT ["abg"]
COPY --from=build /programs/abg /programs/abg-init /programs/abg-provider-http \
    /programs/abg-provider-browser /programs/abg-provider-stealth /usr/local/bin/
COPY --from=build /programs/notices /usr/share/doc/abg/
