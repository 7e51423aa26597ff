"""Real etcd, budgetd and Envoy processes, with the settings of docker/cluster/compose.yaml."""

from gateways import Site, compose_config, eventually


def test_only_the_nodes_reach_etcd_and_only_this_host_reaches_the_balancer(tmp_path):
    config = compose_config("cluster/compose.yaml", tmp_path)
    assert config["networks"]["etcd"]["internal"]
    for name, service in config["services"].items():
        networks = {"etcd": {"etcd"}, "node": {"etcd", "default"}, "budgetd": {"default"}}
        assert set(service["networks"]) == networks[name.rstrip("123")]
        published = {port["host_ip"] for port in service.get("ports", [])}
        assert published == ({"127.0.0.1"} if name == "budgetd" else set())


def test_every_node_and_the_balancer_draw_on_one_budget(cluster):
    hosts = [*cluster.nodes, "budgetd"]
    answers = [cluster.budgetctl(host, "spend", "customer/a", "20") for host in hosts]
    assert answers[:3] == [f"accepted: {left} remaining\n" for left in (50, 30, 10)]
    assert answers[3].startswith("denied: 10 remaining")
    assert cluster.silent_ports() == []


def test_envoy_holds_one_exact_budget_through_the_death_of_the_owner(cluster, tmp_path):
    def alice():
        reply = site.chat(7)
        return reply.status, int(reply.headers["x-ratelimit-remaining-tokens"])

    with Site(tmp_path, start_budgetd=None) as site:
        site.start_envoy("on-request", cluster.port("budgetd", 50052))
        eventually(lambda: site.chat(customer="bob").status != 503)
        assert [alice() for _ in range(4)] == [(200, left) for left in (63, 56, 49, 42)]

        owner = cluster.await_owner("budgetd")
        [victim] = [name for name in cluster.nodes if cluster.address(name, 50051) == owner]
        cluster.processes[victim].kill()
        cluster.processes[victim].wait()
        # Another customer meets the gap, since a call that fails may have been charged.
        eventually(lambda: site.chat(customer="bob").status != 503)

        assert [alice() for _ in range(6)] == [(200, left) for left in (35, 28, 21, 14, 7, 0)]
        assert alice() == (429, 0)
        assert [call["x-customer"] for call in site.upstream.calls].count("alice") == 10
