"""The comparisons, and their targets."""

from dataclasses import dataclass

from . import cluster, scenarios
from .trials import (
    BATCH,
    EMPTY,
    GRPC_PEERS,
    LATENCY,
    OTHER_WORKLOADS,
    PEERS,
    RATELIMIT,
    VALKEY,
    ZIPF,
    Contender,
    Trial,
    Workload,
    ours,
    steady,
    with_in_flight,
)

# By default, Envoy lets a request through unmetered after this long.
ENVOY_TIMEOUT_US = 20_000


@dataclass(frozen=True)
class Metric:
    field: str  # Of a sample.
    unit: str
    more_is_better: bool


SPEED = Metric("per_second", "decisions/s", more_is_better=True)
P99 = Metric("p99_us", "us at p99", more_is_better=False)
P999 = Metric("p999_us", "us at p99.9", more_is_better=False)
GAP = Metric("gap_s", "s without a decision", more_is_better=False)
MEMORY = Metric("bytes_per_spend", "B a spend", more_is_better=False)
PEAK_MEMORY = Metric("peak_bytes_per_spend", "B a spend at the peak", more_is_better=False)


@dataclass(frozen=True)
class Row:
    """Our figure, divided by the best of those it stands against.

    If it stands against none, the target is for the figure itself, in its worst run.
    """

    name: str
    ours: Trial
    against: list[Trial]
    target: float | None  # The least ratio if more is better, and otherwise the greatest.
    metric: Metric = SPEED


def _peers(workload: Workload) -> list[Trial]:
    return [steady(workload, peer) for peer in PEERS if peer.has_tls or not workload.tls]


def _gateway_rows(name: str, workload: Workload, target: float) -> list[Row]:
    return [
        Row(f"{name}/{call}", steady(workload, ours(call, "gateway")), _peers(workload), target)
        for call in ("spend", "envoy")
    ]


def _bulk_rows() -> list[Row]:
    # Valkey too gets a batch's worth in each pipeline.
    valkey = [steady(ZIPF, VALKEY), steady(with_in_flight(4 * BATCH, 4), VALKEY)]
    return [
        Row("bulk/batch", steady(ZIPF, ours("batch", "main", batch=BATCH)), valkey, 20),
        Row("bulk/stream", steady(ZIPF, ours("stream", "main", batch=BATCH)), valkey, 20),
        Row("bulk/client", steady(with_in_flight(256, 1), ours("client", "main")), valkey, 5),
    ]


def _other_door_rows() -> list[Row]:
    in_memory = steady(ZIPF, ours("spend", "main", durable=False))
    # HTTP/1.1 has one call in flight on a connection.
    http = steady(with_in_flight(128, 128), ours("http", "http"))
    return [
        Row("main/overhead", in_memory, [steady(ZIPF, EMPTY)], 0.85),
        Row("main/envoy", steady(ZIPF, ours("envoy", "main")), _peers(ZIPF), None),
        Row("http/spend", http, _peers(ZIPF), None),
    ]


def _journal_rows() -> list[Row]:
    rows = [
        Row(
            f"journal/{door}",
            steady(ZIPF, ours("spend", door)),
            [steady(ZIPF, ours("spend", door, durable=False))],
            0.7,
        )
        for door in ("gateway", "main")
    ]
    slow = ours("spend", "gateway", slow_sync=True)
    few, more, most = (steady(with_in_flight(calls, 4), slow) for calls in (16, 128, 384))
    # To scale is to gain at least half as much as the concurrency does.
    return [
        *rows,
        Row("journal/slow-sync-128", more, [few], 128 / 16 / 2),
        Row("journal/slow-sync-384", most, [few], 384 / 16 / 2),
    ]


def _latency_rows() -> list[Row]:
    peers = [steady(LATENCY, peer) for peer in GRPC_PEERS]
    calm = steady(LATENCY, scenarios.UNARY)
    spend = steady(LATENCY, ours("spend", "gateway", durable=False))
    envoy = steady(LATENCY, ours("envoy", "gateway", durable=False))
    return [
        Row("latency/spend", spend, peers, 1, P99),
        Row("latency/envoy", envoy, peers, 1, P99),
        Row("latency/durable", calm, peers, None, P99),
        Row("tail/growth", scenarios.GROWTH, [scenarios.NO_COMPACTION], 3, P999),
        Row("tail/expiry", scenarios.EXPIRY, [calm], 3, P999),
        Row("tail/compaction", scenarios.COMPACTION, [scenarios.NO_COMPACTION], 3, P999),
        Row("tail/reload", scenarios.RELOAD, [calm], 3, P999),
    ]


def _memory_rows() -> list[Row]:
    shapes = {
        "zipf": scenarios.memory("A million live spends, 100,000 keys", 1_000_000, own_keys=False),
        "wide": scenarios.memory("500,000 live spends, a key each", 500_000, own_keys=True),
    }
    return [
        Row(f"memory/{name}{suffix}", our_trial, [valkey], target, metric)
        for name, (our_trial, valkey) in shapes.items()
        for suffix, target, metric in (("", 0.5, MEMORY), ("-peak", None, PEAK_MEMORY))
    ]


def _cluster_rows() -> list[Row]:
    def beside_ratelimit(
        name: str, workload: Workload, contender: Contender, target: float | None
    ) -> Row:
        # More calls in flight may slow it down, which is no merit of ours.
        rivals = [steady(load, RATELIMIT) for load in dict.fromkeys([workload, cluster.USUAL])]
        return Row(f"cluster/{name}", steady(workload, contender), rivals, target)

    routes = {
        "": cluster.Route(),
        "-owner": cluster.Route(to_owner=True),
        "-partitions": cluster.Route(partitions=cluster.NODES),
    }
    envoy = cluster.contender("envoy", routes[""])
    batch = cluster.contender("batch", routes["-owner"], BATCH)
    paced = steady(cluster.PACED, envoy)
    return [
        *(
            beside_ratelimit(call + suffix, cluster.USUAL, cluster.contender(call, route), 2)
            for call in ("envoy", "spend")
            for suffix, route in routes.items()
        ),
        beside_ratelimit("envoy-deep", cluster.DEEP, envoy, 2),
        beside_ratelimit("batch", cluster.USUAL, batch, None),
        Row("cluster/latency", paced, [steady(cluster.PACED, RATELIMIT)], None, P99),
        Row("cluster/timeout", paced, [], ENVOY_TIMEOUT_US, P99),
        Row("cluster/crash", cluster.CRASH, [], 5, GAP),
        Row("cluster/stop", cluster.STOP, [], 0.5, GAP),
    ]


ROWS = [
    *_gateway_rows("gateway", ZIPF, 2),
    *_bulk_rows(),
    *_other_door_rows(),
    *_journal_rows(),
    *_latency_rows(),
    *_memory_rows(),
    *(row for name, load in OTHER_WORKLOADS.items() for row in _gateway_rows(name, load, 1)),
    *_cluster_rows(),
]


def select(names: list[str]) -> list[Row]:
    """A name is a row's, or the part before its slash. No names select all rows."""

    def named(row: Row, name: str) -> bool:
        return name in (row.name, row.name.partition("/")[0])

    for name in names:
        if not any(named(row, name) for row in ROWS):
            known = ", ".join(row.name for row in ROWS)
            raise ValueError(f"there is no row '{name}'; choose from: {known}")
    return [row for row in ROWS if not names or any(named(row, name) for name in names)]
