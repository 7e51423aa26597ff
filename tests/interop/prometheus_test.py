"""Prometheus's own tool checks the metrics and the example alerts."""

import re
import urllib.request

import grpc
from gateways import TOKEN

from harness import ROOT, run
from tokenbudget.v1 import budget_pb2, budget_pb2_grpc

ALERTS = ROOT / "docker/prometheus/alerts.yaml"
CLUSTER_GROUP = "- name: budgetd-cluster"


def served(metrics):
    return set(re.findall(r"^budgetd_\w+", metrics, re.MULTILINE))


def test_promtool_accepts_the_metrics_and_the_alerts_name_only_those(start_budgetd):
    server = start_budgetd("--limit", "10", "--window", "1h", "--http-listen", "127.0.0.1:0")
    with grpc.insecure_channel(server.address) as channel:
        budget_pb2_grpc.BudgetServiceStub(channel).Spend(budget_pb2.SpendRequest(key="k", tokens=1))
    with urllib.request.urlopen(f"http://{server.http_address}/metrics") as reply:
        metrics = reply.read().decode()

    run("promtool", "check", "metrics", input=metrics)
    run("promtool", "check", "rules", ALERTS)
    single, _ = ALERTS.read_text().split(CLUSTER_GROUP)
    assert "budgetd_decisions_total" in served(metrics)
    assert set(re.findall(r"budgetd_\w+", single)) <= served(metrics)


def test_a_node_of_a_cluster_serves_what_every_alert_names(cluster):
    metrics = cluster.get("node1", 8081, "/metrics", {"authorization": f"Bearer {TOKEN}"})
    run("promtool", "check", "metrics", input=metrics)
    assert set(re.findall(r"budgetd_\w+", ALERTS.read_text())) <= served(metrics)
