"""The API against its own description, with generated requests: no 500, no hang, and answers of the stated shape."""

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from memthru.web.api import ENDPOINTS
from tests.support.server import serve
from tests.web.calls import somebody

CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
CONTRACT = """
    GET /api/notes, POST /api/notes, GET /api/notes/{id}, PATCH /api/notes/{id}, DELETE /api/notes/{id},
    POST /api/search, GET /api/traces/{id}, POST /api/forget, POST /api/import, GET /api/export, GET /api/reviews,
    POST /api/reviews/{id}/approve, POST /api/reviews/{id}/reject, POST /api/consolidate, POST /api/flush,
    GET /api/status
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("data"), embedder="none", admin_key="admin-key") as server:
        yield server


@pytest.fixture(scope="module")
def schema(server):
    schema = schemathesis.openapi.from_dict(server.person(key="admin-key").call("GET", "/api/openapi.json"))
    schema.config.update(base_url=server.url)
    return schema


def test_the_description_is_valid_and_has_every_promised_route(schema):
    schema.validate()
    described = {
        f"{method.upper()} {path}" for path, item in schema.raw_schema["paths"].items() for method in item
    }
    assert {route.strip() for route in CONTRACT.split(",")} <= described


@pytest.mark.parametrize("endpoint", ENDPOINTS, ids=lambda endpoint: f"{endpoint.method} {endpoint.path}")
def test_generated_requests(server, schema, endpoint):
    person = server.person(key="admin-key", tenant=somebody())
    person.write(key="city", value="Lisbon", time="2025-01-01")
    ids = [
        person.write(key="city", value="Porto")["id"],
        person.write("A name.", kind="fragment", keywords=["Teo"])["id"],
    ]
    ids += [
        person.send("Which city is Teo in?").headers["x-memory-trace"],
        person.notes(kind="message")[0]["id"],
    ]
    operation = schema[endpoint.path][endpoint.method]
    # The names are fixed, or most requests would end at a bad header or in an empty space.
    fixed = {"headers": {name: value for name, value in person.api.headers.items() if "x-memory" in name}}
    modes = [GenerationMode.POSITIVE] + [GenerationMode.NEGATIVE] * bool(endpoint.body or endpoint.query)
    cases = st.one_of(operation.as_strategy(generation_mode=mode, **fixed) for mode in modes)

    @settings(max_examples=40 if endpoint.body or endpoint.query else 6, phases=[Phase.generate])
    @given(cases, st.sampled_from([*ids, None]))
    def check(case, real_id):
        case.headers = dict(fixed["headers"])
        if real_id and "{id}" in endpoint.path:
            case.path_parameters = {"id": real_id}
        case.call_and_validate(checks=CHECKS, timeout=30)

    check()
