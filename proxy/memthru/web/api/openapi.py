"""The OpenAPI description, made from the endpoints themselves."""

import inspect
import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from pydantic import TypeAdapter

from memthru import __version__
from memthru.web.api.endpoint import Endpoint, Output

_SCHEMAS = "#/components/schemas/{model}"
_FILE = {"schema": {"type": "string", "format": "binary"}}
_NAMES = {
    "X-Memory-User": "The user, percent-encoded. A tenant's key needs it; a user's key may only repeat its own.",
    "X-Memory-Persona": "A character or agent with a memory of its own, percent-encoded.",
    "X-Memory-Shared": "In place of a user: the tenant's shared memory of this name. Not for a user's key.",
    "X-Memory-Tenant": "The tenant, for the admin key.",
}


class Problem(Output):
    message: str
    type: str
    param: str | None
    code: str


class Error(Output):
    error: Problem


def describe(endpoints: Sequence[Endpoint]) -> dict[str, Any]:
    shapes: list[type] = [Error]
    paths: dict[str, dict[str, Any]] = {}
    for endpoint in endpoints:
        shapes += [shape for shape in (endpoint.body, *endpoint.answers.values()) if isinstance(shape, type)]
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint)
    adapters: Any = [(shape, "validation", TypeAdapter(shape)) for shape in dict.fromkeys(shapes)]
    _, schemas = TypeAdapter.json_schemas(adapters, ref_template=_SCHEMAS)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "memthru",
            "version": __version__,
            "description": "Read and change a space's memory.",
        },
        "paths": paths,
        "security": [{"bearer": []}, {"header": []}, {}],
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "header": {"type": "apiKey", "in": "header", "name": "X-Memory-Key"},
            },
        },
    }


def _operation(endpoint: Endpoint) -> dict[str, Any]:
    summary, _, description = (inspect.getdoc(endpoint.handler) or "").partition("\n\n")
    answers = {
        str(status): _answer(shape, HTTPStatus(status).phrase) for status, shape in endpoint.answers.items()
    }
    operation = {
        "operationId": endpoint.handler.__name__,
        "summary": summary,
        "description": description,
        "parameters": _parameters(endpoint),
        "responses": answers | {"default": _answer(Error, "An error, in OpenAI's envelope")},
    }
    if endpoint.body:
        operation["requestBody"] = {"required": True, "content": _json(endpoint.body)}
    elif endpoint.upload:
        operation["requestBody"] = {"required": True, "content": {"application/octet-stream": _FILE}}
    return operation


def _parameters(endpoint: Endpoint) -> list[dict[str, Any]]:
    text = {"type": "string", "minLength": 1}
    parameters: list[dict[str, Any]] = [
        {"name": name, "in": "header", "description": meaning, "schema": text}
        for name, meaning in _NAMES.items()
        if name == "X-Memory-Tenant" or not endpoint.admin
    ]
    for name in re.findall(r"\{(\w+)}", endpoint.path):
        parameters.append({"name": name, "in": "path", "required": True, "schema": text})
    if endpoint.query:
        query = endpoint.query.model_json_schema()
        parameters += [
            {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": schema}
            for name, schema in query["properties"].items()
        ]
    return parameters


def _answer(shape: type | Sequence[str], description: str) -> dict[str, Any]:
    content = _json(shape) if isinstance(shape, type) else {media_type: {} for media_type in shape}
    return {"description": description, "content": content}


def _json(shape: type) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": _SCHEMAS.format(model=shape.__name__)}}}
