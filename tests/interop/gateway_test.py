"""What Envoy, nginx and Caddy all do with the shipped configs that charge 7 tokens a request."""

import json

import pytest
from gateways import DOCKER, Site, compose_config, policies

GATEWAYS = {
    "envoy": lambda site: site.start_envoy("on-request"),
    "nginx": Site.start_nginx,
    "caddy": Site.start_caddy,
}


@pytest.fixture(params=GATEWAYS)
def site(request, tmp_path, start_budgetd):
    with Site(tmp_path, start_budgetd) as site:
        GATEWAYS[request.param](site)
        yield site


def test_a_seven_token_call_leaves_three_and_the_next_is_told_when_to_retry(site):
    site.start_budgetd(policies("{tokens: 10, window: 1h}, {requests: 5, window: 1h}"))
    passed = site.chat()
    assert passed.status == 200
    assert json.loads(passed.body)["usage"]["total_tokens"] == 7
    assert passed.headers.get_all("x-ratelimit-remaining-tokens") == ["3"]
    assert passed.headers["x-ratelimit-limit-tokens"] == "10"
    assert passed.headers["x-ratelimit-reset-tokens"] == "1h0m0s"
    assert passed.headers["x-ratelimit-limit-requests"] == "5"
    assert passed.headers["x-ratelimit-reset-requests"] == "1h0m0s"
    assert "retry-after" not in passed.headers
    assert site.left() == 3

    denied = site.chat()
    assert denied.status == 429
    wait_ms = int(denied.headers["retry-after-ms"])
    assert 3_000_000 < wait_ms <= 3_600_000
    assert int(denied.headers["retry-after"]) == -(-wait_ms // 1000)
    assert denied.headers["x-ratelimit-remaining-tokens"] == "3"
    assert (site.left(), len(site.upstream.calls)) == (3, 1)

    assert site.chat(customer="bob").status == 200


def test_a_call_that_can_never_fit_is_told_not_to_retry(site):
    site.start_budgetd(policies("{tokens: 6, window: 1h}"))
    denied = site.chat()
    assert (denied.status, denied.headers["x-should-retry"]) == (429, "false")
    assert "retry-after" not in denied.headers


def test_a_caller_cannot_pick_its_key_cost_policy_or_request_id(site):
    site.start_budgetd(policies("{tokens: 15, window: 1h}"))
    headers = {
        "x-customer": "bob",
        "x-budget-key": "customer/bob",
        "x-budget-cost": "0",
        "x-budget-policy": "upstream",
        "x-budget-request-id": "same",
        "x-request-id": "same",
    }
    statuses = [site.chat(headers=headers, query="?deny=403").status for _ in range(3)]
    assert statuses == [200, 200, 429]
    assert (site.left(), site.left("customer/bob")) == (1, 15)
    for call in site.upstream.calls:
        assert call.get_all("x-customer") == ["alice"]
        assert "authorization" not in call


def test_a_prompt_of_some_megabytes_passes(site):
    site.start_budgetd(policies())
    assert site.chat(messages=[{"role": "user", "content": "a" * 3_000_000}]).status == 200


def test_a_stranger_is_turned_away(site):
    site.start_budgetd(policies())
    assert site.chat(customer="mallory", headers={"x-customer": "alice"}).status == 401
    assert (site.left(), site.upstream.calls) == (10, [])


def test_nothing_passes_when_budgetd_refuses_the_gateway(site):
    site.start_budgetd(policies(), token="not-the-token-that-the-gateway-has")
    assert (site.chat().status, site.upstream.calls) == (503, [])


def test_nothing_passes_without_budgetd(site):
    assert site.chat().status in (502, 503)
    assert site.upstream.calls == []


def test_the_shipped_policies_meter_the_shipped_keys(site):
    site.start_budgetd((DOCKER / "envoy/policies.yaml").read_text())
    for customer, limit in ("alice", "10000"), ("bob", "200000"):
        assert site.chat(customer=customer).headers["x-ratelimit-limit-tokens"] == limit


def test_the_demo_mounts_the_tested_files_and_serves_the_ports_they_call(tmp_path):
    services = compose_config("demo/compose.yaml", tmp_path)["services"]
    mounted = {name: service["volumes"][0]["source"] for name, service in services.items()}
    assert mounted == {
        "budgetd": str(DOCKER / "envoy/policies.yaml"),
        "llm": str(DOCKER / "demo/llm.py"),
        "envoy": str(DOCKER / "envoy/after-response.yaml"),
        "nginx": str(DOCKER / "nginx/nginx.conf"),
        "caddy": str(DOCKER / "caddy/Caddyfile"),
    }
    flags = services["budgetd"]["environment"]
    assert flags["BUDGETD_GATEWAY_LISTEN"] == "0.0.0.0:50052"
    assert flags["BUDGETD_HTTP_LISTEN"] == "0.0.0.0:8081"
    for gateway in GATEWAYS:
        [port] = services[gateway]["ports"]
        assert (port["host_ip"], port["target"]) == ("127.0.0.1", 8080)
