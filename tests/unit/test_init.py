import jsonschema
import pytest
import yaml

from tests.conftest import ROOT
from tests.unit.builders import checked, stack_text


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_project_has_this_ones_program_and_passes_check(slicefleet, tmp_path):
    assert slicefleet("init").code == 0
    for name in ("Pulumi.yaml", "infra/__main__.py"):
        assert (tmp_path / name).read_text() == (ROOT / name).read_text()
    assert slicefleet("check", "dev", "--json").json["totals"]["slices"] == 4
    for file in (tmp_path / "stacks/Pulumi.dev.yaml", ROOT / "stacks/Pulumi.prod.yaml"):
        assert yaml.safe_load(file.read_text())["config"]["slicefleet:cluster"]["maxRemovedSlices"]


def test_the_next_steps_work_from_where_it_was_run(slicefleet):
    assert (
        "Next:\n  cd 'my fleet'\n  slicefleet check dev"
        in slicefleet("init", "--dir", "my fleet").out
    )
    assert "Next:\n  slicefleet check dev" in slicefleet("init").out


def test_in_a_project_it_adds_only_a_stack(slicefleet, tmp_path, monkeypatch):
    slicefleet("init", "--dir", "fleet")
    monkeypatch.chdir(tmp_path / "fleet/infra")
    result = slicefleet("init", "prod", "--type", "v6e-16", "--count", "8", "--json")
    assert result.json["files"] == ["../stacks/Pulumi.prod.yaml"]
    assert slicefleet("check", "prod", "--json").json["totals"]["chips"] == 128


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["dev"], "exists"),
        (["../up"], "not a stack's name"),
        (["other", "--type", "v6-16"], "--type"),
        (["other", "--project", "a: b\nc"], "--project"),
        (["Other"], "--name"),
        (["other", "--dir", "/" + "a" * 300], "too long"),
    ],
)
def test_a_refusal_writes_nothing(slicefleet, tmp_path, args, words):
    slicefleet("init")
    before = files(tmp_path)
    result = slicefleet("init", *args)
    assert (result.code, files(tmp_path)) == (1, before)
    assert words in result.err


def test_workflows_can_be_added_later(slicefleet):
    slicefleet("init")
    assert slicefleet("init", "--workflows", "--json").json["files"] == [
        ".github/workflows/slicefleet-apply.yml",
        ".github/workflows/slicefleet-plan.yml",
    ]


def test_the_schema_takes_the_shipped_stacks_and_refuses_a_misspelt_key(slicefleet):
    schema = slicefleet("schema").json
    for path in (ROOT / "stacks").glob("Pulumi.*.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    dev = (ROOT / "stacks/Pulumi.dev.yaml").read_text()
    with pytest.raises(jsonschema.ValidationError, match="minimum"):
        jsonschema.validate(yaml.safe_load(dev.replace("count: 4", "count: -1")), schema)
    misspelt = dev.replace("deletion", "deleton")
    with pytest.raises(jsonschema.ValidationError, match="deleton"):
        jsonschema.validate(yaml.safe_load(misspelt), schema)


def test_the_schema_takes_what_check_takes_and_offers_the_types(slicefleet):
    schema, env = slicefleet("schema").json, {"A": 1, "B": {"secure": "abc"}}
    text = stack_text(np={"count": "4"}, cluster={"version": 1.34}, jobs={"env": env})
    assert checked(text).ok
    jsonschema.validate(yaml.safe_load(f"{text}  other:key: 1\n"), schema)
    with pytest.raises(jsonschema.ValidationError, match="slicefleet:netwrok"):
        jsonschema.validate(yaml.safe_load(stack_text(netwrok={})), schema)
    offered = schema["$defs"]["SliceGroupSpec"]["properties"]["type"]["examples"]
    assert {"v5litepod-256", "v6e-16", "v5p-128", "tpu7x-128"} < set(offered)


def test_a_requirement_that_only_this_machine_has_is_pointed_out(slicefleet, tmp_path):
    assert "requirements.txt names a path on this machine" in slicefleet("init").err
    (tmp_path / "requirements.txt").write_text("slicefleet @ git+https://example.com/fleet@1a2b")
    assert slicefleet("init", "--workflows").err == ""
