"""Three nodes on three etcd members, all on the servers' one core, and what is measured of them."""

import json
import random
import signal
from dataclasses import dataclass, replace

from . import scenarios
from .servers import COMPACT_AFTER, Node, Setup, start_node, write_budgetd_config
from .stage import HOST, Process, Sample, Stage, fetch, flags, free_ports
from .trials import ROOMY_LIMIT, Contender, Trial, Workload, api_and_name, drive

NODES = 3
# At the default, unary calls would not reach a compaction in the time measured. This shrinks it as
# the window is shrunk, from a minute to a second.
UNARY_COMPACT_AFTER = COMPACT_AFTER // 60
FIXED_RATE = 5_000
LIVE_KEYS = 200_000

USUAL = Workload("Cluster: 128 in flight on 6 connections", connections=2 * NODES, length=2)
DEEP = replace(USUAL, title="Cluster: 1,536 in flight on 6 connections", in_flight=1536)
PACED = replace(USUAL, title=f"Cluster: {FIXED_RATE:,} calls/s", rate=FIXED_RATE, length=5)
OUTAGE = Workload(f"Cluster: the owner of {LIVE_KEYS:,} live keys goes", rate=1_000)


@dataclass(frozen=True)
class Member:
    """A running etcd."""

    process: Process
    port: int  # For clients and metrics.


@dataclass(frozen=True)
class Cluster:
    members: list[Member]
    nodes: list[Node]

    def owner(self) -> Node:
        """Of the only partition."""
        return max(self.nodes, key=lambda node: node.metric("budgetd_partition_owned"))


def gateway_ports(nodes: list[Node]) -> list[int]:
    return [node.ports["gateway"] for node in nodes]


def _start_etcd(stage: Stage) -> list[Member]:
    """At its defaults, so each member syncs every commit."""
    ports = free_ports(2 * NODES)
    peer_urls = {f"etcd-{i}": f"http://{HOST}:{port}" for i, port in enumerate(ports[NODES:])}
    members = []
    for (name, peer_url), port in zip(peer_urls.items(), ports[:NODES], strict=True):
        options = flags(
            name=name,
            data_dir=stage.folder / name,
            listen_client_urls=f"http://{HOST}:{port}",
            advertise_client_urls=f"http://{HOST}:{port}",
            listen_peer_urls=peer_url,
            initial_advertise_peer_urls=peer_url,
            initial_cluster=",".join(map("=".join, peer_urls.items())),
            logger="zap",
            log_level="error",
        )
        members.append(Member(stage.start([stage.rig.peers["etcd"], *options], [port]), port))
    return members


def start(stage: Stage, setup: Setup, **options: object) -> Cluster:
    """Returns once the partitions are spread evenly. `options` are the nodes' flags."""
    members = _start_etcd(stage)
    config = write_budgetd_config(stage, setup)
    options |= {
        "etcd": ",".join(f"{HOST}:{member.port}" for member in members),
        "advertise": HOST,
        "partitions": setup.partitions,
    }
    nodes = [start_node(stage, config, None, **options) for _ in range(NODES)]

    def settled() -> bool:
        if any(node.metric("budgetd_cluster_nodes") != NODES for node in nodes):
            return False
        owned = [node.metric("budgetd_partition_owned") for node in nodes]
        return sum(owned) == setup.partitions and max(owned) - min(owned) <= 1

    stage.wait(settled, "the partitions were not spread over the nodes")
    return Cluster(members, nodes)


@dataclass(frozen=True)
class Route:
    """By default, connections are spread over the nodes as by a plain load balancer."""

    partitions: int = 1
    to_owner: bool = False


def contender(call: str, route: Route, batch: int = 1) -> Contender:
    def start_and_route(stage: Stage, setup: Setup) -> list[int]:
        cluster = start(
            stage,
            replace(setup, partitions=route.partitions),
            compact_after=UNARY_COMPACT_AFTER if batch == 1 else None,
        )
        return gateway_ports([cluster.owner()] if route.to_owner else cluster.nodes)

    api, name = api_and_name(call, batch)
    partitions = "1 partition" if route.partitions == 1 else f"{route.partitions} partitions"
    title = f"TokenBudget {name}, {partitions}, to {'its owner' if route.to_owner else 'any node'}"
    return Contender(title, start_and_route, api, ("etcd",), batch)


def _remaining(node: Node, key: str) -> int:
    return int(json.loads(fetch(node.ports["http"], "/v1/remaining", {"key": key}))["remaining"])


def _outage(title: str, how: signal.Signals, seconds: float) -> Trial:
    """The calls go to the other nodes, as they would once a load balancer had noticed."""
    caller = contender("spend", Route())

    def measure(stage: Stage) -> Sample:
        cluster = start(stage, Setup(ROOMY_LIMIT))
        owner = cluster.owner()
        others = [node for node in cluster.nodes if node is not owner]
        scenarios.fill(
            stage, owner.ports["gateway"], scenarios.FILLER, "held/", LIVE_KEYS, own_keys=True
        )
        keys = [f"held/{number:08}" for number in range(0, LIVE_KEYS, LIVE_KEYS // 10)]
        left = [_remaining(owner, key) for key in keys]
        # Within a second, so that it falls anywhere between two renewals of the lease.
        calls = OUTAGE.rate * random.uniform(0.1, 1.1)
        ends_after = owner.metric("budgetd_decisions_total") + calls
        stage.http_ports.remove(owner.ports["http"])
        signalled = False

        def end_owner() -> None:
            nonlocal signalled
            if not signalled and owner.metric("budgetd_decisions_total") >= ends_after:
                owner.process.send_signal(how)
                signalled = True

        changes = {"outage": True, "naps": True, "warmup": 0, "seconds": seconds}
        sample = drive(stage, gateway_ports(others), caller, OUTAGE, end_owner, **changes)
        if not signalled or sum(node.metric("budgetd_partition_owned") for node in others) != 1:
            raise stage.failure(f"no node took over within {seconds} s of load")
        if max(left) >= ROOMY_LIMIT or left != [_remaining(others[0], key) for key in keys]:
            raise stage.failure("the new owner does not hold what was spent")
        return sample

    return Trial(OUTAGE.title, title, measure, caller.needs)


CRASH = _outage("kill -9", signal.SIGKILL, seconds=7)
STOP = _outage("SIGTERM", signal.SIGTERM, seconds=2.5)
