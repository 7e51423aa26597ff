from contextlib import ExitStack

import grpc
import pytest
from containers import ComposeCluster
from gateways import policies

from harness import BUILD, Server
from tokenbudget.v1 import budget_pb2_grpc


@pytest.fixture
def start_budgetd(tmp_path):
    """Starts budgetd with the given flags, on a free port and with its state in a fresh folder."""
    with ExitStack() as servers:

        def start(*flags):
            command = [BUILD / "bin/budgetd", "--listen", "127.0.0.1:0", *flags]
            # Not the caller's environment, whose BUDGETD_* variables would act as flags.
            return servers.enter_context(Server(command, env={"XDG_STATE_HOME": tmp_path}))

        yield start


@pytest.fixture
def budgetd(start_budgetd):
    """A server that allows 10 tokens a key, in a window that no test outlasts."""
    return start_budgetd("--limit", "10", "--window", "1h")


@pytest.fixture
def budget(budgetd):
    """A BudgetService stub for that server."""
    with grpc.insecure_channel(budgetd.address) as channel:
        yield budget_pb2_grpc.BudgetServiceStub(channel)


@pytest.fixture
def cluster(tmp_path):
    """The cluster of docker/cluster/compose.yaml, which allows each customer 70 tokens."""
    with ComposeCluster(tmp_path) as cluster:
        cluster.up(policies("{tokens: 70, window: 1h}"))
        yield cluster
