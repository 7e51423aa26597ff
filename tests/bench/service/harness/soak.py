"""Whether a cluster stays bounded under calls that never stop, each with a new key and id."""

import time
from collections.abc import Callable
from pathlib import Path

from . import cluster, report
from .servers import COMPACT_AFTER, Setup
from .stage import Rig, Sample, Stage, TrialError, memory_mib, metric
from .trials import ROOMY_LIMIT, Workload, drive

MINUTES = 20
# A shorter soak shrinks this and COMPACT_AFTER alike, so that it has as many cycles.
WINDOW_AND_HORIZON_MS = 60_000

WORKLOAD = Workload("Soak", keys=5_000_000, keys_in_turn=True, connections=6, rate=5_000)
LINES = 40
READINGS_A_LINE = 15
# Of the second half's peak to the first's. What grows steadily from nothing doubles.
# The count of keys also varies with how many calls share a commit.
MOST_GROWTH = {"etcd MiB": 1.25, "etcd keys": 1.5, "Node MiB": 1.25}


def _read(stage: Stage, running: cluster.Cluster) -> Sample:
    def of_etcd(name: str) -> float:
        return max(metric(member.port, name) for member in running.members)

    return {
        "etcd MiB": of_etcd("etcd_mvcc_db_total_size_in_bytes") / 2**20,
        "MiB in use": of_etcd("etcd_mvcc_db_total_size_in_use_in_bytes") / 2**20,
        "etcd keys": of_etcd("etcd_debugging_mvcc_keys_total"),
        "etcd resident MiB": max(memory_mib([member.process]) for member in running.members),
        "Node MiB": max(memory_mib([node.process]) for node in running.nodes),
        "Compactions": stage.compactions(),
        "Takeovers": stage.total("budgetd_takeovers_total"),
    }


def _peaks(readings: list[Sample]) -> Sample:
    return {name: max(reading[name] for reading in readings) for name in readings[0]}


class _Series:
    """Each line holds the peaks of its span of time. The file is rewritten with each."""

    def __init__(self, seconds: float, path: Path, say: Callable[[str], None]) -> None:
        self.lines: list[Sample] = []
        self._path, self._say = path, say
        self._line_seconds = seconds / LINES
        self._readings: list[Sample] = []
        self._began = self._last_read = time.monotonic()

    def poll(self, read: Callable[[], Sample]) -> None:
        now = time.monotonic()
        if now - self._last_read < self._line_seconds / READINGS_A_LINE:
            return
        self._last_read = now
        self._readings.append({"Seconds": now - self._began} | read())
        if now - self._began >= self._line_seconds * (len(self.lines) + 1):
            self.lines.append(_peaks(self._readings))
            self._readings.clear()
            self._say(", ".join(f"{name} {value:,.0f}" for name, value in self.lines[-1].items()))
            self.write([])

    def write(self, verdicts: list[str]) -> None:
        parts = ["Each figure is the peak since the line before, of the largest member or node."]
        if records := [{name: f"{line[name]:,.0f}" for name in line} for line in self.lines]:
            parts.append(report.table_of(records))
        self._path.write_text("\n\n".join([*parts, *verdicts]) + "\n")


def _judge(lines: list[Sample]) -> list[tuple[bool, str]]:
    half = len(lines) // 2
    first, second = _peaks(lines[:half]), _peaks(lines[half:])
    return [
        (
            second[name] <= most * first[name],
            f"{name} peaked at {first[name]:,.0f} in the first half and {second[name]:,.0f} in "
            f"the second; the most allowed is {most} times the first.",
        )
        for name, most in MOST_GROWTH.items()
    ]


def run(rig: Rig, minutes: float, path: Path, say: Callable[[str], None]) -> bool:
    """Writes the report to `path`, prints it, and returns whether the soak passed."""
    scale = min(1, minutes / MINUTES)
    window_ms = round(WINDOW_AND_HORIZON_MS * scale)
    seconds = minutes * 60
    series = _Series(seconds, path, say)
    try:
        with Stage(rig) as stage:
            running = cluster.start(
                stage,
                Setup(ROOMY_LIMIT, window_ms=window_ms, partitions=cluster.NODES),
                id_horizon=f"{window_ms}ms",
                compact_after=round(COMPACT_AFTER * scale),
            )
            sample = drive(
                stage,
                cluster.gateway_ports(running.nodes),
                cluster.contender("spend", cluster.Route()),
                WORKLOAD,
                lambda: series.poll(lambda: _read(stage, running)),
                request_ids=True,
                naps=True,
                warmup=0,
                seconds=seconds,
            )
        calls = (
            f"{sample['decisions']:,.0f} calls at {WORKLOAD.rate:,} a second, and none failed: p50 "
            f"{sample['p50_us'] / 1000:.1f} ms, p99 {sample['p99_us'] / 1000:.1f} ms, longest "
            f"{sample['max_us'] / 1000:,.0f} ms."
        )
        checks = [(True, calls), *_judge(series.lines)]
    except TrialError as error:
        checks = [(False, str(error))]
    series.write([f"{'Passed' if passed else '**Failed**'}: {text}" for passed, text in checks])
    print(path.read_text(), end="")
    return all(passed for passed, _ in checks)
