"""docker/kubernetes, applied to a real API server, whose pods then run as processes."""

import base64
import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from containers import Containers, image_env
from gateways import DOCKER, eventually, reserve_port, spawn

from harness import PATIENCE_SECONDS, run

MANIFESTS = DOCKER / "kubernetes"
# A pod that breaks the namespace's security standard is only a warning to its Deployment.
APPLY = ("kubectl", "apply", "--validate=strict", "--warnings-as-errors")


def attempt(*command, env):
    return subprocess.run(
        command, env=env, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )


def start_api_server(stack, folder):
    """Returns the environment in which kubectl calls it, and no other cluster."""
    store, peer, port = (reserve_port(stack) for _ in range(3))
    url = f"http://127.0.0.1:{store}"
    etcd = [
        "etcd",
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls={url}",
        f"--advertise-client-urls={url}",
        f"--listen-peer-urls=http://127.0.0.1:{peer}",
    ]
    spawn(stack, etcd, {}, store)

    key = folder / "accounts.key"
    run("openssl", "ecparam", "-genkey", "-noout", "-name", "prime256v1", "-out", key)
    (folder / "tokens.csv").write_text("a-test-token,test,test,system:masters\n")
    server = [
        "kube-apiserver",
        f"--etcd-servers={url}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={port}",
        f"--cert-dir={folder}",
        f"--token-auth-file={folder / 'tokens.csv'}",
        "--service-account-issuer=test",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
    ]
    spawn(stack, server, {}, port)

    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
    config = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": "a-test-token"}}],
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    env = {"PATH": os.environ["PATH"], "HOME": folder, "KUBECONFIG": folder / "kubeconfig"}
    eventually(lambda: attempt("kubectl", "get", "--raw=/readyz", env=env).returncode == 0)
    return env


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """kubectl's environment, after the steps of docs/kubernetes.md."""
    with ExitStack() as stack:
        env = start_api_server(stack, tmp_path_factory.mktemp("api"))
        run(*APPLY, "--filename", MANIFESTS / "namespace.yaml", env=env)
        run(MANIFESTS / "create-secrets.sh", env=env)
        run(*APPLY, "--kustomize", MANIFESTS, env=env)
        yield env


def stored(api):
    """What the API server holds, by kind and name."""
    kinds = "deployments,statefulsets,services,configmaps,secrets,pdb,networkpolicies"
    found = json.loads(run("kubectl", "get", kinds, "-n", "tokenbudget", "-o", "json", env=api))
    return {(item["kind"], item["metadata"]["name"]): item for item in found["items"]}


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("readinessProbe:", "readynessProbe:", "unknown field"),
        ("allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true", "PodSecurity"),
    ],
)
def test_a_mistake_in_a_manifest_is_refused(api, tmp_path, right, wrong, complaint):
    file = shutil.copytree(MANIFESTS, tmp_path / "copy") / "budgetd.yaml"
    file.write_text(file.read_text().replace(right, wrong))
    refusal = attempt(*APPLY, "--dry-run=server", "--kustomize", file.parent, env=api)
    assert refusal.returncode != 0
    assert complaint in refusal.stderr


def test_a_second_run_of_the_script_replaces_no_secret(api):
    before = stored(api)
    assert "already exists" in attempt(MANIFESTS / "create-secrets.sh", env=api).stderr
    assert stored(api) == before


def test_services_budgets_and_policies_select_their_pods_and_ports(api):
    objects = stored(api)
    for kind, name in ("Deployment", "budgetd"), ("StatefulSet", "etcd"):
        pod = objects[kind, name]["spec"]["template"]
        labels = pod["metadata"]["labels"]
        service, budget, policy = (
            objects[other, name]["spec"]
            for other in ("Service", "PodDisruptionBudget", "NetworkPolicy")
        )
        assert service["selector"] == labels
        assert budget["selector"] == policy["podSelector"] == {"matchLabels": labels}
        ports = named_ports(pod["spec"]["containers"][0])
        assert {port["targetPort"]: port["port"] for port in service["ports"]} == ports
        admitted = {port["port"] for rule in policy["ingress"] for port in rule["ports"]}
        assert admitted == set(ports.values())


def named_ports(container):
    return {port["name"]: port["containerPort"] for port in container["ports"]}


class Pods(Containers):
    """Does the kubelet's part."""

    def __init__(self, folder, objects):
        super().__init__(folder)
        self.objects = objects

    def run(self, kind, name, entrypoint, defaults):
        """Starts the replicas, waits until they pass their probes and returns their hosts."""
        spec = self.objects[kind, name]["spec"]
        [container] = spec["template"]["spec"]["containers"]
        ports = named_ports(container)
        suffix = f".{spec['serviceName']}" if "serviceName" in spec else ""
        pods = {f"{name}-{i}{suffix}": f"{name}-{i}" for i in range(spec["replicas"])}
        self.hosts.update(pods)
        for host, pod in pods.items():
            fields = {"metadata.name": pod, "status.podIP": "127.0.0.1"}
            env = defaults | {
                each["name"]: each.get("value")
                or fields[each["valueFrom"]["fieldRef"]["fieldPath"]]
                for each in container["env"]
            }
            command = [
                re.sub(r"\$\((\w+)\)", lambda found, env=env: env[found[1]], word)
                for word in container.get("command", entrypoint) + container.get("args", [])
            ]
            volumes = self._volumes(spec, pod)
            mounts = {
                each["mountPath"]: volumes[each["name"]] for each in container["volumeMounts"]
            }
            # The image's own volume.
            mounts["/var/lib/tokenbudget"] = self.folder / pod
            self.start(host, command, env, mounts, min(ports.values()))
        for host in pods:
            for probe in (container[key]["httpGet"] for key in container if key.endswith("Probe")):
                self.await_page(host, ports[probe["port"]], probe["path"])
        return list(pods)

    def _volumes(self, spec, pod):
        volumes = {claim["metadata"]["name"]: {} for claim in spec.get("volumeClaimTemplates", [])}
        for volume in spec["template"]["spec"]["volumes"]:
            if "secret" in volume:
                data = self.objects["Secret", volume["secret"]["secretName"]]["data"]
                files = {file: base64.b64decode(text).decode() for file, text in data.items()}
            else:
                files = self.objects["ConfigMap", volume["configMap"]["name"]]["data"]
            volumes[volume["name"]] = files
        for name, files in volumes.items():
            (self.folder / pod / name).mkdir(parents=True)
            for file, text in files.items():
                (self.folder / pod / name / file).write_text(text)
        return {name: self.folder / pod / name for name in volumes}


def test_the_pods_form_a_cluster_with_one_budget(api, tmp_path):
    with Pods(tmp_path, stored(api)) as pods:
        # Here they are called by address, so their names are checked apart.
        for member in pods.run("StatefulSet", "etcd", ["etcd"], {}):
            tls = tmp_path / "etcd-0/tls"
            check = ("-CAfile", tls / "ca.crt", "-verify_hostname", member, tls / "tls.crt")
            run("openssl", "verify", *check)
            pods.execute(member, "etcdctl", "endpoint", "health")
        nodes = pods.run("Deployment", "budgetd", ["budgetd"], image_env())
        pods.await_owner(nodes[0])
        answers = [pods.budgetctl(node, "spend", "a", "300") for node in nodes]
        assert answers == [f"accepted: {left} remaining\n" for left in (700, 400, 100)]
        assert pods.silent_ports() == []
