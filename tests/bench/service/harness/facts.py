"""What a reader needs to know about a run in order to judge or repeat it."""

import hashlib
import os
import platform
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from .servers import PEER_PROGRAMS, WINDOW_SECONDS
from .stage import Rig


def _version(program: Path) -> str:
    """Some peers have no flag for their version, and would start serving instead."""
    note = program.with_name(f"{program.name}.version")
    if note.exists():
        return note.read_text().strip()
    return f"SHA-256 {hashlib.sha256(program.read_bytes()).hexdigest()[:12]}"


def _output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def disk(folder: Path) -> str:
    """The file system and what a sync costs on it. Raises ValueError if it is no disk."""
    mounts = _output("findmnt", "--noheadings", "--output", "FSTYPE", "--target", folder)
    file_system = mounts.split()[-1]
    if file_system in ("tmpfs", "ramfs"):
        raise ValueError(f"{folder} is on {file_system}, where a sync is free; give --out a disk")
    times = []
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        for _ in range(50):
            file.write(bytes(4096))
            began = time.monotonic()
            os.fdatasync(file)
            times.append(time.monotonic() - began)
    return f"on {file_system}, where an append takes {median(times) * 1000:.2f} ms to sync"


def describe(rig: Rig, runs: int, costs: str, journal: str) -> dict[str, str]:
    processor = re.search(r"Model name:\s*(.*)", _output("lscpu"))
    facts = {
        "Machine": f"{processor[1] if processor else platform.machine()}, {os.cpu_count()} cores, "
        f"Linux {platform.release()}, load average {os.getloadavg()[0]:.1f} at the start",
        "Cores": f"servers on {rig.server_core}, load on {rig.load_core}",
        "Journal": journal,
        "Runs": f"{runs}, each after warming up for one {WINDOW_SECONDS} s window",
        "Costs": costs,
    }
    if rig.scale != 1:
        facts["Scale"] = f"the tail rows use {rig.scale:.0%} of the sizes in their titles"
    for name in PEER_PROGRAMS:
        facts[name] = _version(rig.peers[name]) if name in rig.peers else "not given, so left out"
    if "etcd" in rig.peers:
        facts["etcd"] = _output(rig.peers["etcd"], "--version").splitlines()[0].split()[-1]
    return facts
