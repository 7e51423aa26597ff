# Debian's etcd, which the tests run: docker build -t tokenbudget-etcd docker/etcd
ARG BASE=debian:bookworm-slim

FROM $BASE
RUN apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
      etcd-client etcd-server && \
    apt-get clean && rm -rf /var/lib/apt/lists/* /var/lib/etcd && \
    install -d -m 700 -o 10002 -g 10002 /var/lib/etcd

USER 10002:10002
VOLUME /var/lib/etcd
ENTRYPOINT ["etcd"]
