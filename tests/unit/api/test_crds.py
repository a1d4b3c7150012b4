from pathlib import Path

import pytest

from tidewheel.api.crds import crd
from tidewheel.api.documents import dump_yaml
from tidewheel.api.kinds import HISTORY, INSTANCE, JOB, KINDS

CRDS = Path(__file__).parents[3] / "crds"

each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)


def schemas(kind):
    def walk(path, schema):
        yield path, schema
        for name, field in schema.get("properties", {}).items():
            yield from walk(f"{path}.{name}", field)
        for each in filter(None, (schema.get("items"), schema.get("additionalProperties"))):
            yield from walk(f"{path}[]", each)

    return dict(walk("", crd(kind)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]))


def test_the_generated_files_are_current():
    files = {file.name: file.read_text(encoding="utf-8") for file in CRDS.glob("*.yaml")}
    expected = {f"{kind.plural}.tidewheel.dev.yaml": dump_yaml([crd(kind)]) for kind in KINDS}
    assert files == expected, "run: tidewheel crds --into crds"


@each_kind
def test_every_field_is_described(kind):
    fields = {path: schema for path, schema in schemas(kind).items() if path.startswith((".spec", ".status"))}
    assert [path for path, schema in fields.items() if not path.endswith("[]") and "description" not in schema] == []


@each_kind
def test_every_column_names_a_field(kind):
    paths = {column.path.partition("[")[0] for column in kind.columns} - {".metadata.creationTimestamp"}
    assert paths <= set(schemas(kind))


@each_kind
def test_only_status_and_marked_fields_store_a_default(kind):
    stored = {path for path, schema in schemas(kind).items() if "default" in schema}
    assert stored == {INSTANCE: {".status", ".spec.run"}, HISTORY: set()}.get(kind, {".status"})


def test_other_defaults_are_described_once():
    fields = schemas(JOB)
    assert fields[".spec.timeZone"]["description"].endswith(" Default: UTC.")
    assert fields[".spec.suspend"]["description"].endswith(" Default: false.")
    assert fields[".spec.retry.limit"]["description"].endswith(" Default: 1.")
    assert fields[".spec.schedule.daily.every"]["description"].count("Default") == 1
