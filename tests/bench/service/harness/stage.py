"""Runs servers on one core and load on another."""

import http.client
import json
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

HOST = "127.0.0.1"
START_SECONDS = 30
MEANWHILE_SECONDS = 0.25

# What a load program prints, and what the harness adds to it.
Sample = dict[str, float]
Process = subprocess.Popen[bytes]


class TrialError(Exception):
    """A trial gave no figure that can be trusted."""


@dataclass(frozen=True)
class Rig:
    """What all trials share."""

    build: Path
    peers: Mapping[str, Path]
    scratch: Path
    server_core: int
    load_core: int
    seconds: float
    scale: float  # Of the counts of keys and events in the tail rows.

    @property
    def costs(self) -> Path:
        return self.scratch / "costs.txt"

    @property
    def certificate(self) -> Path:
        return self.scratch / "cert.pem"

    @property
    def key(self) -> Path:
        return self.scratch / "key.pem"

    def scaled(self, count: int) -> int:
        return round(count * self.scale)

    def program(self, name: str) -> Path:
        return self.build / "bench/bin" / name

    def write_files(self, costs: list[int]) -> None:
        self.costs.write_text("".join(f"{cost}\n" for cost in costs))
        request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        name = f"-subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:{HOST}"
        files = flags(keyout=self.key, out=self.certificate, prefix="-")
        subprocess.run([*request.split(), *name.split(), *files], check=True, capture_output=True)


def flags(prefix: str = "--", **values: object) -> list[str]:
    """a_b=1 is `--a-b 1`, True a bare flag, and a list repeats it. None and False give nothing."""
    words = []
    for name, value in values.items():
        flag = prefix + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            for item in value if isinstance(value, list) else [value]:
                words += [flag, str(item)]
    return words


def free_ports(count: int) -> list[int]:
    """Not every peer can bind port 0 and tell which port it got."""
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def fetch(port: int, path: str, body: object = None) -> str:
    """A GET, or a POST of `body` as JSON. Unlike urllib, this heeds no proxy setting."""
    with closing(http.client.HTTPConnection(HOST, port, timeout=START_SECONDS)) as connection:
        try:
            if body is None:
                connection.request("GET", path)
            else:
                headers = {"Content-Type": "application/json"}
                connection.request("POST", path, json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            raise TrialError(f"{path} on port {port}: {error}") from error
    if response.status != http.client.OK:
        raise TrialError(f"{path} on port {port}: status {response.status}, {text}")
    return text


def metric(port: int, name: str) -> float:
    """The sum of a Prometheus metric's series."""
    text = fetch(port, "/metrics")
    if f"# TYPE {name} " not in text:
        raise TrialError(f"the server on port {port} has no metric {name}")
    return sum(map(float, re.findall(rf"^{name}(?:{{.*}})? (\S+)$", text, re.MULTILINE)))


def memory_mib(processes: Iterable[Process], field: str = "VmRSS") -> float:
    """Their resident memory, or with VmHWM the sum of their peaks."""
    statuses = "".join(Path(f"/proc/{p.pid}/status").read_text() for p in processes)
    return sum(map(int, re.findall(rf"{field}:\s*(\d+) kB", statuses))) / 1024


class Stage:
    """One trial's folder and processes. Leaving the `with` block removes them all."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.folder = Path(tempfile.mkdtemp(dir=rig.scratch))
        self.log = self.folder / "server.log"
        self.servers: list[Process] = []
        # The HTTP port of each budgetd.
        self.http_ports: list[int] = []
        # Flags that the load needs for these servers.
        self.load_flags: dict[str, object] = {}

    def __enter__(self) -> "Stage":
        return self

    def __exit__(self, *_: object) -> None:
        for server in reversed(self.servers):
            server.kill()
            server.wait()
        shutil.rmtree(self.folder)

    def write(self, name: str, content: object) -> Path:
        """Replaces a YAML file in one step. JSON is YAML."""
        path, draft = self.folder / name, self.folder / "draft"
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps(content))
        return draft.replace(path)

    def start(
        self, command: list[str | Path], ports: list[int], env: Mapping[str, object] | None = None
    ) -> Process:
        """Starts a server and waits for its ports.

        It inherits no environment, which could retune it or point its telemetry somewhere.
        """
        with self.log.open("ab") as log:
            server = subprocess.Popen(
                ["taskset", "--cpu-list", str(self.rig.server_core), *command],
                cwd=self.folder,
                env={name: str(value) for name, value in (env or {}).items()},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.servers.append(server)
        self.wait(lambda: all(map(accepts, ports)), f"{Path(command[0]).name} did not start")
        return server

    def wait(self, done: Callable[[], bool], otherwise: str) -> None:
        """Gives up at once if a server has ended."""
        deadline = time.monotonic() + START_SECONDS
        while not done():
            if any(s.poll() is not None for s in self.servers) or time.monotonic() > deadline:
                raise self.failure(otherwise)
            time.sleep(0.02)

    def failure(self, what: str) -> TrialError:
        last_lines = self.log.read_text(errors="replace").splitlines()[-4:]
        return TrialError(f"{what}; the server's log ends with {last_lines}")

    def total(self, name: str) -> float:
        """A metric's sum over every budgetd."""
        return sum(metric(port, name) for port in self.http_ports)

    def compactions(self) -> float:
        """A server in memory has no such metric."""
        name = "budgetd_compactions_total"
        durable = (port for port in self.http_ports if name in fetch(port, "/metrics"))
        return sum(metric(port, name) for port in durable)

    def memory(self) -> Sample:
        return {
            "memory_mib": memory_mib(self.servers),
            "peak_mib": memory_mib(self.servers, "VmHWM"),
        }

    def load(
        self, program: str, meanwhile: Callable[[], None] | None = None, **values: object
    ) -> Sample:
        """Runs a load program to its end, and calls `meanwhile` every so often until then."""
        pids = [server.pid for server in self.servers]
        words = flags("--", costs=self.rig.costs, server_pids=pids, **self.load_flags, **values)
        compactions = self.compactions()
        with self._load_process(program, words) as process:
            while True:
                try:
                    output, errors = process.communicate(
                        timeout=MEANWHILE_SECONDS if meanwhile else None
                    )
                    break
                except subprocess.TimeoutExpired:
                    assert meanwhile
                    meanwhile()
        if process.returncode != 0:
            raise self.failure(errors.strip() or f"{program} ended with {process.returncode}")
        sample: Sample = json.loads(output) | self.memory()
        return sample | {"compactions": self.compactions() - compactions}

    @contextmanager
    def _load_process(self, program: str, words: list[str]) -> Iterator["subprocess.Popen[str]"]:
        core = ["taskset", "--cpu-list", str(self.rig.load_core)]
        command = [*core, str(self.rig.program(program)), *words]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as process:
            try:
                yield process
            finally:
                process.kill()
