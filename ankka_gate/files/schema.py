"""What the API server does with an object's shape, by the same CRDs that it is given."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from ankka_gate.bundled import FLOW_CRD_FILE, POLICY_CRD_FILE
from ankka_gate.files.yaml_tree import parse_yaml
from ankka_gate.flow.names import is_object_name
from ankka_gate.flow.text import nearest, printable, quote
from ankka_gate.rules.finding import LISTED_FINDINGS, Finding, Severity

Schema = dict[str, Any]

_ANY: Schema = {"x-kubernetes-preserve-unknown-fields": True}
_TEXT: Schema = {"type": "string"}
_TEXTS: Schema = {"type": "object", "additionalProperties": _TEXT}
_SET_BY_THE_SERVER = (
    "creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers generation "
    "managedFields ownerReferences resourceVersion selfLink uid"
)
_METADATA: Schema = {
    "type": "object",
    "properties": dict.fromkeys(_SET_BY_THE_SERVER.split(), _ANY)
    | dict.fromkeys(("name", "generateName", "namespace"), _TEXT)
    | dict.fromkeys(("labels", "annotations"), _TEXTS),
}
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "object": ((dict,), "a map"),
    "array": ((list,), "a list"),
    "string": ((str,), "text"),
    "boolean": ((bool,), "true or false"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
}


def _resource(properties: Schema) -> Schema:
    common = {"apiVersion": _ANY, "kind": _ANY, "metadata": _METADATA, "status": _ANY}
    return {"type": "object", "properties": properties | common}


def _from_crd(path: Path) -> Schema:
    version = parse_yaml(path.read_text())[0][0]["spec"]["versions"][0]
    return _resource(version["schema"]["openAPIV3Schema"]["properties"])


@cache
def schema_of(kind: str) -> Schema:
    if kind == "Secret":
        immutable = {"type": "boolean"}
        return _resource(
            {"data": _TEXTS, "stringData": _TEXTS, "type": _TEXT, "immutable": immutable}
        )
    if kind == "Namespace":
        return _resource({"spec": _ANY})
    return _from_crd(FLOW_CRD_FILE if kind == "AnkkaFlow" else POLICY_CRD_FILE)


def fault(field: str, message: str) -> Finding:
    return Finding("schema", Severity.DENY, printable(field.lstrip("."), 600), message)


def _below(path: str, key: str, schema: Schema) -> str:
    """As the rules write it: config keys in brackets, since they have dots of their own."""
    bracketed = "properties" not in schema and path.endswith(("Config", "labels", "annotations"))
    return f"{path}[{key}]" if bracketed else f"{path}.{key}"


def without_nulls(value: Any) -> Any:
    """kubectl apply drops a map's null entries, wherever they are."""
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    return [without_nulls(each) for each in value] if isinstance(value, list) else value


def _describe(value: Any) -> str:
    kinds = (name for types, name in _TYPES.values() if isinstance(value, types))
    return next(kinds, "empty").replace("true or false", "a boolean")


def _scalar_fault(value: Any, schema: Schema) -> str | None:
    if "enum" in schema and value not in schema["enum"]:
        return f"{quote(str(value))} is not allowed here; write " + " or ".join(schema["enum"])
    if "minimum" in schema and value < schema["minimum"]:
        return f"{value} is too low; write {schema['minimum']} or more"
    if schema.get("type") == "integer" and abs(value) >= 1 << 63:
        return "the number does not fit in 64 bits; write a smaller one"
    if "maxLength" in schema and len(value) > schema["maxLength"]:
        return f"{quote(value)} is too long; use at most {schema['maxLength']} characters"
    # Our CRDs have one pattern, that of a DNS label.
    if "pattern" in schema and not re.fullmatch(schema["pattern"], value):
        return f'{quote(value)} is not a DNS label; use lower-case letters, digits and inner "-"'
    return None


def _faults(value: Any, schema: Schema, path: str, budget: list[int]) -> Iterator[Finding]:
    if "type" not in schema:
        return
    types, wanted = _TYPES[schema["type"]]
    if not isinstance(value, types) or (isinstance(value, bool) and bool not in types):
        quotable = str in types and isinstance(value, int | float)
        remedy = "put it in quotes" if quotable else f"write {wanted}"
        yield fault(path, f"this is {_describe(value)} where {wanted} belongs; {remedy}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _faults(item, schema["items"], f"{path}[{index}]", budget)
    elif not isinstance(value, dict):
        if len(schema) > 1 and (message := _scalar_fault(value, schema)):
            yield fault(path, message)
    elif "x-kubernetes-preserve-unknown-fields" not in schema:
        known, others = schema.get("properties", {}), schema.get("additionalProperties")
        for key, item in value.items():
            if inner := known.get(key, others):
                if inner.get("type") != "string" or len(inner) > 1 or type(item) is not str:
                    yield from _faults(item, inner, _below(path, key, schema), budget)
                continue
            budget[0] -= 1
            meant = nearest(key, list(known)) if budget[0] > 0 else None
            remedy = f"did you mean {quote(meant)}?" if meant else "remove it"
            yield fault(f"{path}.{key}", f"there is no field {quote(key)} here; {remedy}")
        for key in schema.get("required", ()):
            if key not in value:
                yield fault(f"{path}.{key}", f"{key} is required; add it")


def shape_faults(value: dict[str, Any], kind: str) -> list[Finding]:
    """For an object without nulls. A value of the wrong type is never quoted: it may be secret."""
    found = list(_faults(value, schema_of(kind), "", [LISTED_FINDINGS]))
    meta = value.get("metadata", {})
    if isinstance(meta, dict) and isinstance(name := meta.get("name", ""), str):
        if not name and not meta.get("generateName"):
            found.append(fault("metadata.name", "the resource has no name; add one"))
        elif name and not is_object_name(name):
            remedy = 'use lower-case letters, digits, and inner "-" and "."'
            found.append(fault("metadata.name", f"{quote(name)} is not a valid name; {remedy}"))
    return found
