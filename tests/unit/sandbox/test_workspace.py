"""What a sandbox run is given, and what it is kept from."""

import os
import tempfile
from pathlib import Path

import pytest
import yaml

from pulumi_slicefleet.errors import SlicefleetError, UsageError
from pulumi_slicefleet.stackfile.config import read_config
from slicefleet.backends.sandbox.conditions import Conditions
from slicefleet.backends.sandbox.jobs.folders import Folders
from slicefleet.backends.sandbox.jobs.pods import finish
from slicefleet.backends.sandbox.stack_copy import stack_copy
from slicefleet.backends.sandbox.workspace import Workspace
from slicefleet.caller import Caller
from slicefleet.commands.sandbox.passthrough import PulumiCommand
from slicefleet.stacks import load_stack
from tests.conftest import ROOT

DEV = (ROOT / "stacks/Pulumi.dev.yaml").read_text()


@pytest.fixture
def file(tmp_path, monkeypatch):
    """A stack file in no project."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SLICEFLEET_SANDBOX", str(tmp_path / "sandbox"))
    monkeypatch.setattr("slicefleet.engine.process.find_pulumi", lambda _: (Path("pulumi"), "/bin"))
    (tmp_path / "Pulumi.dev.yaml").write_text(DEV)
    return tmp_path / "Pulumi.dev.yaml"


def engine_for(file, **options):
    return Workspace("dev").engine(load_stack(str(file)), Conditions(), Caller(), **options)


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + DEV.replace("\n", "\r\n").encode(),
        DEV.encode("utf-16"),
        f"encryptionsalt: v1:x\nenvironment: [a]\n{DEV}  a:b: [{{secure: v1:y}}]\n".encode(),
        f"x: &n {{n: 010, on: no, é: '1'}}\n{DEV}  a:b: {{<<: *n, t: 2026-01-01}}\n---".encode(),
    ],
)
def test_the_copy_reads_as_the_file_does_and_needs_nothing_of_the_users(file, saved):
    file.write_bytes(saved)

    copy = stack_copy(file.read_bytes())

    assert read_config(copy.encode(), "").values == read_config(saved, "").values
    assert list(yaml.safe_load(copy)) == ["encryptionsalt", "config"]
    assert "v1:x" not in copy
    assert "secure" not in copy


def test_no_credential_backend_or_kubeconfig_reaches_a_run(file, monkeypatch):
    for name in [
        "GOOGLE_APPLICATION_CREDENTIALS",
        "GOOGLE_CREDENTIALS",
        "GOOGLE_OAUTH_ACCESS_TOKEN",
        "KUBECONFIG",
        "CLOUDSDK_CONFIG",
        "PULUMI_ACCESS_TOKEN",
        "PULUMI_BACKEND_URL",
        "PULUMI_CONFIG_PASSPHRASE_FILE",
        "PULUMI_HOME",
        "SLICEFLEET_READER",
    ]:
        monkeypatch.setenv(name, "the-real-one")
    monkeypatch.setenv("SLICEFLEET_ALLOW_LOSS", "np")

    env = engine_for(file).env

    assert "the-real-one" not in env.values()
    assert env["SLICEFLEET_ALLOW_LOSS"] == "np"
    assert str(Workspace("dev").folder) not in env["PATH"] + os.environ["PATH"]


def test_config_set_lasts_until_the_file_changes_or_up_runs(file):
    copy = engine_for(file).folder / "Pulumi.dev.yaml"

    def count_after(**options):
        engine_for(file, **options)
        return yaml.safe_load(copy.read_text())["config"]["slicefleet:slices"]["np"]["count"]

    def set_64():
        copy.write_text(copy.read_text().replace("count: 4", "count: 64"))

    set_64()
    assert (count_after(keep_edits=True), count_after()) == (64, 4)
    set_64()
    file.write_text(DEV.replace("count: 4", "count: 8"))
    assert count_after(keep_edits=True) == 8


def test_a_file_outside_the_project_is_found_again_by_its_stacks_name(file):
    engine_for(file)

    assert Workspace("dev").outside_file == file
    assert Workspace.last_used().name == "dev"


@pytest.mark.parametrize("name", ["..", "", "a/b", "my stack", "-s"])
def test_any_name_stays_inside_the_sandbox(file, name):
    assert Workspace(name).folder.resolve().parent == file.parent / "sandbox"


@pytest.mark.parametrize(
    "line",
    [
        "up -s dev",
        "up -sdev",
        "--color never up --stack=dev",
        "up --stack acme/slicefleet/dev",
        "stack init dev",
        "stack select organization/slicefleet/dev",
    ],
)
def test_the_stack_is_found_however_it_is_written(line):
    assert PulumiCommand.parse(["pulumi", *line.split()]).stack == "dev"


def test_paths_keep_their_meaning_and_the_users_files_are_not_passed_on(file):
    line = "pulumi -C there up --config-file=a.yaml --plan p.json -- -s x"

    command = PulumiCommand.parse(line.split())

    assert command.args == ["up", "--plan", str(file.parent / "there/p.json"), "--", "-s", "x"]
    assert (command.config_file, command.stack) == (Path("a.yaml"), None)


@pytest.mark.parametrize("line", ["gcloud info", "pulumi login gs://real", "pulumi env open x"])
def test_what_would_leave_the_sandbox_is_refused(line):
    with pytest.raises(UsageError):
        PulumiCommand.parse(line.split())


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("up FILE --fault stockout:dev-np-1", 2, "Add --sandbox"),
        ("up FILE --sandbox --fault stokout:dev-np-1", 2, "`stockout`"),
        ("up FILE --sandbox --fault stockout", 2, "names no pool"),
        ("up FILE --sandbox --fault stockout:dev-np-44", 2, "no slice 'dev-np-44'"),
        ("up FILE --sandbox --latency nan", 2, "--latency"),
        ("up FILE --sandbox --batch 0", 2, "--batch"),
        ("up FILE --sandbox --retry-for soon", 2, "--retry-for"),
        ("up FILE --yes", 1, "in no Pulumi project"),
        ("down nowhere --sandbox", 1, "no stack `nowhere`"),
    ],
)
def test_a_refusal_has_the_json_of_a_run(file, slicefleet, line, code, said):
    run = slicefleet(*line.replace("FILE", file.name).split(), "--json")

    assert (run.code, said in run.err) == (code, True)
    assert (run.json["ok"], run.json["changes"], run.json["failed"]) == (False, {}, [])
    assert not (file.parent / "sandbox").exists()


def test_reset_removes_one_sandbox_and_nothing_else(file, slicefleet):
    engine_for(file)
    other = file.parent / "sandbox" / "notes"
    other.mkdir()

    codes = [slicefleet("sandbox", "reset", name).code for name in (file.name, "notes")]

    assert codes == [0, 0]
    assert list((file.parent / "sandbox").iterdir()) == [other]
    assert "Make one with" in slicefleet("sandbox", "occupy", "dev").err


@pytest.fixture
def ordinary_users(monkeypatch):
    """The sandbox of someone who is not root, whom a folder's mode can stop."""
    me, nobody = os.geteuid(), 65534
    with tempfile.TemporaryDirectory() as root:  # only its owner can enter `tmp_path`
        monkeypatch.setenv("SLICEFLEET_SANDBOX", root)
        os.chown(root, me or nobody, -1)
        os.seteuid(me or nobody)
        try:
            (workspace := Workspace("dev")).folder.mkdir()
            yield workspace
        finally:
            os.seteuid(me)


def leave_closed_folders(folder):
    """As Go's cache of modules does."""
    (inner := folder / "read-only" / "closed").mkdir(parents=True)
    (inner / "file").touch()
    inner.chmod(0)
    inner.parent.chmod(0o555)


def test_reset_removes_read_only_folders_and_follows_no_link(ordinary_users):
    workspace, outside = ordinary_users, ordinary_users.folder.with_name("outside")
    leave_closed_folders(workspace.folder / "buckets")
    outside.mkdir(0o500)
    (workspace.folder / "link").symlink_to(outside)

    workspace.remove()

    assert (workspace.folder.exists(), outside.stat().st_mode & 0o777) == (False, 0o500)


def test_a_reset_that_cannot_finish_says_what_is_left(ordinary_users):
    ordinary_users.folder.parent.chmod(0o500)
    with pytest.raises(SlicefleetError, match=r"Cannot delete the sandbox .*: Permission denied"):
        ordinary_users.remove()


def test_a_workers_folder_goes_with_it_even_if_read_only(ordinary_users):
    folders = Folders(ordinary_users.folder)
    leave_closed_folders(folders.pod("uid"))
    finish(folders, {"metadata": {"uid": "uid"}, "spec": {"containers": [{"name": "a"}]}}, 0)
    assert list(folders.pods.iterdir()) == []
