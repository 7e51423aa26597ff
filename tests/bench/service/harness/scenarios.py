"""The measurements that take several steps: latency under upheavals, and memory.

Each upheaval has a twin with the same calls at the same rate, in which nothing happens.
"""

import itertools
import signal
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from . import servers
from .servers import BURST_SECONDS, HELD_SECONDS, Setup
from .stage import Sample, Stage, TrialError
from .trials import (
    BATCH,
    FIXED_RATE,
    LATENCY,
    ROOMY_LIMIT,
    VALKEY,
    ZIPF,
    Contender,
    Ports,
    Trial,
    drive,
    ours,
)

SETUP = Setup(ROOMY_LIMIT)
UNARY = ours("spend", "gateway")
FILLER = ours("batch", "gateway", batch=BATCH)
# Single spends at the fixed rate would take minutes to grow the keys or the journal.
HEAVY_BATCH = 25
HEAVY = ours("batch", "gateway", batch=HEAVY_BATCH)
# Long enough for several compactions.
COMPACTION_SECONDS = 5


def fill(
    stage: Stage, port: Ports, filler: Contender, prefix: str, spends: int, *, own_keys: bool
) -> Sample:
    """Spends as fast as it can, on Zipf's keys or on a key for each spend."""
    calls = spends // filler.batch
    workload = replace(ZIPF, keys=calls * filler.batch, keys_in_turn=True) if own_keys else ZIPF
    until_done = {"calls": calls, "warmup": 0, "seconds": HELD_SECONDS}
    return drive(
        stage, port, filler, workload, None, key_prefix=prefix, window=HELD_SECONDS, **until_done
    )


def _upheaval(title: str, contender: Contender, measure: Callable[[Stage], Sample]) -> Trial:
    return Trial(LATENCY.title, f"{contender.title}, {title}", measure)


def _grow(stage: Stage) -> Sample:
    port = HEAVY.start(stage, SETUP)
    drive(stage, port, HEAVY, LATENCY, warmup=0, seconds=0.3)
    keys = stage.rig.scaled(5_000_000)
    workload = replace(LATENCY, keys=keys, keys_in_turn=True)
    seconds = keys / HEAVY_BATCH / FIXED_RATE
    return drive(stage, port, HEAVY, workload, key_prefix="held/", warmup=0.1, seconds=seconds)


def _expire(stage: Stage) -> Sample:
    """The events come in one burst and nobody touches their keys, so they leave in one too."""
    port = UNARY.start(stage, SETUP)
    began = time.monotonic()
    fill(stage, port, FILLER, "burst/", stage.rig.scaled(1_000_000), own_keys=False)
    took = time.monotonic() - began
    # Both loads take about as long to encode their requests, so that delay cancels out.
    margin = 0.5
    warmup = BURST_SECONDS - took - margin
    if warmup < 0:
        raise TrialError(f"the burst took {took:.1f} s, so it began to expire unmeasured")
    return drive(stage, port, UNARY, LATENCY, warmup=warmup, seconds=took + 4 * margin)


def _reload(stage: Stage) -> Sample:
    port = UNARY.start(stage, SETUP)
    limits = itertools.count(ROOMY_LIMIT + 1)

    def reload() -> None:
        servers.write_budgetd_config(stage, Setup(next(limits)))
        stage.servers[0].send_signal(signal.SIGHUP)

    sample = drive(stage, port, UNARY, LATENCY, reload)
    reloads = stage.log.read_text(errors="replace").count("reloaded the config")
    if reloads < 2:
        raise stage.failure(f"the config was reloaded {reloads} times, too few to measure")
    return sample | {"reloads": reloads}


def _journal(stage: Stage, *, compacts: bool) -> Sample:
    log_bytes = 2**20 if compacts else 2**40
    port = servers.budgetd(stage, SETUP, door="gateway", durable=True, compact_after=log_bytes)
    fill(stage, port, FILLER, "held/", stage.rig.scaled(200_000), own_keys=True)
    looks: list[tuple[float, set[str]]] = []

    def look() -> None:
        looks.append((time.monotonic(), {log.name for log in stage.folder.glob("data/log-*")}))

    seconds = max(COMPACTION_SECONDS * stage.rig.scale, stage.rig.seconds * 3)
    sample = drive(stage, port, HEAVY, LATENCY, look, seconds=seconds)
    # A compaction starts a new log file, and deletes the last one when it ends.
    measured_from = time.monotonic() - seconds
    logs = {name for when, names in looks if when > measured_from for name in names}
    if (len(logs) > 1) != compacts:
        raise stage.failure(f"the journal {'did not compact' if compacts else 'compacted'}")
    return sample | {"log_files": len(logs)}


GROWTH = _upheaval("keys grow to 5 million", HEAVY, _grow)
EXPIRY = _upheaval("a million events expire", UNARY, _expire)
RELOAD = _upheaval("the config reloads", UNARY, _reload)
COMPACTION = _upheaval("the journal compacts", HEAVY, partial(_journal, compacts=True))
NO_COMPACTION = _upheaval("no compaction", HEAVY, partial(_journal, compacts=False))


def memory(title: str, spends: int, *, own_keys: bool) -> tuple[Trial, Trial]:
    """Our trial and Valkey's: the resident memory that the same live spend adds.

    The peak includes a compaction, which holds a second copy of the state.
    """

    def trial(contender: Contender) -> Trial:
        def measure(stage: Stage) -> Sample:
            port = contender.start(stage, SETUP)
            # Code and buffers are paged in by the first calls, and are not the spend's.
            one_key, calls = replace(ZIPF, keys=1), 2_000 // contender.batch
            empty = drive(stage, port, contender, one_key, warmup=0, calls=calls)["memory_mib"]
            sample = fill(stage, port, contender, "held/", spends, own_keys=own_keys)
            if contender.compacts:
                stage.wait(lambda: stage.compactions() > 0, "the journal did not compact")
            peak = stage.memory()["peak_mib"]
            bytes_each = 2**20 / (sample["decisions"] * sample["accepted"])
            return sample | {
                "bytes_per_spend": (sample["memory_mib"] - empty) * bytes_each,
                "peak_bytes_per_spend": (peak - empty) * bytes_each,
                "peak_mib": peak,
            }

        return Trial(title, contender.title, measure, contender.needs, repeats=False)

    return trial(HEAVY), trial(VALKEY)
