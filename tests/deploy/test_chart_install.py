"""The chart against a real API server, and memthru run as the pods that it makes."""

import base64
import json
import shlex
import subprocess
import sys

import httpx
import pytest
import yaml
from openai import OpenAI

from tests.support.kube import CHART
from tests.support.pod import LocalPod
from tests.support.programs import eventually
from tests.support.upstream import ScriptedUpstream


@pytest.fixture
def provider():
    with ScriptedUpstream() as upstream:
        yield upstream


def current_pods(namespace, kind, count):
    """Pods of the workload's present template. Pod Security has admitted any that exists."""
    wanted = namespace.get(kind, "memthru")["spec"]["template"]

    def current():
        pods = [
            pod
            for pod in namespace.all("pods")
            if pod["metadata"].get("annotations", {}).items() >= wanted["metadata"]["annotations"].items()
        ]
        return len(pods) >= count and pods

    return eventually(current, f"{count} pods")


def replace_pods(namespace):
    """With no node, no pod becomes ready, so a rollout needs this push."""
    namespace.kubectl("delete", "pods", "--all")


def entry(namespace, secret, name):
    return base64.b64decode(namespace.get("secrets", secret)["data"][name]).decode()


def printed_commands(notes):
    return [line.strip() for line in notes.splitlines() if line.startswith("    ")]


def ask(pod, key, words, **more):
    with OpenAI(base_url=f"{pod.url}/v1", api_key=key, max_retries=0) as client:
        messages = [{"role": "user", "content": words}]
        return client.chat.completions.with_raw_response.create(
            model="gpt-4o-mini", messages=messages, **more
        )


def run_helm_test(namespace, pod, tmp_path):
    [hook] = filter(None, yaml.safe_load_all(namespace.helm("get", "hooks", "memthru")))
    namespace.kubectl("apply", "--dry-run=server", "--validate=strict", "-f", "-", stdin=json.dumps(hook))
    python, *script, address = hook["spec"]["containers"][0]["command"]
    assert (python, address) == ("python", "http://memthru:8400")
    env = LocalPod(namespace, hook, tmp_path).env
    subprocess.run([sys.executable, *script, pod.url], env=env, check=True)
    wrong = subprocess.run([sys.executable, *script, pod.url], env=env | {"KEYS": "a:b"}, capture_output=True)
    assert b"answered 401, not 200" in wrong.stderr


def test_the_namespace_refuses_a_pod_that_is_not_restricted(cluster):
    namespace = cluster.namespace("guarded")
    eventually(lambda: namespace.all("serviceaccounts"), "the default account")
    with pytest.raises(AssertionError, match="violates PodSecurity"):
        namespace.kubectl("run", "plain", "--image=memthru")


def test_with_no_values_following_the_notes_gives_a_memory_that_survives_upgrades(
    cluster, provider, tmp_path
):
    namespace = cluster.namespace("single")
    make_secret, upgrade, forward, read_key, curl, add_key = printed_commands(
        namespace.helm("install", "memthru", CHART)
    )
    assert len(current_pods(namespace, "statefulsets", 1)) == 1
    assert namespace.get("statefulsets", "memthru")["spec"]["replicas"] == 1
    claim = namespace.get("persistentvolumeclaims", "memthru")["metadata"]["uid"]
    generated = namespace.get("secrets", "memthru")["data"]

    script = f"{make_secret} && {upgrade} --set upstream.url={provider.url}"
    cluster.run("bash", "-c", script, PROVIDER_KEY="sk-provider")
    replace_pods(namespace)
    pod = LocalPod(namespace, *current_pods(namespace, "statefulsets", 1), tmp_path)
    assert "port-forward service/memthru 8400:8400" in forward
    key = cluster.run("bash", "-c", f'{read_key}; printf %s "$KEY"')
    with pod.serving():
        reply = cluster.run("bash", "-c", curl.replace("http://127.0.0.1:8400", pod.url), KEY=key)
        assert json.loads(reply)["choices"][0]["message"]["content"] == "Noted."
        assert provider.chats[-1].headers["authorization"] == "Bearer sk-provider"
        run_helm_test(namespace, pod, tmp_path)

        target, _, inside = add_key.partition(" -- ")
        namespace.kubectl("get", target.split()[-1])
        made = subprocess.run([*shlex.split(inside), "--json"], env=pod.env, capture_output=True, check=True)
        apps_key = json.loads(made.stdout)["key"]
        ask(pod, apps_key, "My boat is called Petrel.", user="ada")
        ask(pod, apps_key, "What is my boat called?", user="ada")
        assert "Petrel" in provider.chats[-1].prompt
        ask(pod, apps_key, "What is my boat called?", user="bo")
        assert "Petrel" not in provider.chats[-1].prompt

    namespace.helm("upgrade", "memthru", CHART, "--reuse-values", values={"config": {"window": 8192}})
    assert "window" in namespace.get("configmaps", "memthru")["data"]["memthru.toml"]
    namespace.helm("rollback", "memthru")
    assert "window" not in namespace.get("configmaps", "memthru")["data"]["memthru.toml"]
    assert namespace.get("secrets", "memthru")["data"] == generated
    namespace.helm("uninstall", "memthru", "--cascade=foreground")
    # Helm's own --wait can take an object that is still terminating for a failure.
    made = (
        "statefulsets,pods,services,configmaps,serviceaccounts",
        "--output=jsonpath={..deletionTimestamp}",
    )
    eventually(lambda: not namespace.kubectl("get", *made).strip(), "the release to go", 120)
    namespace.helm("install", "memthru", CHART, values={"upstream": {"url": provider.url}})
    assert namespace.get("secrets", "memthru")["data"] == generated
    assert namespace.get("persistentvolumeclaims", "memthru")["metadata"]["uid"] == claim

    pod = LocalPod(namespace, *current_pods(namespace, "statefulsets", 1), tmp_path)
    with pod.serving():
        answer = ask(pod, key, "Where do I keep my bees?")
    assert "I keep bees on my roof." in provider.chats[-1].prompt
    assert answer.headers["x-memory-injected"] != "none"


def test_with_a_database_it_is_replicas_that_share_one_memory(cluster, provider, postgres, tmp_path):
    namespace = cluster.namespace("replicas")
    values = {
        "database": {"existingSecret": "db"},
        "upstream": {"url": provider.url, "key": "sk-given"},
        "replicaCount": 2,
        "policies": {"house": "version = 1\n"},
        "policy": "house",
    }
    namespace.kubectl("create", "secret", "generic", "db", f"--from-literal=url={postgres.new_database()}")
    namespace.helm("install", "memthru", CHART, values=values)
    assert not namespace.all("persistentvolumeclaims")
    assert namespace.get("poddisruptionbudgets", "memthru")["spec"]["maxUnavailable"] == 1
    first, second = (
        LocalPod(namespace, pod, tmp_path / pod["metadata"]["name"])
        for pod in current_pods(namespace, "deployments", 2)
    )
    key = entry(namespace, "memthru", "api-key")
    with first.serving(), second.serving():
        ask(first, key, "I keep bees on my roof.")
        ask(second, key, "Where do I keep my bees?", extra_headers={"X-Memory-Policy": "house"})
        assert "on my roof" in provider.chats[-1].prompt
        assert provider.chats[-1].headers["authorization"] == "Bearer sk-given"
        run_helm_test(namespace, second, tmp_path)
        scraper = {"Authorization": f"Bearer {entry(namespace, 'memthru', 'metrics-key')}"}
        assert "memthru_database_up 1" in httpx.get(f"{first.url}/metrics", headers=scraper).text

    generated = namespace.get("secrets", "memthru")["data"]
    namespace.helm("upgrade", "memthru", CHART, values=values | {"autoscaling": {"enabled": True}})
    assert (
        namespace.get("horizontalpodautoscalers", "memthru")["spec"]["scaleTargetRef"]["kind"] == "Deployment"
    )
    namespace.helm("rollback", "memthru")
    assert not namespace.all("horizontalpodautoscalers")
    assert namespace.get("deployments", "memthru")["spec"]["replicas"] == 2
    assert namespace.get("secrets", "memthru")["data"] == generated


def test_a_release_changes_from_sqlite_to_a_database_with_the_same_secret_and_its_volume_kept(cluster):
    namespace = cluster.namespace("moving")
    namespace.helm("install", "memthru", CHART, values={"upstream": {"url": "echo"}})
    secret = entry(namespace, "memthru", "secret")
    database = {"database": {"url": "postgresql://127.0.0.1/memthru"}, "replicaCount": 2}
    namespace.helm("upgrade", "memthru", CHART, "--reuse-values", values=database)
    assert len(current_pods(namespace, "deployments", 2)) == 2
    assert not namespace.all("statefulsets")
    assert namespace.all("persistentvolumeclaims")
    assert entry(namespace, "memthru", "secret") == secret


def test_every_option_at_once_is_valid_and_uses_the_given_secrets(cluster):
    namespace = cluster.namespace("everything")
    cluster.define("gateway.networking.k8s.io", "HTTPRoute")
    cluster.define("monitoring.coreos.com", "ServiceMonitor")
    entries = ["keys=acme:first:key,acme/ada:second", "secret=fingerprints", "metrics-key=scraper"]
    namespace.kubectl("create", "secret", "generic", "own", *(f"--from-literal={pair}" for pair in entries))
    gateways = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "gateways"}}}
    values = {
        "auth": {"existingSecret": "own"},
        "upstream": {"url": "echo", "existingSecret": "provider"},
        "database": {"existingSecret": "db", "existingSecretKey": "uri"},
        "image": {"repository": "example/memthru", "digest": "sha256:" + "0" * 64},
        "imagePullSecrets": [{"name": "pull"}],
        "autoscaling": {"enabled": True},
        "podDisruptionBudget": {"maxUnavailable": "25%"},
        "ingress": {
            "enabled": True,
            "className": "nginx",
            "hosts": ["a.example.com"],
            "tls": [{"secretName": "a"}],
        },
        "httpRoute": {"enabled": True, "parentRefs": [{"name": "public"}], "hostnames": ["b.example.com"]},
        "networkPolicy": {"enabled": True, "from": [gateways], "egress": [{"ports": [{"port": 443}]}]},
        "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
        "dashboard": {"enabled": True},
        "serviceAccount": {"name": "chat", "annotations": {"example.com/role": "chat"}},
        "service": {"port": 80, "annotations": {"example.com/internal": "true"}},
        "podAnnotations": {"example.com/team": "chat"},
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": [{"key": "chat", "operator": "Exists"}],
        "extraEnv": [{"name": "OTEL_SERVICE_NAME", "value": "memory"}],
        "extraEnvFrom": [{"secretRef": {"name": "more"}}],
        "extraVolumes": [{"name": "prompts", "configMap": {"name": "prompts"}}],
        "extraVolumeMounts": [{"name": "prompts", "mountPath": "/prompts"}],
    }
    notes = namespace.helm("install", "memthru", CHART, values=values)
    manifest = namespace.helm("get", "manifest", "memthru")
    namespace.kubectl("apply", "--dry-run=server", "--validate=strict", "-f", "-", stdin=manifest)
    assert current_pods(namespace, "deployments", 1)
    assert "kind: Secret" not in manifest
    read_key = next(command for command in printed_commands(notes) if command.startswith("KEY="))
    assert cluster.run("bash", "-c", f'{read_key}; printf %s "$KEY"') == "first:key"

    monitor = namespace.get("servicemonitors", "memthru")["spec"]
    assert monitor["endpoints"][0]["authorization"]["credentials"] == {"name": "own", "key": "metrics-key"}
    assert (
        monitor["selector"]["matchLabels"].items()
        <= namespace.get("services", "memthru")["metadata"]["labels"].items()
    )
    [rule] = namespace.get("httproutes", "memthru")["spec"]["rules"]
    assert (rule["timeouts"], rule["backendRefs"]) == ({"request": "1h"}, [{"name": "memthru", "port": 80}])
    annotations = namespace.get("ingresses", "memthru")["metadata"]["annotations"]
    assert annotations["nginx.ingress.kubernetes.io/proxy-buffering"] == "off"
    policy = namespace.get("networkpolicies", "memthru")["spec"]
    assert gateways in policy["ingress"][0]["from"]
    assert [port["port"] for rule in policy["egress"] for port in rule["ports"]] == [53, 53, 443]
    assert json.loads(namespace.get("configmaps", "memthru-dashboard")["data"]["memthru.json"])["panels"]
