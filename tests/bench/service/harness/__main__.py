"""Measures budgetd and its peers in alternation, servers on one core and load on another.

It builds no peer, and leaves out those it is not given. A file PROGRAM.version beside a peer's
program gives its version for the report. The exit status is 1 if a trial failed, whatever the
targets say.

`soak`, in place of rows, loads a cluster at a moderate rate, and fails if a call does or if etcd's
database or a node's memory keeps growing.
"""

import argparse
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import chart, costs, facts, report, rows, soak
from .results import Results
from .servers import PEER_PROGRAMS
from .stage import Rig, Stage, TrialError
from .trials import Trial


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="service_bench", description=__doc__)
    add = parser.add_argument
    names = ", ".join(row.name for row in rows.ROWS)
    add("rows", nargs="*", help=f"rows, or groups such as 'tail' (default: all): {names}")
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    add("--peers", type=Path, metavar="FOLDER", help="holds any of the peers' programs")
    for name, program in PEER_PROGRAMS.items():
        add(f"--{name}", type=Path, metavar="PATH", help=f"default: FOLDER/{program}")
    add("--trace", type=Path, metavar="CSV", help="an Azure LLM inference trace, for the costs")
    add("--runs", type=int, help="how often to measure each figure (default 3)")
    add("--seconds", type=float, help="how long, after the warm-up (default 1)")
    add("--minutes", type=float, default=soak.MINUTES, help="of the soak (default %(default)s)")
    add("--quick", action="store_true", help="one short run, and tail rows a tenth the size")
    add("--out", type=Path, metavar="FOLDER", help="for the report and, meanwhile, the journals")
    return parser


def find_peers(args: argparse.Namespace) -> dict[str, Path]:
    if args.peers and not args.peers.is_dir():
        raise ValueError(f"--peers: {args.peers} is not a folder")
    peers = {}
    for name, program in PEER_PROGRAMS.items():
        if path := getattr(args, name):
            if not (path.is_file() and os.access(path, os.X_OK)):
                raise ValueError(f"--{name}: {path} is not a program")
            peers[name] = path.absolute()
        elif args.peers and (args.peers / program).is_file():
            peers[name] = args.peers.absolute() / program
    if etcd := shutil.which("etcd"):
        peers["etcd"] = Path(etcd).absolute()
    return peers


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def measure(rig: Rig, chosen: list[rows.Row], runs: int) -> Iterator[Results]:
    """Yields the results so far, at the start and after each trial.

    Each run takes every trial once, and in the reverse order of the last, to even out drift.
    """
    wanted = dict.fromkeys(trial for row in chosen for trial in [row.ours, *row.against])
    trials = [trial for trial in wanted if all(peer in rig.peers for peer in trial.needs)]
    results = Results()
    yield results
    for run in range(runs):
        for trial in trials:
            if trial not in results.failures and (trial.repeats or run == 0):
                outcome = attempt(rig, trial, results)
                say(f"run {run + 1}/{runs}: {trial.workload}; {trial.contender}: {outcome}")
                yield results
        trials.reverse()


def save(out: Path, about: dict[str, str], chosen: list[rows.Row], results: Results) -> None:
    (out / "results.md").write_text(report.as_markdown(about, chosen, results))
    (out / "results.json").write_text(report.as_json(about, chosen, results))
    (out / "chart.svg").unlink(missing_ok=True)
    if svg := chart.as_svg(results):
        (out / "chart.svg").write_text(svg)


def attempt(rig: Rig, trial: Trial, results: Results) -> str:
    try:
        with Stage(rig) as stage:
            sample = trial.measure(stage)
    except TrialError as error:
        results.samples.pop(trial, None)
        results.failures[trial] = str(error)
        return f"FAILED: {error}"
    results.samples.setdefault(trial, []).append(sample)
    return f"{sample['per_second']:,.0f}/s, p99 {sample['p99_us']:,.0f} us"


def main() -> int:
    parser = make_parser()
    args = parser.parse_intermixed_args()
    runs = args.runs if args.runs is not None else 1 if args.quick else 3
    seconds = args.seconds if args.seconds is not None else 0.3 if args.quick else 1
    soaks = args.rows == ["soak"]
    cores = sorted(os.sched_getaffinity(0))
    out = (args.out or args.build / "bench/service").absolute()
    try:
        if runs < 1 or not seconds > 0 or not args.minutes >= 1:
            raise ValueError("--runs and --minutes must be at least 1, and --seconds above zero")
        if len(cores) < 2:
            raise ValueError("the servers and the load need a core each")
        chosen, peers = [] if soaks else rows.select(args.rows), find_peers(args)
        if "etcd" not in peers and (soaks or any(row.ours.needs for row in chosen)):
            raise ValueError("a cluster needs etcd on the PATH, where ./dev bench puts it")
        tokens = costs.from_trace(args.trace) if args.trace else costs.seeded()
        out.mkdir(parents=True, exist_ok=True)
        journal = facts.disk(out)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    if chosen and (lacking := [name for name in PEER_PROGRAMS if name not in peers]):
        say(f"leaving out the peers that were not given: {', '.join(lacking)}")

    # Unwinding stops the servers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        scale = 0.1 if args.quick else 1
        rig = Rig(args.build, peers, Path(scratch), cores[-1], cores[0], seconds, scale)
        os.sched_setaffinity(0, [rig.load_core])
        rig.write_files(tokens)
        if soaks:
            return 0 if soak.run(rig, args.minutes, out / "soak.md", say) else 1
        source = (
            f"from {args.trace.name}" if args.trace else "seeded log-normal, for want of --trace"
        )
        source += f"; mean {sum(tokens) / len(tokens):,.0f} tokens"
        about = facts.describe(rig, runs, source, journal)
        say(f"the report is kept up to date in {out}")
        for results in measure(rig, chosen, runs):
            save(out, about, chosen, results)

    print(report.as_markdown(about, chosen, results))
    return 1 if results.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("interrupted")
