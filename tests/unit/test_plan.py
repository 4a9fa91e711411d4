"""`slicefleet plan`. Ids such as tpg#10895 name the public report that a case comes from."""

import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from slicefleet.plan.markdown_text import prose
from slicefleet.plan.values import changed_values
from tests.edits import edited
from tests.unit.builders import KEY, stack_text

SLICES = [f"train-np-{n}" for n in range(4)]
OPEN = {"deletionProtection": False}
FILES = {"storage": {"fileSystems": {"home": {"kind": "filestore"}}}}


@pytest.fixture
def plan(slicefleet, tmp_path):
    def run(old, new, *flags):
        (before := tmp_path / "old.yaml").write_text(stack_text(**old))
        (after := tmp_path / "new.yaml").write_text(stack_text(**new))
        return slicefleet("plan", after, "--from", before, *flags)

    return run


def ops(result):
    return {(step["op"], step["type"].rpartition(":")[2]) for step in result.json["steps"]}


def test_the_same_stack_has_no_steps(plan):
    result = plan({}, {"np": {"type": "V5E-256", "count": "4"}}, "--json")
    assert (result.code, result.json["steps"]) == (0, [])


@pytest.mark.parametrize(("old", "new"), [(4, 64), (1, 2), (0, 80)])
def test_growing_creates_the_new_pools_and_replaces_nothing(plan, old, new):
    result = plan({"np": {"count": old}}, {"np": {"count": new}}, "--json")
    assert result.code == 0
    assert result.json["slices"] == {
        "added": [f"train-np-{n}" for n in range(old, new)],
        "removed": [],
        "recreated": [],
    }
    assert {op for op, _ in ops(result)} == {"create", "update"}


def test_sixty_alike_pools_are_one_line_with_their_cause_and_cost(plan):
    text = plan({}, {"np": {"count": 64}}).out
    assert text.count("train-np-") == 1
    for words in ("train-np-[4-63]", "slices.np.count: 4 -> 64", "+15,360", "+18,432.00", "Quota"):
        assert words in text


def test_a_lower_count_needs_no_flag(plan):
    result = plan({}, {"np": {"count": 3, "without": [1]}}, "--json")
    assert (result.code, result.json["slices"]["removed"]) == (0, ["train-np-1"])
    assert "slices.np.without" in result.json["steps"][0]["why"]


@pytest.mark.parametrize(
    ("np", "op", "key"),
    [
        pytest.param({"capacity": "spot"}, "replace", "capacity", id="tpg#10895"),
        pytest.param({"type": "v6e-256"}, "replace", "type", id="tpg#23502 machine"),
        pytest.param({"type": "v5litepod-128"}, "replace", "type", id="tpg#23502 topology"),
        ({"zone": "us-central1-b"}, "replace", "zone"),
        ({"reservation": "r"}, "replace", "reservation"),
        ({"capacity": "flex-start"}, "replace", "capacity"),
        ({"maxPodsPerNode": 16}, "replace", "maxPodsPerNode"),
        ({"maintenanceInterval": "PERIODIC"}, "replace", "maintenanceInterval"),
        ({"acceleratorNetwork": True}, "replace", "acceleratorNetwork"),
        ({"diskSizeGb": 50}, "recreate-nodes", "diskSizeGb"),
        ({"version": "1.35.0-gke.1"}, "recreate-nodes", "version"),
    ],
)
def test_the_recordings_and_the_guards_agree_on_what_recreates_slices(plan, np, op, key):
    result = plan({}, {"np": np}, "--json")
    assert (result.code, result.json["allowLoss"]) == (3, "np")
    assert result.json["slices"]["recreated"] == SLICES
    assert result.json["steps"][0]["op"] == op
    assert f"slices.np.{key}" in result.json["steps"][0]["why"]


@pytest.mark.parametrize(
    ("new", "kinds"),
    [
        pytest.param({"cluster": {"version": "1.35"}}, {"Cluster"}, id="pulumi-gcp#88"),
        pytest.param({"cluster": {"systemPool": {"count": 6}}}, {"NodePool"}, id="pulumi-gcp#412"),
        pytest.param(
            {"cluster": {"authorizedNetworks": ["203.0.113.0/24"]}},
            {"Cluster"},
            id="pulumi-kubernetes#4019",
        ),
        ({"np": {"labels": {"a": "b"}}}, {"NodePool"}),
        ({"network": {"nodeRange": "10.10.0.0/17"}}, {"Subnetwork", "Firewall"}),
    ],
)
def test_these_only_update(plan, new, kinds):
    result = plan({}, new, "--json")
    assert (result.code, ops(result)) == (0, {("update", kind) for kind in kinds})


def test_a_new_cluster_version_says_what_it_means_for_slices(plan):
    assert "recreated as it upgrades" in plan({}, {"cluster": {"version": "1.35"}}).out


def test_a_new_pod_range_can_never_apply(plan):
    result = plan({"network": {"podRange": "10.224.0.0/14"}}, {}, "--json")
    assert (result.code, result.json["steps"][0]["op"]) == (1, "impossible")
    assert "network.podRange: 10.224.0.0/14 -> 10.224.0.0/12" in result.json["steps"][0]["why"]
    assert "new cluster" in result.json["error"]["fix"]


def test_a_replaced_cluster_takes_its_slices_and_add_ons_along(plan):
    result = plan({}, {"network": {"controlPlaneRange": "172.16.0.48/28"}}, "--json")
    assert (result.code, result.json["allowLoss"]) == (3, "cluster")
    assert result.json["slices"]["recreated"] == SLICES
    assert {("replace", "Cluster"), ("replace", "Release")} <= ops(result)
    assert ("replace", "Network") not in ops(result)


def test_buckets_cannot_follow_a_fleet_to_another_region(plan):
    result = plan({"storage": {}}, {"storage": {}, "zone": "us-west4-a"}, "--json")
    assert (result.code, result.json["allowLoss"]) == (1, None)
    assert ("impossible", "Bucket") in ops(result)


def test_a_new_name_loses_everything(plan):
    result = plan({"cluster": OPEN}, {"name": "other"}, "--json")
    assert (result.code, result.json["slices"]["removed"]) == (3, SLICES)


def test_switching_an_install_off_leaves_the_controller_running(plan):
    (step,) = plan({}, {"kueue": {"install": False}}, "--json").json["steps"]
    assert (step["name"], step["why"]) == ("train-kueue", "left as it is, and no longer managed")


def test_a_secret_is_compared_and_not_shown(plan):
    def values(word):
        return {"kueue": {"values": {"token": {"secure": "v1:abc"}, "word": word}}}

    result = plan(values("before"), values("hunter2"), "--json")
    assert ops(result) == {("update", "Release")}
    assert "hunter2" not in result.out


def test_a_value_stays_hidden_in_the_edit_that_takes_its_secret_away(plan):
    old = {"kueue": {"values": {"token": {"secure": "v1:abc"}, "word": "hunter2"}}}
    result = plan(old, {}, "--json")
    assert ops(result) == {("update", "Release")}
    assert "hunter2" not in result.out


def test_an_update_gives_its_values_before_and_after(plan):
    steps = plan({}, {"np": {"count": 64}}, "--json").json["steps"]
    causes = {step["name"]: step["causes"] for step in steps}
    assert causes["train-cluster-queue"] == [
        "nominalQuota of tpu-v5-lite-podslice-16x16, google.com/tpu: 1024 -> 16384"
    ]
    assert "spec.replicas: 2 -> 16" in causes["train-coredns"]
    assert all(" -> " in cause for each in causes.values() for cause in each)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            {"encryption": {"key": KEY}},
            {"encryption": {"key": f"{KEY}2"}},
            f"encryption.key: {KEY} -> {KEY}2",
        ),
        ({"encryption": {"key": KEY}}, {}, f"encryption.key: {KEY} -> unset"),
        (
            {},
            {"cluster": {"authorizedNetworks": ["203.0.113.0/24"]}},
            'cluster.authorizedNetworks: [] -> ["203.0.113.0/24"]',
        ),
        (
            {"cluster": {"maintenance": {"dailyStart": "04:00"}}},
            {"cluster": {"maintenance": {"dailyStart": "05:00"}}},
            "cluster.maintenance.dailyStart: 04:00 -> 05:00",
        ),
    ],
    ids=["new key", "no key", "two blocks", "long block"],
)
def test_a_key_has_its_own_values_and_not_the_providers_block(plan, old, new, said):
    steps = plan(old, new, "--json").json["steps"]
    assert [step["causes"] for step in steps if step["type"].endswith(":Cluster")] == [[said]]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ([{"a": 1}, {"a": 2}], [{"a": 1}, {"a": 3}], ["x[1].a: 2 -> 3"]),
        ([{"name": "a"}], [{"name": "b"}], ["x loses a", "x gains b"]),
        ([{"name": "a"}, {"name": "b"}], [{"name": "b"}, {"name": "a"}], ["x changes"]),
        (["a"], ["a", "b"], ['x: ["a"] -> ["a", "b"]']),
        ("a: 1\nb: 2\n", "a: 1\nb: 3\n", ["x: b: 2 -> b: 3"]),
        (None, "long" * 50, ["x changes"]),
    ],
)
def test_values_are_found_inside_lists_and_files(old, new, said):
    assert changed_values("x", old, new) == said


def outside_code(markdown):
    """The kinds of markup in it, and the text that GitHub searches for mentions and links."""
    blocks = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
    text = "".join(token.content for token in tokens if token.type == "text")
    return {token.type for token in tokens}, text


@pytest.mark.parametrize("where", ["a value", "an error"])
def test_in_markdown_a_stack_files_text_stays_text(plan, where):
    text = "\n```\n<img src=x> [a](b) @all | ````"
    new = {"kueue": {"values": {text: text}}} if where == "a value" else {"dns": {text: 1}}
    markdown = plan({}, new, "--markdown").out
    kinds, words = outside_code(markdown)
    assert "<img" in markdown
    assert not kinds & {"fence", "html_inline", "html_block", "link_open"}
    assert not set(words) & set("<[@|`")


@given(st.lists(st.sampled_from([*"`*_~@#<>[]()!&\\|:.\n -a1", "www.a.b", "```", "'s"])))
def test_prose_has_no_markup_but_code(pieces):
    kinds, words = outside_code(f"Note {prose(''.join(pieces))}")
    assert kinds <= {"paragraph_open", "paragraph_close", "inline", "text", "code_inline"}
    assert not set(words) & set("`*_~@#<>[]&\\|")
    assert "www." not in words


def test_in_markdown_advice_is_prose(plan):
    kinds, words = outside_code(plan({}, {"np": {"capacity": "spot"}}, "--markdown").out)
    assert "fence" not in kinds
    assert "Undo the edit, or accept the loss with" in words
    assert "waits for the jobs on these slices to end, and stops none." in words


@pytest.mark.parametrize("flags", [(), ("--markdown",)])
def test_the_advice_has_every_name_that_up_will_need(plan, flags):
    old = {"cpuPools": {"data": {"machineType": "n2-standard-8", "count": 2}}, **FILES}
    text = plan(old, {"storage": {}}, *flags).out
    assert "`--allow-loss train-data,fs:home`" in text
    assert "This edit would take the file system train-home-zonal from the jobs" in text


@pytest.mark.parametrize(
    ("new", "headline"),
    [
        ({"cluster": {"version": "1.35"}}, "no slice is touched"),
        ({"np": {"labels": {"a": "b"}}}, "4 slices updated in place"),
        ({"cluster": {"raw": {"description": "new"}}}, "every node may be recreated"),
        ({"storage": {"fileSystems": {"home": {"kind": "lustre"}}}}, "every node may be recreated"),
    ],
)
def test_the_headline_calls_slices_untouched_only_if_they_are(plan, new, headline):
    assert plan({}, new).out.splitlines()[0].endswith(f": {headline}")


@pytest.fixture
def repository(tmp_path, monkeypatch):
    if shutil.which("git") is None:
        pytest.skip("left out: it needs git")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stacks").mkdir()
    (tmp_path / "Pulumi.yaml").write_text("name: slicefleet\nstackConfigDir: stacks\n")
    (tmp_path / "stacks/Pulumi.a.yaml").write_text(stack_text())
    for args in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "First"]):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *args], check=True, capture_output=True)
    return tmp_path / "stacks"


def test_from_a_revision(slicefleet, repository):
    (repository / "Pulumi.a.yaml").write_text(stack_text(np={"count": 5}))
    assert slicefleet("plan", "a", "--from", "HEAD", "--json").json["slices"]["added"] == [
        "train-np-4"
    ]


def test_a_stack_that_is_new_on_this_branch(slicefleet, repository):
    (repository / "Pulumi.b.yaml").write_text(stack_text())
    result = slicefleet("plan", "b", "--from", "HEAD", "--json")
    assert (result.code, result.json["slices"]["added"]) == (0, SLICES)
    assert {op for op, _ in ops(result)} == {"create"}


@pytest.mark.parametrize("source", ["mian", "--output=x", "old.yaml", ""])
def test_a_wrong_revision_is_not_taken_for_a_new_stack(slicefleet, repository, source):
    result = slicefleet("plan", "a", f"--from={source}", "--json")
    assert result.code == 1
    assert "neither a file nor a git revision" in result.json["error"]["message"]


@pytest.mark.parametrize(
    ("old", "new", "is_large"),
    [(64, 6, True), (64, 56, False), (4, 2, True), (4, 3, False), (1, 0, False)],
)
def test_a_large_removal_is_a_caution_in_every_format(plan, old, new, is_large):
    edit = {"np": {"count": old}}, {"np": {"count": new}}
    report = plan(*edit, "--json")
    assert (report.code, bool(report.json["caution"])) == (0, is_large)
    assert (f"caution: This removes {old - new} of {old}" in plan(*edit).out) == is_large
    assert ("[!CAUTION]" in plan(*edit, "--markdown").out) == is_large


def test_a_removal_past_the_limit_needs_consent(plan):
    new = {"np": {"count": 6}, "cluster": {"maxRemovedSlices": 8}}
    report = plan({"np": {"count": 64}}, new, "--json")
    assert (report.code, report.json["allowLoss"]) == (3, "np")


@pytest.mark.parametrize(
    ("edit", "flags"),
    [
        ({"np": {"count": 8}}, []),
        ({"np": {"count": 1}}, ["--drain"]),
        ({"np": {"capacity": "spot"}}, ["--drain", "--batch"]),
        ({"name": "other"}, ["--drain"]),
        (
            {"np": {"capacity": "spot"}, "cluster": OPEN | {"raw": {"description": "x"}}},
            ["--drain"],
        ),
    ],
)
def test_gentler_ways_are_suggested_where_they_apply(plan, edit, flags):
    notes = " ".join(plan({"cluster": OPEN}, {"cluster": OPEN, **edit}, "--json").json["notes"])
    assert [flag for flag in ("--drain", "--batch") if flag in notes] == flags


def test_a_skipped_minor_version_only_warns_since_the_cluster_may_be_newer(plan):
    def notes(version):
        result = plan({"cluster": {"version": "1.34"}}, {"cluster": {"version": version}}, "--json")
        assert result.code == 0
        return " ".join(result.json["notes"])

    assert "skips a minor version" in notes("1.36")
    assert "skips" not in notes("1.35.2-gke.100")


def test_a_new_jobset_says_that_its_crd_is_not_upgraded(plan):
    assert "does not upgrade JobSet's CRD" in plan({}, {"jobset": {"version": "0.13.0"}}).out


def test_default_labels_are_reported_on_what_takes_them(slicefleet, tmp_path):
    def steps(old, new):
        for name, labels in (("old", old), ("new", new)):
            text = edited(stack_text(storage={}), {"gcp:defaultLabels": labels})
            (tmp_path / f"{name}.yaml").write_text(text)
        result = slicefleet(
            "plan", tmp_path / "new.yaml", "--from", tmp_path / "old.yaml", "--json"
        )
        assert {step["why"] for step in result.json["steps"]} <= {"gcp:defaultLabels changes"}
        return ops(result)

    updated = ("gcp", "Cluster", "Bucket", "Repository")
    assert steps(None, {"team": "a"}) == {("update", kind) for kind in updated}
    assert steps({"a": "1", "b": "2"}, {"b": "2", "a": "1"}) == set()


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        ({"type": "v6e-256"}, "slices.np.type: v5litepod-256 -> v6e-256"),
        ({"type": "v6e-64"}, "slices.np.type: v5litepod-256 -> v6e-64"),
        ({"type": "v5litepod-64"}, "slices.np.type: v5litepod-256 -> v5litepod-64"),
        ({"count": 3}, "slices.np.count: 4 -> 3"),
    ],
)
def test_a_lost_slice_is_explained_in_the_stack_files_own_values(plan, edit, why):
    steps = plan({"np": {"type": "v5litepod-256"}}, {"np": edit}, "--json").json["steps"]
    assert {step["why"] for step in steps if step["name"] in SLICES} == {why}
