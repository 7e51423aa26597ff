"""Writes results as Markdown and as JSON."""

import json
from collections.abc import Iterable
from dataclasses import asdict

from .cluster import OUTAGE
from .results import Results, Spread, Standing
from .rows import Row
from .trials import Trial


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.5 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _ranged(spread: Spread) -> str:
    if spread.least == spread.most:
        return _number(spread.median)
    return f"{_number(spread.median)} ({_number(spread.least)}-{_number(spread.most)})"


def _table(headings: list[str], lines: Iterable[list[str]]) -> str:
    rule = ["---"] * len(headings)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, rule, *lines])


def table_of(records: list[dict[str, str]]) -> str:
    """Each record has the same headings."""
    return _table(list(records[0]), (list(record.values()) for record in records))


def _mark(trial: Trial, results: Results) -> str:
    return "†" if results.load_bound(trial) else ""


def _verdict(standing: Standing) -> str:
    verdict = {None: "", True: "met", False: "**missed**"}[standing.met]
    if standing.unmeasured:
        verdict += f" (without {', '.join(standing.unmeasured)})"
    return verdict.strip()


def _target_line(row: Row, results: Results) -> list[str]:
    bound = "at least" if row.metric.more_is_better else "at most"
    target = "none" if row.target is None else f"{bound} {row.target:,g}"
    standing = results.standing(row)
    if standing is None:
        return [row.name, "", "", "", "", target, "not measured"]
    ours = f"{_ranged(standing.ours)} {row.metric.unit}{_mark(row.ours, results)}"
    rival, theirs, ratio = standing.rival, standing.theirs, standing.ratio
    if rival is None or theirs is None or ratio is None:
        return [row.name, ours, "", "", "", f"{target} in every run", _verdict(standing)]
    return [
        row.name,
        ours,
        rival.workload if rival.contender == row.ours.contender else rival.contender,
        _number(theirs) + _mark(rival, results),
        _ranged(ratio),
        target,
        _verdict(standing),
    ]


def _trial_line(trial: Trial, results: Results) -> dict[str, str]:
    def middle(name: str) -> float:
        return results.spread(trial, name).median

    line = {"Server": trial.contender, "Runs": str(len(results.samples[trial]))}
    if trial.workload == OUTAGE.title:
        return line | {
            "Longest gap, s": _ranged(results.spread(trial, "gap_s")),
            "Calls UNAVAILABLE": _ranged(results.spread(trial, "unavailable")),
        }
    return line | {
        "Seconds": f"{middle('decisions') / middle('per_second'):.1f}",
        "Decisions/s": _ranged(results.spread(trial, "per_second")) + _mark(trial, results),
        "Accepted": f"{middle('accepted'):.1%}",
        "CPU us each": _number(middle("cpu_us")),
        "Core used": f"{middle('cpu_us') * middle('per_second') / 1e6:.0%}",
        "MiB": _number(middle("memory_mib")),
        "Peak": _number(middle("peak_mib")),
        "Compactions": f"{middle('compactions'):g}",
        "p50 us": _number(middle("p50_us")),
        "p99": _ranged(results.spread(trial, "p99_us")),
        "p99.9": _ranged(results.spread(trial, "p999_us")),
    }


def as_markdown(facts: dict[str, str], rows: list[Row], results: Results) -> str:
    parts = [
        "\n".join(f"- {name}: {value}" for name, value in facts.items()),
        "## Targets",
        "Figures are medians over the runs, with the least and the greatest in brackets.",
        _table(
            ["Row", "Ours", "Against", "Theirs", "Ratio", "Target", "Verdict"],
            (_target_line(row, results) for row in rows),
        ),
    ]
    for workload in dict.fromkeys(trial.workload for trial in results.samples):
        records = [_trial_line(t, results) for t in results.samples if t.workload == workload]
        parts += [f"## {workload}", table_of(records)]
    if any(map(results.load_bound, results.samples)):
        parts.append("† The load's core was full, so the server may be faster than this.")
    if results.failures:
        lines = (f"- {t.contender}; {t.workload}: {why}" for t, why in results.failures.items())
        parts += ["## Failed", "\n".join(lines)]
    return "\n\n".join(parts) + "\n"


def as_json(facts: dict[str, str], rows: list[Row], results: Results) -> str:
    def name(trial: Trial) -> dict[str, str]:
        return {"workload": trial.workload, "contender": trial.contender}

    def compared(row: Row) -> dict[str, object]:
        entry = {"name": row.name, "metric": row.metric.field, "target": row.target}
        standing = results.standing(row)
        if standing is None:
            return {**entry, "met": None}
        return {**entry, **asdict(standing), "rival": standing.rival and name(standing.rival)}

    document = {
        "facts": facts,
        "rows": [compared(row) for row in rows],
        "trials": [{**name(trial), "runs": runs} for trial, runs in results.samples.items()],
        "failures": [{**name(trial), "error": why} for trial, why in results.failures.items()],
    }
    return json.dumps(document, indent=1) + "\n"
