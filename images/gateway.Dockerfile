# The service. It runs no provider itself, but asks the engine for containers.
ARG BUILDER=rust:1.100-bookworm
ARG BASE=debian:bookworm-slim

FROM ${BUILDER} AS build
COPY . /src
RUN /src/images/compile /programs

FROM ${BASE}
COPY images/install-packages /usr/local/sbin/
RUN install-packages ca-certificates
RUN useradd --uid 10001 --no-create-home abg && install -d -o abg -g abg /var/lib/abg /run/abg
COPY images/gateway-entrypoint /usr/local/bin/abg
ENV ABG_BIND=0.0.0.0 ABG_DATA_DIR=/var/lib/abg ABG_GATE_DIR=/run/abg HOME=/var/lib/abg
EXPOSE 8765
HEALTHCHECK --interval=5s --start-period=30s CMD ["bash", "-c", \
    "exec 3<>/dev/tcp/127.0.0.1/${ABG_PORT:-8765} && printf 'GET /health HTTP/1.0\\r\\n\\r\\n' >&3 && head -1 <&3 | grep -q ' 200 '"]
ENTRYPOINT ["abg"]
CMD ["serve"]
COPY --from=build /programs/abg /usr/local/libexec/
COPY --from=build /programs/notices /usr/share/doc/abg/
