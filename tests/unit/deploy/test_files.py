"""The files that a run depends on, when they change under it."""

import json

import pytest

from pulumi_slicefleet._sdk import state_file_in
from pulumi_slicefleet.errors import SlicefleetError
from slicefleet.engine.kept_stack import KeptStack
from slicefleet.engine.state_file import restore_if_cut_short
from slicefleet.stacks import load_stack
from tests.unit.builders import stack_text


@pytest.fixture
def state_file(tmp_path):
    for folder in ("stacks/p", "backups/p/dev"):
        (tmp_path / ".pulumi" / folder).mkdir(parents=True)
    return state_file_in(tmp_path, "p", "dev")


def whole(mark):
    return json.dumps({"checkpoint": {"latest": {"resources": [mark]}}})


def test_the_newest_whole_copy_takes_the_place_of_a_state_that_is_cut_short(state_file, tmp_path):
    for number, text in enumerate([whole("old"), whole("new"), whole("newest")[:9]]):
        (tmp_path / f".pulumi/backups/p/dev/dev.{number}.json").write_text(text)
    state_file.write_text(whole("now"))
    assert restore_if_cut_short(state_file) is None

    state_file.write_text(whole("now")[:9])
    assert restore_if_cut_short(state_file).name == "dev.1.json"
    assert json.loads(state_file.read_text())["checkpoint"]["latest"]["resources"] == ["new"]


def test_with_no_whole_copy_the_file_is_named_and_left(state_file):
    state_file.write_text("{")
    with pytest.raises(SlicefleetError, match=r"dev\.json is cut short"):
        restore_if_cut_short(state_file)
    assert state_file.read_text() == "{"


def test_no_run_starts_once_the_projects_defaults_have_changed(tmp_path):
    project = tmp_path / "Pulumi.yaml"
    project.write_text("name: p\nruntime: python\n")
    (tmp_path / "Pulumi.dev.yaml").write_text(stack_text())
    kept = KeptStack(load_stack(tmp_path / "Pulumi.dev.yaml"), b"")
    project.write_text("name: p\nruntime: python\nconfig: {slicefleet:name: other}\n")

    with pytest.raises(SlicefleetError, match="edited meanwhile"), kept.written_out():
        pass
