"""Starts each server at its best settings, on loopback only, with its telemetry off.

Each function returns the port to call.
"""

import socket
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .stage import HOST, Process, Stage, flags, free_ports, metric

# The peers' programs, by the names of their options.
PEER_PROGRAMS = {
    "limitador": "limitador-server",
    "ratelimit": "ratelimit",
    "gubernator": "gubernator",
    "throttlecrab": "throttlecrab-server",
    "valkey": "valkey-server",
}

# load/api.cc sends the same names.
DOMAIN = "bench"
DESCRIPTOR_KEY = "key"

# Short, so that one second of warm-up reaches the state in which spends expire as they come.
WINDOW_SECONDS = 1
# For our keys under `held/` and `burst/`.
HELD_SECONDS = 3600
BURST_SECONDS = 5
# budgetd's default.
COMPACT_AFTER = 32 * 2**20

# Well above any workload's live keys, since a peer that evicts one refunds it.
CACHED_KEYS = 500_000
# Fewer collections, for more memory.
GO_TUNING = {"GOGC": 800}


@dataclass(frozen=True)
class Setup:
    """What a workload needs of any server."""

    limit: int
    tls: bool = False
    mostly_denied: bool = False
    # Only budgetd heeds these two.
    window_ms: int = WINDOW_SECONDS * 1000
    partitions: int = 1


def write_budgetd_config(stage: Stage, setup: Setup) -> Path:
    def policy(window: str, *keys: str) -> dict[str, object]:
        limits = [{"name": "tokens", "tokens": setup.limit, "window": window}]
        return {"limits": limits, "keys": keys} if keys else {"limits": limits}

    domain = {"charge": "on_request"}
    if setup.partitions > 1:
        domain["partition_by"] = DESCRIPTOR_KEY
    config = {
        "default_policy": "steady",
        "policies": {
            "steady": policy(f"{setup.window_ms}ms"),
            "held": policy(f"{HELD_SECONDS}s", "held/*"),
            "burst": policy(f"{BURST_SECONDS}s", "burst/*"),
        },
        "envoy": {"domains": {DOMAIN: domain}},
    }
    return stage.write("config/budgetd.yaml", config)


@dataclass(frozen=True)
class Node:
    """A running budgetd."""

    process: Process
    ports: dict[str, int]  # By door: main, gateway and http.

    def metric(self, name: str) -> float:
        return metric(self.ports["http"], name)


def start_node(
    stage: Stage, config: Path, env: Mapping[str, object] | None = None, **options: object
) -> Node:
    ports = dict(zip(["main", "gateway", "http"], free_ports(3), strict=True))
    words = flags(
        "--",
        config=config,
        listen=f"{HOST}:{ports['main']}",
        gateway_listen=f"{HOST}:{ports['gateway']}",
        http_listen=f"{HOST}:{ports['http']}",
        # Room for 128 full batches, and for a stall to show as latency instead of as refusals.
        queue_depth=2**18,
        **options,
    )
    process = stage.start([stage.rig.build / "bin/budgetd", *words], list(ports.values()), env)
    if not options.get("tls_cert"):
        stage.http_ports.append(ports["http"])
    return Node(process, ports)


def budgetd(
    stage: Stage,
    setup: Setup,
    *,
    door: str,
    durable: bool,
    slow_sync: bool = False,
    compact_after: int | None = None,
) -> int:
    """A single server."""
    rig = stage.rig
    node = start_node(
        stage,
        write_budgetd_config(stage, setup),
        {"LD_PRELOAD": rig.program("libslow_sync.so")} if slow_sync else {},
        data_dir=durable and stage.folder / "data",
        in_memory=not durable,
        compact_after=compact_after,
        tls_cert=setup.tls and rig.certificate,
        tls_key=setup.tls and rig.key,
    )
    return node.ports[door]


def empty(stage: Stage, _: Setup) -> int:
    [port] = free_ports(1)
    stage.start([stage.rig.program("empty_server"), str(port)], [port])
    return port


def limitador(stage: Stage, setup: Setup) -> int:
    port, http_port = ports = free_ports(2)
    limit = {
        "namespace": DOMAIN,
        "max_value": setup.limit,
        "seconds": WINDOW_SECONDS,
        "conditions": [],
        "variables": [f"descriptors[0].{DESCRIPTOR_KEY}"],
    }
    limits = stage.write("config/limits.yaml", [limit])
    options = flags(rls_ip=HOST, rls_port=port, http_ip=HOST, http_port=http_port)
    storage = ["memory", *flags(cache=CACHED_KEYS)]
    stage.start([stage.rig.peers["limitador"], *options, limits, *storage], ports)
    return port


def ratelimit(stage: Stage, setup: Setup) -> int:
    """envoyproxy/ratelimit, with its Valkey on the same core and behind a Unix socket."""
    _start_valkey(stage, free_ports(1)[0], flags(unixsocket="valkey.sock"))
    port, http_port, debug_port = ports = free_ports(3)
    limit = {"unit": "second", "requests_per_unit": setup.limit}
    descriptor = {"key": DESCRIPTOR_KEY, "rate_limit": limit}
    stage.write("runtime/config/limits.yaml", {"domain": DOMAIN, "descriptors": [descriptor]})
    env = {
        **GO_TUNING,
        "HOST": HOST,
        "PORT": http_port,
        "GRPC_HOST": HOST,
        "GRPC_PORT": port,
        "DEBUG_HOST": HOST,
        "DEBUG_PORT": debug_port,
        "USE_STATSD": "false",
        "DISABLE_STATS": "true",
        "RUNTIME_ROOT": stage.folder,
        "RUNTIME_SUBDIRECTORY": "runtime",
        "RUNTIME_WATCH_ROOT": "false",
        "REDIS_URL": "valkey.sock",
        # Calls share a connection, so one makes the longest pipelines.
        "REDIS_POOL_SIZE": 1,
        "EXPIRATION_JITTER_MAX_SECONDS": 0,
        # Remembers keys that are over their limit, which pays only when many are.
        "LOCAL_CACHE_SIZE_IN_BYTES": 10_000_000 if setup.mostly_denied else 0,
        "GRPC_SERVER_USE_TLS": setup.tls,
        "GRPC_SERVER_TLS_CERT": stage.rig.certificate,
        "GRPC_SERVER_TLS_KEY": stage.rig.key,
    }
    stage.start([stage.rig.peers["ratelimit"]], ports, env)
    return port


def gubernator(stage: Stage, setup: Setup) -> int:
    """A cluster of one. With discovery off it would have no owner for any key."""
    port, http_port, gossip_port = ports = free_ports(3)
    env = {
        **GO_TUNING,
        "GUBER_GRPC_ADDRESS": f"{HOST}:{port}",
        "GUBER_ADVERTISE_ADDRESS": f"{HOST}:{port}",
        "GUBER_HTTP_ADDRESS": f"{HOST}:{http_port}",
        "GUBER_PEER_DISCOVERY_TYPE": "member-list",
        "GUBER_MEMBERLIST_ADDRESS": f"{HOST}:{gossip_port}",
        "GUBER_MEMBERLIST_BIND_ADDRESS": f"{HOST}:{gossip_port}",
        "GUBER_MEMBERLIST_KNOWN_NODES": f"{HOST}:{gossip_port}",
        "GUBER_INSTANCE_ID": "bench",
        "GUBER_CACHE_SIZE": CACHED_KEYS,
        "GUBER_LOG_LEVEL": "error",
        "OTEL_TRACES_EXPORTER": "none",
        "OTEL_TRACES_SAMPLER": "always_off",
    }
    if setup.tls:
        env["GUBER_TLS_CA"] = env["GUBER_TLS_CERT"] = stage.rig.certificate
        env["GUBER_TLS_KEY"] = stage.rig.key
    stage.start([stage.rig.peers["gubernator"]], ports, env)
    return port


def throttlecrab(stage: Stage, _: Setup) -> int:
    [port] = free_ports(1)
    options = flags(
        grpc=True,
        grpc_host=HOST,
        grpc_port=port,
        store="adaptive",
        max_denied_keys=0,
        log_level="error",
    )
    stage.start([stage.rig.peers["throttlecrab"], *options], [port])
    return port


def valkey(stage: Stage, setup: Setup) -> int:
    """Valkey with spend.lua loaded."""
    port, tls_port = free_ports(2)
    tls = flags(
        tls_port=tls_port,
        tls_cert_file=stage.rig.certificate,
        tls_key_file=stage.rig.key,
        tls_auth_clients="no",
    )
    _start_valkey(stage, port, tls if setup.tls else [])
    script = (Path(__file__).parent.parent / "spend.lua").read_bytes()
    with socket.create_connection((HOST, port)) as client, client.makefile() as replies:
        client.sendall(b"*3\r\n$6\r\nSCRIPT\r\n$4\r\nLOAD\r\n$%d\r\n%s\r\n" % (len(script), script))
        first_line = replies.readline()
        if not first_line.startswith("$"):
            raise stage.failure(f"Valkey refused the script: {first_line.strip()}")
        stage.load_flags["script_sha"] = replies.readline().strip()
    return tls_port if setup.tls else port


def _start_valkey(stage: Stage, port: int, more: list[str]) -> None:
    options = flags(bind=HOST, port=port, save="", appendonly="no", latency_tracking="no")
    stage.start([stage.rig.peers["valkey"], *options, *more], [port])
