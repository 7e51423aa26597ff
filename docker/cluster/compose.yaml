# Three nodes on a three-member etcd, behind a load balancer. See docs/docker.md.
#
#   export TOKENBUDGET_TOKEN=$(openssl rand -hex 32) TOKENBUDGET_ADMIN_TOKEN=$(openssl rand -hex 32)
#   docker compose -f docker/cluster/compose.yaml up --build
name: tokenbudget-cluster

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-etcd: &etcd
  <<: *confined
  image: tokenbudget-etcd
  pull_policy: never
  environment:
    ETCD_DATA_DIR: /var/lib/etcd/data
    ETCD_LISTEN_CLIENT_URLS: http://0.0.0.0:2379
    ETCD_LISTEN_PEER_URLS: http://0.0.0.0:2380
    ETCD_INITIAL_CLUSTER: etcd1=http://etcd1:2380,etcd2=http://etcd2:2380,etcd3=http://etcd3:2380
    # etcd keeps this many entries in memory, and ours can be large.
    ETCD_SNAPSHOT_COUNT: "10000"
  networks: [etcd]
  healthcheck:
    test: [CMD, etcdctl, endpoint, health, "--endpoints=127.0.0.1:2379"]
    interval: 10s
    start_period: 60s

x-node: &node
  <<: *confined
  image: tokenbudget
  pull_policy: never
  environment:
    BUDGETD_ETCD: etcd1:2379,etcd2:2379,etcd3:2379
    BUDGETD_CONFIG: /etc/tokenbudget/policies.yaml
    BUDGETD_HTTP_LISTEN: 0.0.0.0:8081
    BUDGETD_TOKEN_FILE: /run/secrets/token
    BUDGETD_ADMIN_TOKEN_FILE: /run/secrets/admin-token
  secrets: [token, admin-token]
  volumes:
    - ../envoy:/etc/tokenbudget:ro
  networks:
    default: {aliases: [nodes]}
    etcd: {}
  depends_on:
    etcd1: {condition: service_healthy}
    etcd2: {condition: service_healthy}
    etcd3: {condition: service_healthy}

services:
  etcd1:
    <<: *etcd
    build: ../etcd
    command:
      - --name=etcd1
      - --advertise-client-urls=http://etcd1:2379
      - --initial-advertise-peer-urls=http://etcd1:2380
    volumes: ["etcd1:/var/lib/etcd"]
  etcd2:
    <<: *etcd
    command:
      - --name=etcd2
      - --advertise-client-urls=http://etcd2:2379
      - --initial-advertise-peer-urls=http://etcd2:2380
    volumes: ["etcd2:/var/lib/etcd"]
  etcd3:
    <<: *etcd
    command:
      - --name=etcd3
      - --advertise-client-urls=http://etcd3:2379
      - --initial-advertise-peer-urls=http://etcd3:2380
    volumes: ["etcd3:/var/lib/etcd"]

  node1:
    <<: *node
    build: {context: ../.., dockerfile: docker/Dockerfile}
    command: ["--advertise=node1:50051"]
  node2:
    <<: *node
    command: ["--advertise=node2:50051"]
  node3:
    <<: *node
    command: ["--advertise=node3:50051"]

  # The load balancer, under the name that the gateways' configs call.
  budgetd:
    <<: *confined
    image: envoyproxy/envoy:v1.40.2
    entrypoint: [envoy, -c, /etc/envoy/balancer.yaml, --disable-hot-restart, -l, warning]
    user: envoy
    volumes:
      - ./balancer.yaml:/etc/envoy/balancer.yaml:ro
    ports:
      # Without TLS the token crosses the network in the clear, so only this host may connect.
      - 127.0.0.1:50051:50051
      - 127.0.0.1:50052:50052 # The gateway port.
    depends_on:
      node1: {condition: service_healthy}
      node2: {condition: service_healthy}
      node3: {condition: service_healthy}

networks:
  # Whoever reaches etcd can rewrite every budget. Only the nodes can: even the host has no
  # address on this network.
  etcd:
    internal: true
    driver_opts:
      com.docker.network.bridge.inhibit_ipv4: "true"

secrets:
  token:
    environment: TOKENBUDGET_TOKEN
  admin-token:
    environment: TOKENBUDGET_ADMIN_TOKEN

volumes:
  etcd1:
  etcd2:
  etcd3:
