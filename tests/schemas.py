"""The published JSON Schemas, made strict: a field that they do not describe is an error here."""

import json
from pathlib import Path

import jsonschema

DOCS = Path(__file__).resolve().parent.parent / "docs"


def published(name):
    return json.loads((DOCS / f"{name}.schema.json").read_text())


def strict(node):
    if isinstance(node, list):
        return [strict(each) for each in node]
    if not isinstance(node, dict):
        return node
    closed = {"additionalProperties": False} if "properties" in node else {}
    return closed | {key: strict(value) for key, value in node.items()}


def validate(document, name="report"):
    """Returns the document back, or raises jsonschema.ValidationError."""
    schema = strict(published(name))
    resolver = jsonschema.RefResolver.from_schema(schema, store={"report.schema.json": strict(published("report"))})
    jsonschema.Draft202012Validator(schema, resolver=resolver).validate(document)
    return document
