# Full Chromium with one desktop identity.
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
# Where the gate is mounted. The engine would otherwise make it for each container.
RUN mkdir /run/abg
LABEL abg.protocol="1" abg.features="stdin,browse"
USER 65534:65534
ENTRYPOINT ["/usr/local/bin/abg-init", "/usr/local/bin/abg-provider-stealth"]
COPY --from=build /programs/abg-init /programs/abg-provider-stealth /usr/local/bin/
COPY --from=build /programs/notices /usr/share/doc/abg/
