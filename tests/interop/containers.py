"""Runs containers' command lines as processes, with only their addresses and paths changed."""

import functools
import json
import os
import re
import shutil
import urllib.request
from contextlib import ExitStack
from pathlib import Path

from gateways import DOCKER, TOKEN, compose_config, eventually, listens, reserve_port, spawn

from harness import BUILD, PATIENCE_SECONDS, run

ADMIN_TOKEN = "an-admin-token-for-the-cluster-tests"
PATH = f"{BUILD / 'bin'}:{os.environ['PATH']}"


def image_env():
    """The variables that budgetd's image sets."""
    return dict(re.findall(r"(BUDGETD_\w+)=(\S+)", (DOCKER / "Dockerfile").read_text()))


@functools.cache
def variables_of(program):
    """One for each flag in its help."""
    usage = run("sh", "-c", f"{program} --help 2>&1", env={"PATH": PATH})
    flags = re.findall(r"--([\w-]+)", usage)
    return {f"{program}_{flag}".replace("-", "_").upper() for flag in flags}


class Containers(ExitStack):
    """Named hosts on 127.0.0.1, where each port of each host becomes a free port."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.hosts = set()
        self.processes = {}
        self.caller_env = {}
        self._ports = {}
        self._settings = {}

    def port(self, host, port):
        assert host in self.hosts, f"there is no host named {host}"
        if (host, port) not in self._ports:
            self._ports[host, port] = reserve_port(self)
        return self._ports[host, port]

    def address(self, host, port):
        return f"127.0.0.1:{self.port(host, port)}"

    def start(self, host, command, env, mounts, port):
        """Waits until it listens on `port`. `mounts` maps its paths to ours."""

        def address(found):
            name = host if found[1] in ("0.0.0.0", "127.0.0.1") else found[1]
            return self.address(name, int(found[2]))

        def path(found):
            inside = Path(found[0])
            mounted = [mount for mount in mounts if inside.is_relative_to(mount)]
            assert mounted, f"{host} mounts nothing at {inside}"
            return str(mounts[mounted[0]] / inside.relative_to(mounted[0]))

        def localize(text):
            return re.sub(r"(?<![^=])/.*", path, re.sub(r"([\w.-]+):(\d+)", address, text))

        # The programs refuse a flag that they do not know, but not such a variable.
        for name in env:
            if name.startswith(f"{command[0].upper()}_"):
                assert name in variables_of(command[0])
        env = {name: localize(value) for name, value in env.items()} | {"PATH": PATH}
        self._settings[host] = env, localize
        command = list(map(localize, command))
        self.processes[host] = spawn(self, command, env, self.port(host, port))

    def execute(self, host, *command, **options):
        """Runs a command as if in that container."""
        env, localize = self._settings[host]
        return run(*map(localize, command), env=env | self.caller_env, **options)

    def budgetctl(self, host, *arguments):
        """A denial or an unhealthy cluster is no failure."""
        options = ("--server=127.0.0.1:50051", f"--timeout={PATIENCE_SECONDS}s")
        return self.execute(host, "budgetctl", *options, *arguments, statuses=(0, 1))

    def await_owner(self, host):
        """Returns the owner's address, once it has two standbys."""

        def partition():
            [only] = json.loads(self.budgetctl(host, "cluster", "--json"))["partitions"]
            return only

        eventually(lambda: "owner" in (seen := partition()) and len(seen.get("standbys", [])) == 2)
        return partition()["owner"]

    def get(self, host, port, path, headers=None):
        """The body of a successful HTTP response, or None."""
        request = urllib.request.Request(f"http://{self.address(host, port)}{path}")
        request.headers = headers or {}
        try:
            with urllib.request.urlopen(request, timeout=PATIENCE_SECONDS) as reply:
                return reply.read().decode()
        except OSError:
            return None

    def await_page(self, host, port, path):
        def answers():
            assert self.processes[host].poll() is None, f"{host} has ended"
            return self.get(host, port, path) is not None

        eventually(answers)

    def silent_ports(self):
        """What some setting names but nothing listens on, which a list of three would hide."""
        return [name for name, port in self._ports.items() if not listens(port)]


class ComposeCluster(Containers):
    """docker/cluster/compose.yaml, with its load balancer."""

    def up(self, policies):
        self.config = compose_config("cluster/compose.yaml", self.folder)
        self.hosts.update(self.config["services"])
        self.caller_env = {"BUDGETCTL_TOKEN": TOKEN, "BUDGETCTL_ADMIN_TOKEN": ADMIN_TOKEN}
        members, self.nodes = self._running("tokenbudget-etcd"), self._running("tokenbudget")
        for name in members:
            self._start_service(name, ["etcd"], {}, 2379)
        for name in members:
            self.await_page(name, 2379, "/health")
            self.execute(name, *self.config["services"][name]["healthcheck"]["test"][1:])

        shutil.copytree(DOCKER / "envoy", self.folder / "envoy")
        (self.folder / "envoy/policies.yaml").write_text(policies)
        for name in self.nodes:
            self._start_service(name, ["budgetd"], image_env(), 50051)
        for name in self.nodes:
            self.await_page(name, 8081, "/readyz")

        self._write_balancer_config()
        self._start_service("budgetd", [], {}, 50051)
        self.await_page("budgetd", 8081, "/readyz")
        self.await_owner("budgetd")

    def _running(self, image):
        return [name for name, each in self.config["services"].items() if each["image"] == image]

    def _start_service(self, name, entrypoint, env, port):
        service = self.config["services"][name]
        # The image's own volume.
        mounts = {"/var/lib/tokenbudget": self.folder / name}
        for volume in service["volumes"]:
            source = Path(volume["source"])
            mounts[volume["target"]] = self.folder / source.name
        values = {"TOKENBUDGET_TOKEN": TOKEN, "TOKENBUDGET_ADMIN_TOKEN": ADMIN_TOKEN}
        for secret in service.get("secrets", []):
            file = mounts[secret["target"]] = self.folder / f"{name}-{secret['source']}"
            file.write_text(values[self.config["secrets"][secret["source"]]["environment"]])
        command = (service.get("entrypoint") or entrypoint) + (service.get("command") or [])
        self.start(name, command, env | service.get("environment", {}), mounts, port)

    def _write_balancer_config(self):
        def listener(found):
            return f"127.0.0.1, port_value: {self.port('budgetd', int(found[1]))}"

        # Docker's DNS gives one address for each service that has the alias.
        def endpoints(found):
            services = self.config["services"]
            return "".join(
                f"{found[1]}127.0.0.1, port_value: {self.port(name, int(found[3]))}"
                f"{found[4]}{self.port(name, int(found[5]))}{found[6]}"
                for name in self.nodes
                if found[2] in services[name]["networks"]["default"]["aliases"]
            )

        text = (DOCKER / "cluster/balancer.yaml").read_text()
        text = re.sub(r"0\.0\.0\.0, port_value: (\d+)", listener, text)
        endpoint = r"( +- endpoint:\n.*address: )(\w+), port_value: (\d+)(.*\n.*: )(\d+)(.*\n)"
        text = re.sub(endpoint, endpoints, text)
        assert set(re.findall(r"address: ([\w.]+)", text)) == {"127.0.0.1"}
        (self.folder / "balancer.yaml").write_text(text)
