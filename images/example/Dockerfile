# docker build --tag my-provider images/example
ARG BASE=debian:bookworm-slim
ARG STOCK=abg-provider-http:latest

FROM ${STOCK} AS stock

FROM ${BASE}
RUN apt-get update && apt-get install -y --no-install-recommends python3-requests python3-socks
LABEL abg.protocol="1"
ENTRYPOINT ["/abg-init", "python3", "/provider.py"]
COPY --chown=65534 provider.py /
COPY --from=stock /usr/local/bin/abg-init /
