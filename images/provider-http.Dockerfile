# One HTTP exchange with Chrome's fingerprint.
ARG BUILDER=rust:1.100-bookworm
ARG BASE=debian:bookworm-slim

FROM ${BUILDER} AS build
COPY . /src
RUN /src/images/compile /programs

FROM ${BASE}
COPY images/install-packages /usr/local/sbin/
RUN install-packages ca-certificates
# Where the gate is mounted. The engine would otherwise make it for each container.
RUN mkdir /run/abg
LABEL abg.protocol="1" abg.features="stdin,read"
USER 65534:65534
ENTRYPOINT ["/usr/local/bin/abg-init", "/usr/local/bin/abg-provider-http"]
COPY --from=build /programs/abg-init /programs/abg-provider-http /usr/local/bin/
COPY --from=build /programs/notices /usr/share/doc/abg/
