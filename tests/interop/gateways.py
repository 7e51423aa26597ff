"""Runs real gateways on the configs under docker/, with only their addresses and ports changed."""

import http.client
import json
import os
import runpy
import socket
import subprocess
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from http.server import ThreadingHTTPServer

import grpc

from harness import PATIENCE_SECONDS, ROOT, run
from tokenbudget.v1 import budget_pb2, budget_pb2_grpc

DOCKER = ROOT / "docker"
TOKEN = "a-token-for-the-gateway-tests"
Chat = runpy.run_path(DOCKER / "demo/llm.py")["Chat"]


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def reserve_port(stack):
    """A port for a program that cannot listen on port 0, or whose port others must know first."""
    # A socket that is bound but does not listen keeps others off the port, and lets ours bind it.
    holder = stack.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def spawn(stack, command, env, port):
    """Starts a program that lives as long as `stack`, and waits until it listens on `port`."""
    env = {"PATH": os.environ["PATH"], **env}
    process = stack.enter_context(subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL))
    stack.callback(process.kill)
    eventually(lambda: process.poll() is not None or listens(port))
    assert process.poll() is None, f"{command[0]} ended before it listened"
    return process


def compose_config(name, home):
    """A Compose file under docker/, as Compose itself checks and expands it."""
    env = {"PATH": os.environ["PATH"], "HOME": home, "TOKENBUDGET_TOKEN": TOKEN}
    command = ("docker-compose", "-f", DOCKER / name, "config", "--format", "json")
    return json.loads(run(*command, env=env))


def policies(customer="{tokens: 10, window: 1h}", upstream="{tokens: 1000000, window: 1h}"):
    """The shipped config's domains, with these limits in place of its policies."""
    _, domains = (DOCKER / "envoy/policies.yaml").read_text().split("\nenvoy:")
    return f"""
policies:
  customer: {{keys: ["customer/*"], limits: [{customer}]}}
  upstream: {{keys: ["upstream/*"], limits: [{upstream}]}}
envoy:{domains}"""


class Upstream(ThreadingHTTPServer):
    """The demo's LLM. It keeps the headers of each call, and answers only while `open` is set."""

    request_queue_size = 128

    def __init__(self):
        class Watched(Chat):
            def answer(self, *response):
                self.server.calls.append(self.headers)
                self.server.open.wait(PATIENCE_SECONDS)
                super().answer(*response)

        super().__init__(("127.0.0.1", 0), Watched)
        self.calls = []
        self.open = threading.Event()
        self.open.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.open.set()
        self.shutdown()
        self.server_close()


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Site(ExitStack):
    """budgetd and the LLM, and a gateway in front of them."""

    def __init__(self, folder, start_budgetd):
        super().__init__()
        self.folder = folder
        self._start_budgetd = start_budgetd
        self.upstream = self.enter_context(Upstream())
        self.port, self._rls_port, self._http_port = (reserve_port(self) for _ in range(3))

    def start_budgetd(self, config, token=TOKEN):
        (self.folder / "policies.yaml").write_text(config)
        (self.folder / "token").write_text(token)
        self.budgetd = self._start_budgetd(
            f"--config={self.folder / 'policies.yaml'}",
            f"--token-file={self.folder / 'token'}",
            f"--gateway-listen=127.0.0.1:{self._rls_port}",
            f"--http-listen=127.0.0.1:{self._http_port}",
        )

    def start_envoy(self, name, budgetd_port=None):
        budgetd_port = budgetd_port or self._rls_port
        config = self._localize(
            f"envoy/{name}.yaml",
            {
                "port_value: 9901": "port_value: 0",
                "0.0.0.0, port_value: 8080": f"127.0.0.1, port_value: {self.port}",
                "budgetd, port_value: 50052": f"127.0.0.1, port_value: {budgetd_port}",
                "llm, port_value: 8000": f"127.0.0.1, port_value: {self.upstream.server_port}",
            },
        )
        self._run(
            "envoy", "-c", config, "--disable-hot-restart", "--concurrency", "1", "-l", "error"
        )

    def start_nginx(self):
        config = self._localize_proxy(
            "nginx/nginx.conf", {"0.0.0.0:8080": f"127.0.0.1:{self.port}"}
        )
        token = f'proxy_set_header Authorization "Bearer {TOKEN}";'
        (self.folder / "budgetd-token.conf").write_text(token)
        # Where conda-forge's build keeps its files, relative to the prefix.
        for path in ("var/tmp/nginx", "var/run/nginx", "var/log/nginx"):
            (self.folder / path).mkdir(parents=True)
        # Under root it wants a group named nobody, which Debian lacks. Otherwise it ignores `user`.
        options = "daemon off; master_process off; user root root;"
        self._run("nginx", "-p", self.folder, "-c", config, "-e", "stderr", "-g", options)

    def start_caddy(self):
        config = self._localize_proxy(
            "caddy/Caddyfile", {":8080 {": f":{self.port} {{", "bind 0.0.0.0": "bind 127.0.0.1"}
        )
        self._run("caddy", "run", "--config", config)

    def _localize_proxy(self, name, addresses):
        peers = {
            "budgetd:8081": f"127.0.0.1:{self._http_port}",
            "llm:8000": f"127.0.0.1:{self.upstream.server_port}",
        }
        return self._localize(name, addresses | peers)

    def _localize(self, name, addresses):
        text = (DOCKER / name).read_text()
        for shipped, local in addresses.items():
            assert text.count(shipped) == 1, f"{name} must have {shipped!r} once"
            text = text.replace(shipped, local)
        copy = self.folder / os.path.basename(name)
        copy.write_text(text)
        return copy

    def _run(self, *command):
        spawn(self, command, {"HOME": self.folder, "TOKENBUDGET_TOKEN": TOKEN}, self.port)

    def send(self, tokens=7, *, customer="alice", headers=(), query="", **fields):
        """Starts a chat completion that costs `tokens`, and returns its connection."""
        request = {"messages": [{"role": "user", "content": "hello"}], "max_tokens": tokens - 1}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        self.callback(connection.close)
        connection.request(
            "POST",
            f"/v1/chat/completions{query}",
            json.dumps(request | fields),
            {"authorization": f"Bearer example-key-{customer}", **dict(headers)},
        )
        return connection

    def chat(self, *arguments, **options):
        response = self.send(*arguments, **options).getresponse()
        return Reply(response.status, response.headers, response.read())

    def left(self, key="customer/alice"):
        """What a native caller sees of a key: its remaining tokens, or less than 0 for a debt."""
        with grpc.insecure_channel(self.budgetd.address) as channel:
            reply = budget_pb2_grpc.BudgetServiceStub(channel).Remaining(
                budget_pb2.RemainingRequest(key=key),
                metadata=[("authorization", f"Bearer {TOKEN}")],
                timeout=PATIENCE_SECONDS,
            )
        return reply.remaining - reply.debt

    def left_after_report(self, before, key="customer/alice"):
        """Envoy reports usage only once the caller has its response."""
        eventually(lambda: self.left(key) != before)
        return self.left(key)
