"""/openapi.json, from the same types as docs/schemas/."""

from collections import defaultdict
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from schemas.config import Config
from schemas.config.stream import Stream
from schemas.inputs import STANDARD_FIELDS
from schemas.records import InputRecord, RoutedRecord, json_schema
from worker.api.refusals import STATUSES, Problem

Json = dict[str, Any]

ENVELOPE_PARAMETER = {
    "name": "envelope",
    "in": "query",
    "description": "false when the body holds bare rows",
    "schema": {"type": "boolean", "default": True},
}


def openapi(config: Config, needs_token: bool) -> Json:
    schemas: Json = {}

    def schema_of(kind: type) -> Json:
        schema = json_schema(kind, "#/components/schemas/{name}")
        schemas.update(schema.pop("$defs"))
        return schema

    standard_input, routed, problem = map(schema_of, (InputRecord, RoutedRecord, Problem))
    responses = {"200": {"description": "What a worker would publish", **_json(_one_or_many(routed))}}
    responses |= _refusals(problem)
    paths = {}
    for name, stream in config.streams.items():
        input = _own_input(stream) or standard_input
        classify = {
            "operationId": f"classify_{name}",
            "summary": f"Decide on messages of the stream {name}. Nothing is sent or stored",
            "parameters": [ENVELOPE_PARAMETER] if stream.envelope else [],
            "requestBody": {
                "required": True,
                **_json(_one_or_many(input, maxItems=config.serve.max_messages)),
            },
            "responses": responses,
            "security": [{"token": []}] if needs_token else [],
        }
        paths[f"/streams/{quote(name)}/classify"] = {"post": classify}
    paths["/healthz"] = _plain_text({"200": "Healthy", "503": "A model is broken or stuck"})
    paths["/readyz"] = _plain_text({"200": "Ready", "503": "Warming up, unhealthy or stopping"})
    paths["/metrics"] = _plain_text({"200": "Prometheus metrics"})
    return {
        "openapi": "3.1.0",
        "info": {"title": "paidan", "version": version("paidan")},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _own_input(stream: Stream) -> Json | None:
    """For a stream whose records are not the standard ones."""
    names = stream.fields.names
    if names == STANDARD_FIELDS and not stream.envelope:
        return None
    what = "An envelope whose rows have" if stream.envelope else "An object with"
    return {
        "type": "object",
        "description": f"{what} a text at {names.text} or a title at {names.title}, and any id at {names.id}",
    }


def _refusals(problem: Json) -> Json:
    causes = defaultdict(list)
    for cause, status in STATUSES.items():
        causes[str(status)].append(cause)
    return {status: {"description": ", ".join(causes[status]), **_json(problem)} for status in sorted(causes)}


def _one_or_many(schema: Json, **limits: int) -> Json:
    return {"oneOf": [{"type": "object", **schema}, {"type": "array", "items": schema, **limits}]}


def _json(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


def _plain_text(descriptions: dict[str, str]) -> Json:
    text = {"text/plain": {"schema": {"type": "string"}}}
    responses = {status: {"description": said, "content": text} for status, said in descriptions.items()}
    return {"get": {"responses": responses}}
