"""The names that this version offers, read from outside: {section: {place: names}}."""

import inspect
import json
import re
from importlib import import_module

import yaml

from memthru.policy import Policies, Policy
from memthru.settings import Settings
from tests.promises.commands import memthru
from tests.support.programs import ROOT

PYTHON = (
    "memthru.cli.main",
    "memthru.memory.open_memory",
    "memthru.memory.Memory",
    "memthru.settings.Settings",
    "memthru.settings.load_settings",
    "memthru.policy.Policy",
    "memthru.policy.Policies",
    "memthru.web.app.create_app",
)


def fields(schema, root=None, path="", within=()):
    """Every field of a JSON Schema as `a.b`, and every choice as `a.b=choice`."""
    if not isinstance(schema, dict):
        return set()
    root, found = root or schema, set()
    if (ref := schema.get("$ref")) and ref not in within:
        target = root
        for step in ref.split("/")[1:]:
            target = target[step]
        found |= fields(target, root, path, (*within, ref))
    choices = [schema["const"]] if "const" in schema else schema.get("enum", ())
    found |= {f"{path}={choice}" for choice in choices if choice is not None}
    for name, inner in schema.get("properties", {}).items():
        below = f"{path}.{name}".lstrip(".")
        found |= {below} | fields(inner, root, below, within)
    alternatives = [inner for word in ("anyOf", "oneOf", "allOf") for inner in schema.get(word, ())]
    for inner in (*alternatives, schema.get("items"), schema.get("additionalProperties")):
        found |= fields(inner, root, path, within)
    return found


def api(person, upstream):
    document, found = person.call("GET", "/api/openapi.json"), {}

    def content(part):
        types = part.get("content", {})
        return set(types).union(*(fields(one.get("schema"), document) for one in types.values()))

    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            found[f"{route} takes"] = content(operation.get("requestBody", {}))
            for parameter in operation.get("parameters", ()):
                if "$ref" in parameter:
                    parameter = document["components"]["parameters"][parameter["$ref"].rpartition("/")[2]]
                name = f"{parameter['in']}:{parameter['name']}"
                found[f"{route} takes"] |= {name} | fields(parameter.get("schema"), document, name)
            for status, response in operation["responses"].items():
                found[f"{route} answers {status}"] = content(response)
    return found


def commands(person, upstream, words=()):
    page = memthru(*words, "--help", data="unused")
    options, _, below = page.partition("\nOptions:\n")[2].partition("\nCommands:\n")
    columns = re.findall(r"^  (-\S+(?:,? /? ?-\S+)*)", options, re.MULTILINE)
    found = {" ".join(("memthru", *words)): set(re.findall(r"-[\w-]+", " ".join(columns)))}
    for name in re.findall(r"^  (\w[\w-]*)", below, re.MULTILINE):
        found |= commands(person, upstream, (*words, name))
    return found


def settings(person, upstream):
    return {"memthru.toml": fields(Settings.model_json_schema())}


def policies(person, upstream):
    return {"keys": fields(Policy.model_json_schema()), "names": set(Policies("hybrid", None).names)}


def response_headers(person, upstream):
    found = {}
    for place, stream in (("whole", False), ("streamed", True)):
        headers = person.send("Good morning.", stream=stream, debug=1).headers
        found[place] = {name for name in headers if name.startswith(("x-memory-", "server-timing"))}
    person.write("The kiln is in the shed.", pinned=True)
    answer = person.send("Where is the kiln?", debug=1)
    found["x-memory-tokens"] = set(answer.tokens)
    found["x-memory-debug"] = set(json.loads(answer.headers["x-memory-debug"])[0])
    return found


def metrics(person, upstream):
    """Each series with its type and labels. Those of the process depend on the platform."""
    person.send("Good morning.")
    page = person.api.get("/metrics").text
    found = {}
    for name, kind in re.findall(r"^# TYPE (memthru_\w+) (\w+)", page, re.MULTILINE):
        if not name.startswith("memthru_process_") and not name.endswith("_created"):
            labels = " ".join(re.findall(rf"^{name}(?:_bucket)?{{(.*)}}", page, re.MULTILINE))
            found[name] = {f"type:{kind}", *re.findall(r'(\w+)="', labels)}
    return found


def chart(person, upstream):
    def keys(values, path=""):
        for name, value in values.items():
            yield path + name
            if isinstance(value, dict) and name != "annotations":
                yield from keys(value, f"{path}{name}.")

    folder = ROOT / "charts" / "memthru"
    return {
        "values.yaml": set(keys(yaml.safe_load((folder / "values.yaml").read_text("utf-8")))),
        "values.schema.json": fields(json.loads((folder / "values.schema.json").read_text("utf-8"))),
    }


def mcp(person, upstream):
    response = person.api.post(
        "/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
        headers={"Accept": "application/json, text/event-stream"},
    )
    tools = json.loads(re.search(r"{.*}", response.text)[0])["result"]["tools"]
    return {tool["name"]: fields(tool["inputSchema"]) for tool in tools}


def extractor(person, upstream):
    person.send("I work at Brightwater, and I live in Leeds.")
    person.flush()
    asked = next(request for request in upstream.tasks if request.task == "extract")
    return {"answer": fields(asked.body["response_format"]["json_schema"]["schema"])}


def python(person, upstream):
    """Functions come with their parameters."""
    found = {}
    for dotted in PYTHON:
        module, _, name = dotted.rpartition(".")
        thing = getattr(import_module(module), name)
        found[dotted] = set() if inspect.isclass(thing) else set(inspect.signature(thing).parameters)
    return found


READERS = (api, commands, settings, policies, response_headers, metrics, chart, mcp, extractor, python)
SECTIONS = {read.__name__: read for read in READERS}
