"""The steady measurements: each is one contender under one workload."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from . import servers
from .servers import WINDOW_SECONDS, Setup
from .stage import Sample, Stage, TrialError

# About 500,000 spends a second on a key. throttlecrab cannot count past a token a nanosecond.
ROOMY_LIMIT = 1_000_000_000
BATCH = 256
FIXED_RATE = 10_000
# At the gateway port's full speed, the journal compacts about twice in this many runs' time.
COMPACTION_RUNS = 10

# Where to call. Connections take several in turn.
Ports = int | list[int]


@dataclass(frozen=True)
class Trial:
    """One figure, measured on a fresh server in each run. Rows that name the same one share it."""

    workload: str
    contender: str
    measure: Callable[[Stage], Sample] = field(compare=False)
    needs: tuple[str, ...] = ()  # Peers' programs.
    repeats: bool = True  # False if the figure does not depend on timing.


@dataclass(frozen=True)
class Contender:
    """A server and a way to call it."""

    title: str
    start: Callable[[Stage, Setup], Ports]
    api: str | None  # None for the client library.
    needs: tuple[str, ...] = ()
    batch: int = 1
    has_tls: bool = True
    compacts: bool = False  # Within COMPACTION_RUNS.


@dataclass(frozen=True)
class Workload:
    title: str
    keys: int = 100_000
    keys_in_turn: bool = False
    limit: int = ROOMY_LIMIT
    connections: int = 4
    in_flight: int = 128
    tls: bool = False
    rate: int = 0
    mostly_denied: bool = False
    length: float = 1  # In runs' times.
    spans_compaction: bool = False  # A contender that compacts is measured until it has.


def api_and_name(call: str, batch: int) -> tuple[str | None, str]:
    return {
        "spend": ("spend", "Spend"),
        "envoy": ("envoy", "ShouldRateLimit"),
        "batch": ("batch", f"Batch of {batch}"),
        "stream": ("stream", f"Stream of {batch}"),
        "http": ("http", "POST /v1/spend"),
        "client": (None, "client library"),
    }[call]


def ours(
    call: str, door: str, *, durable: bool = True, slow_sync: bool = False, batch: int = 1
) -> Contender:
    """A single server."""
    api, name = api_and_name(call, batch)
    storage = "2 ms syncs" if slow_sync else "durable" if durable else "in memory"
    port = "" if door == "http" else f" {door} port,"
    start = partial(servers.budgetd, door=door, durable=durable, slow_sync=slow_sync)
    compacts = storage == "durable" and door == "gateway"
    title = f"TokenBudget {name},{port} {storage}"
    return Contender(title, start, api, batch=batch, compacts=compacts)


EMPTY = Contender("Empty handler on the gRPC library", servers.empty, "spend")
VALKEY = Contender("Valkey with Lua", servers.valkey, "valkey", ("valkey",))
RATELIMIT = Contender("envoyproxy/ratelimit", servers.ratelimit, "envoy", ("ratelimit", "valkey"))
GRPC_PEERS = [
    Contender("Limitador", servers.limitador, "envoy", ("limitador",), has_tls=False),
    RATELIMIT,
    Contender("Gubernator", servers.gubernator, "gubernator", ("gubernator",)),
    Contender(
        "throttlecrab", servers.throttlecrab, "throttlecrab", ("throttlecrab",), has_tls=False
    ),
]
PEERS = [*GRPC_PEERS, VALKEY]

ZIPF = Workload("100,000 keys", spans_compaction=True)
# A tail needs more calls than a mean does.
LATENCY = Workload(f"100,000 keys at {FIXED_RATE:,} calls/s", rate=FIXED_RATE, length=3)
OTHER_WORKLOADS = {
    "hot": Workload("One hot key", keys=1),
    "churn": Workload(
        "5 million churning keys", keys=5_000_000, keys_in_turn=True, spans_compaction=True
    ),
    "denials": Workload("Mostly denials", keys=100, limit=10_000, mostly_denied=True),
    "connections": Workload("100,000 keys on 200 connections", connections=200, in_flight=200),
    "tls": Workload("100,000 keys over TLS", tls=True),
}


def with_in_flight(in_flight: int, connections: int) -> Workload:
    title = f"{ZIPF.title}, {in_flight} in flight on {connections} connection"
    title += "s" if connections > 1 else ""
    return replace(ZIPF, title=title, in_flight=in_flight, connections=connections)


def drive(
    stage: Stage,
    port: Ports,
    contender: Contender,
    workload: Workload,
    meanwhile: Callable[[], None] | None = None,
    **changes: object,
) -> Sample:
    """Loads a running server. `changes` are flags of the load program."""
    seconds = stage.rig.seconds * workload.length
    if workload.spans_compaction and contender.compacts:
        seconds *= COMPACTION_RUNS
    values: dict[str, object] = {
        "port": port,
        "keys": workload.keys,
        "keys_in_turn": workload.keys_in_turn,
        "in_flight": workload.in_flight,
        "warmup": WINDOW_SECONDS,
        "seconds": seconds,
    }
    if contender.api:
        values |= {
            "api": contender.api,
            "batch": contender.batch,
            "connections": workload.connections,
            "rate": workload.rate,
            "ca": workload.tls and stage.rig.certificate,
            "limit": workload.limit,
            "window": WINDOW_SECONDS,
        }
    program = "wire_load" if contender.api else "client_load"
    sample = stage.load(program, meanwhile, **(values | changes))
    # A share outside this range shows a server that does not enforce the limit it was given.
    least, most = (0, 0.5) if workload.mostly_denied else (0.9, 1)
    if not least <= sample["accepted"] <= most:
        raise TrialError(f"{sample['accepted']:.2%} accepted, not {least:.0%} to {most:.0%}")
    if sample["accepted"] == 0 and seconds >= WINDOW_SECONDS:
        raise TrialError("nothing was accepted in a whole window")
    if workload.rate:
        del sample["load_busy"]  # An open loop spins.
    return sample


def steady(workload: Workload, contender: Contender) -> Trial:
    def measure(stage: Stage) -> Sample:
        setup = Setup(workload.limit, workload.tls, workload.mostly_denied)
        return drive(stage, contender.start(stage, setup), contender, workload)

    return Trial(workload.title, contender.title, measure, contender.needs)
