"""What the chart renders and refuses, with no cluster."""

import json
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

import memthru
from memthru.settings import Settings, load_settings
from tests.support.kube import CHART
from tests.support.needs import need
from tests.support.programs import ROOT, find_program

POSTGRES = {"database": {"existingSecret": "db"}}


@pytest.fixture
def helm(tmp_path):
    need(find_program("helm"), "Helm; run .ci/tools")

    def run(*arguments, values):
        command = [find_program("helm"), *arguments, CHART, "--values", "-"]
        return subprocess.run(
            command, input=json.dumps(values), env={"HOME": str(tmp_path)}, capture_output=True, text=True
        )

    return run


@pytest.fixture
def render(helm):
    def by_kind(values, release="memthru"):
        done = helm("template", release, values=values)
        assert done.returncode == 0, done.stderr
        return {found["kind"]: found for found in yaml.safe_load_all(done.stdout) if found}

    return by_kind


def test_it_passes_strict_lint_and_names_this_version(helm):
    assert helm("lint", "--strict", values={}).returncode == 0
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == memthru.__version__


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replicaCount": 2}, "SQLite serves one replica"),
        ({"autoscaling": {"enabled": True}}, "SQLite serves one replica"),
        ({"jobs": {"enabled": True}}, "jobs.enabled needs a database"),
        ({"config": {"workers": 2}}, "the value workers"),
        ({"replicas": 2}, "replicas"),
        ({"limits": {"maxUserMb": -1}}, "maxUserMb"),
        ({"replicaCount": "two"}, "replicaCount"),
        ({"upstream": {"url": "localhost:11434"}}, "upstream"),
        ({"upstream": {"key": "a", "existingSecret": "b"}}, "not both"),
        ({"database": {"url": "mysql://db"}}, "database"),
        ({"policies": {"../up": "version = 1"}}, "../up"),
        ({"config": {"upstream_key": "sk-1"}}, "upstream.existingSecret"),
        ({"config": {"routes": [{"models": ["*"], "upstream": "echo", "key": "sk-1"}]}}, "key_env"),
        ({"ingress": {"enabled": True}}, "ingress.hosts"),
        ({"httpRoute": {"enabled": True}}, "httpRoute.parentRefs"),
        (POSTGRES | {"autoscaling": {"enabled": True, "minReplicas": 11}}, "minReplicas"),
        (POSTGRES | {"autoscaling": {"enabled": True}, "resources": None}, "resources.requests.cpu"),
    ],
)
def test_a_mistake_is_refused_and_named(helm, values, named):
    done = helm("template", values=values)
    assert done.returncode != 0
    assert named in done.stderr


def test_config_becomes_a_file_that_memthru_accepts(render):
    config = {
        "window": 2_000_000,
        "trace_days": 0.5,
        "embedder_download": False,
        "embedder_pooling": "cls",
        "embedder_query_prefix": "query: ",
        "embedder_passage_prefix": "passage: ",
        "cors_origins": ["https://chat.example.com"],
        "routes": [{"models": ["llama*"], "upstream": "echo", "window": 8192}],
        "aliases": {"llama3.2:quiet": {"model": "llama3.2", "mode": "read"}},
    }
    text = render({"config": config})["ConfigMap"]["data"]["memthru.toml"]
    settings = Settings.model_validate(tomllib.loads(text) | {"upstream": "echo"})
    assert (settings.window, settings.trace_days, settings.routes[0].window) == (2_000_000, 0.5, 8192)
    assert settings.aliases["llama3.2:quiet"].mode == "read"
    assert all(getattr(settings, name) == config[name] for name in config if name.startswith("embedder_"))


def test_jobs_run_apart_where_no_chat_reaches_them_and_are_still_scraped_and_fenced(helm):
    on = {"enabled": True}
    jobs = on | {"replicaCount": 3, "resources": {"requests": {"cpu": "2"}}}
    values = POSTGRES | {
        "workers": 2,
        "jobs": jobs,
        "autoscaling": on,
        "serviceMonitor": on,
        "networkPolicy": on,
    }
    done = helm("template", "memthru", values=values)
    found = {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(done.stdout) if one}

    def described(name):
        spec = found["Deployment", name]["spec"]
        [container] = spec["template"]["spec"]["containers"]
        env = {entry["name"]: entry.get("value") for entry in container["env"]}
        assert spec["selector"]["matchLabels"] == found["Service", name]["spec"]["selector"]
        component = spec["template"]["metadata"]["labels"]["app.kubernetes.io/component"]
        cpu = container["resources"]["requests"]["cpu"]
        return component, env["MEMTHRU_ROLE"], env["MEMTHRU_WORKERS"], spec.get("replicas"), cpu

    assert described("memthru") == ("proxy", "requests", "2", None, "500m")
    assert described("memthru-jobs") == ("jobs", "jobs", "1", 3, "2")
    for kind, field in (("ServiceMonitor", "selector"), ("NetworkPolicy", "podSelector")):
        assert found[kind, "memthru"]["spec"][field]["matchExpressions"][0]["values"] == ["proxy", "jobs"]


def test_a_change_of_settings_replaces_the_pods_and_nothing_else_does(render):
    def pod(values):
        return render(values)["StatefulSet"]["spec"]["template"]

    plain = pod({})
    assert pod({}) == plain
    assert pod({"policies": {"brief": "version = 1"}}) != plain
    assert pod({"config": {"window": 8192}}) != plain
    assert pod({"upstream": {"key": "one"}}) != pod({"upstream": {"key": "two"}})


def test_the_service_selects_the_proxy_and_not_the_test_pod(render):
    found = render({"podLabels": {"app.kubernetes.io/name": "other", "team": "chat"}})
    selector = found["Service"]["spec"]["selector"].items()
    assert selector <= found["StatefulSet"]["spec"]["template"]["metadata"]["labels"].items()
    assert not selector <= found["Pod"]["metadata"]["labels"].items()


def test_the_longest_release_name_leaves_room_for_the_pods_labels(render):
    assert len(render({}, release="r" * 53)["StatefulSet"]["metadata"]["name"]) <= 52


def test_streams_have_longer_to_finish_than_memthru_gives_them(render):
    pod = render({"drainSeconds": 600})["StatefulSet"]["spec"]["template"]["spec"]
    assert {"name": "MEMTHRU_DRAIN_SECONDS", "value": "600"} in pod["containers"][0]["env"]
    assert pod["terminationGracePeriodSeconds"] > 605


def test_an_extra_variable_replaces_the_charts_own(render):
    host = {"name": "MEMTHRU_HOST", "value": "::"}
    [container] = render({"extraEnv": [host]})["StatefulSet"]["spec"]["template"]["spec"]["containers"]
    assert [entry for entry in container["env"] if entry["name"] == "MEMTHRU_HOST"] == [host]


def test_the_caps_and_the_embedder_reach_memthru(render, monkeypatch):
    def variables(values):
        [container] = render(values)["StatefulSet"]["spec"]["template"]["spec"]["containers"]
        return {entry["name"]: entry["value"] for entry in container["env"] if "value" in entry}

    values = {"limits": {"extractTokensPerDay": 5_000_000, "maxUserMb": 0}, "embedder": "multilingual"}
    given = variables(values | {"upstream": {"anthropicUrl": "http://127.0.0.1:9/v1"}})
    assert given.pop("MEMTHRU_ANTHROPIC_UPSTREAM") == "http://127.0.0.1:9/v1"
    for name in given.keys() - variables({}).keys():
        monkeypatch.setenv(name, given[name])
    settings = load_settings(upstream="echo")
    assert (settings.extract_tokens_per_day, settings.max_user_mb) == (5_000_000, 0)
    assert settings.embedder == "multilingual"


def test_a_tag_packages_a_chart_that_names_the_published_image(tmp_path):
    need(find_program("helm"), "Helm; run .ci/tools")
    steps = yaml.safe_load((ROOT / ".github/workflows/publish.yml").read_text())["jobs"]["publish"]["steps"]
    [script] = [step["run"] for step in steps if step.get("id") == "names"]
    shutil.copytree(CHART, tmp_path / "charts/memthru")
    env = {"PATH": f"{Path(find_program('helm')).parent}:{os.defpath}", "HOME": str(tmp_path)}
    env |= {"REGISTRY": "registry.example.com", "GITHUB_REPOSITORY_OWNER": "Acme", "GITHUB_OUTPUT": "output"}

    def run(command, tag=f"v{memthru.__version__}"):
        variables = env | {"GITHUB_REF_NAME": tag}
        return subprocess.run(
            ["bash", "-ec", command], cwd=tmp_path, env=variables, capture_output=True, text=True
        )

    assert "appVersion" in run(script, "v99.0.0").stderr
    assert run(script).returncode == 0
    image = f"registry.example.com/acme/memthru:{memthru.__version__}"
    assert f'image: "{image}"' in run("helm template memthru-*.tgz").stdout
