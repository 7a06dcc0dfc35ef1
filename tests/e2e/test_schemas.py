"""The schemas, judged by a validator that we did not write, as an editor would use them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

jsonschema = pytest.importorskip("jsonschema", reason="needs the package python3-jsonschema")
yaml = pytest.importorskip("yaml", reason="needs the package python3-yaml")

ROOT = Path(__file__).resolve().parents[2]
SCHEMAS = {path.name: json.loads(path.read_text()) for path in (ROOT / "schemas").glob("*.json")}
SAMPLES = sorted([*ROOT.glob("examples/**/*.yaml"), *ROOT.glob("schemas/catalog/*.yaml")])

# What engine/config/schema.cpp acts on, or may safely ignore.
KEYWORDS = """
    $ref $schema additionalProperties allOf anyOf const default definitions dependencies
    description enum errorMessage format items maxLength maxProperties maximum minItems minLength
    minProperties minimum not oneOf pattern patternProperties properties propertyNames required
    title type uniqueItems writeOnly
"""


def read_yaml(text: str) -> list[Any]:
    """Editors read YAML 1.2, in which On and Off are text; PyYAML reads 1.1."""

    def boolean(_loader: Any, node: Any) -> Any:
        return {"true": True, "false": False}.get(node.value.lower(), node.value)

    loader = type("Loader", (yaml.SafeLoader,), {})
    yaml.add_constructor("tag:yaml.org,2002:bool", boolean, Loader=loader)
    return [document for document in yaml.load_all(text, loader) if document is not None]


def errors_in(document: Any) -> list[str]:
    root = SCHEMAS["rackform.json"]
    store = {f"file:///{name}": schema for name, schema in SCHEMAS.items()}
    resolver = jsonschema.RefResolver("file:///rackform.json", root, store=store)
    validator = jsonschema.Draft7Validator(root, resolver=resolver)
    return [error.message for error in validator.iter_errors(document)]


def subschemas(schema: Any) -> Iterator[dict[str, Any]]:
    if not isinstance(schema, dict):
        return
    yield schema
    children = [schema.get(key) for key in ("items", "additionalProperties", "propertyNames")]
    for key in ("properties", "patternProperties", "definitions"):
        children += schema.get(key, {}).values()
    for key in ("allOf", "anyOf", "oneOf"):
        children += schema.get(key, [])
    for child in children:
        yield from subschemas(child)


@pytest.mark.parametrize("name", sorted(SCHEMAS))
def test_schema_is_draft_07(name: str) -> None:
    assert SCHEMAS[name]["$schema"] == "http://json-schema.org/draft-07/schema#"
    jsonschema.Draft7Validator.check_schema(SCHEMAS[name])


@pytest.mark.parametrize("name", sorted(set(SCHEMAS) - {"rackform.json"}))
def test_schema_is_described_and_uses_only_what_the_loader_checks(name: str) -> None:
    for schema in subschemas(SCHEMAS[name]):
        assert set(schema) <= set(KEYWORDS.split())
        for key, field in schema.get("properties", {}).items():
            assert "description" in field or "$ref" in field, key


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: str(path.relative_to(ROOT)))
def test_examples_and_catalog_are_accepted(path: Path) -> None:
    documents = read_yaml(path.read_text())
    assert documents
    assert [error for document in documents for error in errors_in(document)] == []


def test_documents_in_the_reference_are_accepted() -> None:
    blocks = re.findall(r"```yaml\n(apiVersion.*?)```", (ROOT / "docs/site.md").read_text(), re.S)
    documents = [document for block in blocks for document in read_yaml(block)]
    kinds = SCHEMAS["rackform.json"]["properties"]["kind"]["enum"]
    assert {document["kind"] for document in documents} == set(kinds)
    assert [error for document in documents for error in errors_in(document)] == []


@pytest.mark.parametrize(
    ("kind", "spec", "right", "wrong"),
    [
        ("Site", "{bmc: {password: %s}}", "{env: P}", "hunter2"),
        ("Site", "{bmc: {password: %s}}", "{sops: s, key: k}", "{sops: s}"),
        ("Site", "{bmc: {password: %s}}", "{exec: [a]}", "{env: P, file: f}"),
        ("Site", "{bmc: {timeout: %s}}", "1m30s", "30"),
        ("Site", "{bmc: {tls: %s}}", "{caFile: ca.pem}", "{}"),
        ("Rack", "{model: m, compute: {%s: On}}", "power", "pwoer"),
        ("Rack", "{model: m, overrides: {r1: {power: %s}}}", "null", "Standby"),
        ("Rack", "{model: m, compute: {host: %s}}", "[a, b]", "{a: b}"),
        ("Site", "{ssh: {key: %s}}", "{file: id}", "hunter2"),
        ("Site", "{ssh: {workDirectory: %s}}", "/raid/jobs", "~/jobs"),
        ("BurnIn", "{peerTolerance: %s}", "5%", "'0.05'"),
        ("BurnIn", "{tools: {dcgmi: %s}}", "/opt/dcgmi", "bin/dcgmi"),
        ("BurnIn", "{overrides: {fio: {%s}}}", "minimum: 2.5", "check: xid"),
        ("BurnInSuite", "{stages: [{name: a, check: dcgm, level: %s}]}", "4", "5"),
        ("NcclProfile", "{environment: {%s: 1}}", "NCCL_IB_TC", "NCCL-IB-TC"),
        ("Server", "{%s: a}", "bmc", "lifecycle"),
        ("Policy", "{rollout: {waves: [%s]}}", "1, all", "0"),
        ("Builder", "{recipe: [{role: a, activation: %s}]}", "none", "later"),
        ("RackModel", "{compute: {count: %s, gpusPerTray: 4, builder: b}}", "18", "many"),
        (
            "FirmwareBaseline",
            "{bundles: [{role: a, %s, versions: {A: 1.10}, sha256: " + "ab" * 32 + "}]}",
            "file: f",
            "file: f, url: u",
        ),
    ],
)
def test_one_mistake_is_refused(kind: str, spec: str, right: str, wrong: str) -> None:
    text = f"apiVersion: rackform/v1\nkind: {kind}\nmetadata: {{name: a}}\nspec: {spec}"
    assert errors_in(read_yaml(text % right)[0]) == []
    assert errors_in(read_yaml(text % wrong)[0]) != []
