"""CustomResourceDefinitions, generated from the models."""

import json
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema
from typing_extensions import is_typeddict

from tidewheel.api.base import Check, Json
from tidewheel.api.kinds import INSTANCE, Kind
from tidewheel.api.labels import GROUP, MAX_NAME, VERSION
from tidewheel.api.patterns import WORDING

_VALIDATIONS = "x-kubernetes-validations"
_SCHEMALESS = "x-kubernetes-preserve-unknown-fields"
_SELECTABLE = (".spec.job", ".status.phase")
# The API server refuses a CRD whose CEL rules could cost too much, so longer lists keep their plain pattern.
_MAX_WORDED_VALUES = 10_000


def crd(kind: Kind) -> Json:
    version: Json = {
        "name": VERSION,
        "served": True,
        "storage": True,
        **({"subresources": {"status": {}}} if kind.status else {}),
        "additionalPrinterColumns": [
            {"name": column.name, "type": column.type, "jsonPath": column.path}
            | ({"priority": 1} if column.wide else {})
            for column in kind.columns
        ],
        "schema": {"openAPIV3Schema": _root_schema(kind)},
    }
    selectable = [column.path for column in kind.columns if column.path in _SELECTABLE]
    if kind is INSTANCE:
        selectable += [".status.internalError", ".spec.rerun", ".spec.run"]
    if selectable:
        version["selectableFields"] = [{"jsonPath": path} for path in selectable]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": kind.name,
                "listKind": f"{kind.name}List",
                "plural": kind.plural,
                "singular": kind.name.lower(),
                "shortNames": list(kind.short_names),
                "categories": ["tidewheel"],
            },
            "versions": [version],
        },
    }


def _root_schema(kind: Kind) -> Json:
    return {
        "description": kind.description,
        "type": "object",
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object", "properties": {"name": {"type": "string", "maxLength": MAX_NAME}}},
            "spec": {"description": "What is asked for."} | schema_of(kind.spec),
            **({"status": _status_schema(kind)} if kind.status else {}),
        },
    } | _validations(kind.checks)


def _status_schema(kind: Kind) -> Json:
    status = schema_of(kind.status)
    status["properties"]["conditions"] |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    return {"description": "What the operator has observed.", "default": kind.status_default} | status


def schema_of(model: Any) -> Json:
    """The structural schema of a model or typed dict: no references, unions or titles."""
    schema = TypeAdapter(model).json_schema(schema_generator=_Generator)
    return _structural(schema, schema.pop("$defs", {}), values=1)


def _validations(checks: tuple[Check, ...]) -> Json:
    rules = [
        {"rule": check.cel, "message": check.message} | ({"optionalOldSelf": True} if check.on_create_too else {})
        for check in checks
    ]
    return {_VALIDATIONS: rules} if rules else {}


class _Generator(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> Json:
        return super().model_schema(schema) | _validations(getattr(schema["cls"], "checks", ()))

    def typed_dict_schema(self, schema: core_schema.TypedDictSchema) -> Json:
        """pydantic does not find the docstrings of the fields that a typed dict inherits."""
        result = super().typed_dict_schema(schema)
        for base in filter(is_typeddict, getattr(schema.get("cls"), "__orig_bases__", ())):
            for name, field in schema_of(base)["properties"].items():
                result["properties"][name].setdefault("description", field.get("description", ""))
        return result

    def nullable_schema(self, schema: core_schema.NullableSchema) -> Json:
        """The API server drops a null, so an optional field is just one that is not required."""
        return self.generate_inner(schema["schema"])


def _structural(source: Json, definitions: Json, values: int) -> Json:
    """`values` is how many values of one object this schema may apply to."""
    schema = definitions[source["$ref"].rpartition("/")[2]] | source if "$ref" in source else dict(source)
    for keyword in ("$ref", "title"):
        schema.pop(keyword, None)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    description = _take_description(schema)

    each = schema.pop("additionalProperties", False)
    if each or "items" in schema:
        values *= schema.get("maxItems", schema.get("maxProperties", _MAX_WORDED_VALUES + 1))
    if "properties" in schema:
        fields = schema["properties"].items()
        schema["properties"] = {name: _structural(field, definitions, values) for name, field in fields}
    elif "items" in schema:
        schema["items"] = _structural(schema["items"], definitions, values)
    elif isinstance(each, dict):
        schema["additionalProperties"] = _structural(each, definitions, values)
    elif each or "type" not in schema:
        schema[_SCHEMALESS] = True
    elif schema.get("pattern") in WORDING and values <= _MAX_WORDED_VALUES:
        pattern = schema.pop("pattern")
        schema[_VALIDATIONS] = [{"rule": f"self.matches(r'{pattern}')", "message": WORDING[pattern]}]
    return ({"description": description} if description else {}) | schema


def _take_description(schema: Json) -> str:
    """A default goes into the description: one that the API server stored would show as drift in Argo CD."""
    description = " ".join(schema.pop("description", "").split())
    default = schema.get("default") if schema.pop("stored_default", False) else schema.pop("default", None)
    if default in (None, "", [], {}) or "default" in description.lower():
        return description
    return f"{description} Default: {default if isinstance(default, str) else json.dumps(default)}.".lstrip()
