"""Stack files as people save them, and as nobody should."""

import json
import subprocess
import sys

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_slicefleet.stackfile.explain import keys_below
from pulumi_slicefleet.stackfile.scalars import resolve
from slicefleet.stacks import load_stack
from tests.conftest import ROOT
from tests.unit.builders import checked, codes, said, stack_text

CLEAN = """\
config:
  gcp:project: my-project
  gcp:zone: us-central1-a
  slicefleet:name: train
  slicefleet:slices:
    np:
      type: v5litepod-256
      count: 4
      without: [1]
      overrides:
        "0": {diskSizeGb: 50}
  slicefleet:cluster:
    version: "1.30"
    deletionProtection: false
"""

SAME = {
    "a BOM": b"\xef\xbb\xbf" + CLEAN.encode(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "UTF-16": CLEAN.encode("utf-16"),
    "no last newline": CLEAN.rstrip(),
    "document markers": f"---\n{CLEAN}...\n---\n",
    "quoted numbers": CLEAN.replace(": 4", ': "4"').replace("[1]", '["1"]'),
    "a quoted boolean": CLEAN.replace("false", '"false"'),
    "no for false": CLEAN.replace("false", "no"),
    "an unquoted version": CLEAN.replace('"1.30"', "1.30"),
    "an unquoted index": CLEAN.replace('"0"', "0"),
    "overrides as a list": CLEAN.replace('"0":', "-"),
    "one index for a list": CLEAN.replace("[1]", "1"),
    "another spelling of the type": CLEAN.replace("v5litepod-256", "V5E-16x16"),
    "no namespace": CLEAN.replace("slicefleet:", ""),
    "blank sections": CLEAN + "    maintenance:\n  slicefleet:dns:\n",
    "JSON": json.dumps(yaml.safe_load(CLEAN)),
    "JSON in a string": CLEAN.partition("  slicefleet:cluster")[0]
    + """  slicefleet:cluster: '{"version": "1.30", "deletionProtection": false}'\n""",
    "anchors": CLEAN.replace("config:", "config:\n  x:base: &base {count: 4, type: v4-8}").replace(
        "count: 4\n", "<<: *base\n"
    ),
    "other tools' keys and secrets": (
        "encryptionsalt: v1:abc\nsecretsprovider: passphrase\n"
        f"{CLEAN}  gcp:credentials: {{secure: v1:abc}}\n  other:list: [1, {{secure: x}}]\n"
    ),
}


@pytest.mark.parametrize("saved", SAME.values(), ids=SAME)
def test_it_reads_as_the_clean_file_does(saved):
    assert checked(saved).valid_spec() == checked(CLEAN).valid_spec()


# Each right-hand side is what `pulumi config` 3.125 printed.
@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("yes", "yes"),
        ("010", 8),
        ("08", 8),
        ("0x10", 16),
        ("1_000", 1000),
        ("1e3", 1000),
        ("1.30", 1.3),
        ("03:00", "03:00"),
        ("~", None),
        ("2024-01-02", "2024-01-02 00:00:00 +0000 UTC"),
    ],
)
def test_scalars_mean_what_they_mean_to_pulumi(written, read):
    assert resolve(written) == read


def test_an_octal_count_is_pointed_out():
    report = checked(CLEAN.replace("count: 4", "count: 010"))
    assert report.totals.slices == 8
    assert "reads 010 as 8" in said(report, "yaml-surprise")


def bomb():
    levels = "".join(f"  x:l{n}: &l{n} [{f'*l{n - 1}, ' * 9}]\n" for n in range(1, 12))
    return f"{CLEAN}  x:l0: &l0 [a]\n{levels}"


def nested(levels, inner="1"):
    return "[" * levels + inner + "]" * levels


BAD = {
    "a duplicate": (CLEAN + "    version: '1.31'\n", "duplicate-key", 15),
    "a duplicate in another spelling": (CLEAN + "  name: other\n", "duplicate-key", 15),
    "a duplicate index": (
        CLEAN.replace("50}\n", "50}\n        0: {}\n"),
        "duplicate-key",
        12,
    ),
    "a tab": (CLEAN + "\tx: 1\n", "invalid-yaml", 15),
    "a second document": (CLEAN + "---\nconfig: {}\n", "invalid-yaml", 16),
    "an alias inside itself": (CLEAN + "  x:a: &a [*a]\n", "invalid-yaml", 15),
    "a template": (CLEAN.replace("train", "{{ name }}"), "invalid-yaml", 4),
    "Latin-1": (CLEAN.encode() + b"# caf\xe9\n", "invalid-encoding", 15),
    "a list": ("- a\n", "not-a-stack-file", 1),
    "a key outside config": (CLEAN + "slicefleet:dns: {}\n", "outside-config", 15),
    "config set without --path": (CLEAN + "  slicefleet:slices.np.count: 8\n", "unknown-key", 15),
    "a secret name": (CLEAN.replace("train", "{secure: v1:abc}"), "secret-value", 4),
    "snake_case": (CLEAN.replace("deletionProtection", "deletion_protection"), "unknown-key", 14),
    "1 MB": (CLEAN + "#" * 1_000_000, "file-too-large", 1),
    "an alias bomb": (bomb(), "file-too-large", 20),
    "51 levels": (f"{CLEAN}  x:a: {nested(49)}\n", "too-deep", 15),
    "400,000 levels": (f"{CLEAN}  x:a: {nested(400_000)}\n", "too-deep", 15),
    "51 levels by alias": (
        f"{CLEAN}  x:a: &a {nested(30)}\n  x:b: {nested(19, '*a')}\n",
        "too-deep",
        16,
    ),
    "51 levels in a string": (
        f'{CLEAN}  slicefleet:kueue: \'{{"values": {{"a": {nested(49)}}}}}\'\n',
        "too-deep",
        15,
    ),
}


@pytest.mark.parametrize(("saved", "code", "line"), BAD.values(), ids=BAD)
def test_it_is_refused_at_its_line(saved, code, line):
    (error,) = [each for each in checked(saved).findings if each.level == "error"]
    assert (error.code, error.file, error.line) == (code, "stack.yaml", line)
    assert error.fix


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CLEAN.replace("name: ", "name:\N{NO-BREAK SPACE}"), "no-break space"),
        (f"```yaml\n{CLEAN}```\n", "Markdown"),
        (CLEAN.replace("    np", "\tnp"), "tabs"),
        (f"<<<<<<< HEAD\n{CLEAN}=======\n", "merge"),
    ],
)
def test_what_pasting_and_merging_leave_behind_is_named(saved, cause):
    assert cause in said(checked(saved), "invalid-yaml")


def test_50_levels_are_allowed():
    assert checked(f"{CLEAN}  x:a: {nested(48)}\n").ok


def test_an_empty_file_is_told_every_required_key():
    assert codes(checked("")) == [
        f"{key}: missing-key" for key in ("gcp:project", "gcp:zone", "name", "slices")
    ]


def test_secrets_may_stand_where_they_stay_secret():
    secret = {"secure": "v1:abc"}
    assert checked(jobs={"env": {"TOKEN": secret}}, kueue={"values": {"a": secret}}).ok


def test_thousands_of_errors_are_cut_short():
    report = checked(**{f"key{n}": 1 for n in range(3000)})
    assert len(report.findings) == 201
    assert ": too-many-errors" in codes(report)


def all_keys(key=()):
    for name in keys_below(key):
        yield (*key, name)
        yield from all_keys((*key, name))
        yield from all_keys((*key, name, "np"))


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=6), inner, max_size=3)
    ),
    max_leaves=5,
)


@settings(max_examples=300)
@given(st.sampled_from([key for key in all_keys() if ":" not in key[0]]), junk)
def test_any_value_at_any_key_gives_findings_and_never_an_exception(key, value):
    document = yaml.safe_load(stack_text())
    holder = document["config"]
    *parents, last = (f"slicefleet:{key[0]}", *key[1:])
    for name in parents:
        holder = holder.setdefault(name, {})
    holder[last] = value
    report = checked(yaml.safe_dump(document))
    assert report.spec or not report.ok
    assert all(each.fix and each.line for each in report.findings if each.level == "error")


def test_a_projects_defaults_hold_where_the_stack_is_silent(tmp_path):
    (tmp_path / "Pulumi.yaml").write_text(
        "name: slicefleet\nconfig:\n  gcp:zone: {value: us-west4-a}\n  gcp:project: other\n"
    )
    (tmp_path / "Pulumi.a.yaml").write_text(CLEAN.replace("  gcp:zone: us-central1-a\n", ""))
    site = load_stack(str(tmp_path / "Pulumi.a.yaml")).spec.site
    assert (site.project, site.zone) == ("my-project", "us-west4-a")


def test_a_refusal_is_json_alone_with_exit_1(slicefleet, tmp_path):
    (file := tmp_path / "bad.yaml").write_text(CLEAN.replace("count", "cuont"))
    for command in ("check", "render"):
        result = slicefleet(command, file, "--json")
        assert (result.code, result.json["ok"]) == (1, False)
        assert result.json["findings"][0] == {
            "level": "error",
            "code": "unknown-key",
            "key": "slices.np.cuont",
            "file": str(file),
            "line": 8,
            "message": "There is no such key.",
            "fix": "Did you mean `count`?",
        }


@pytest.mark.parametrize(
    ("argument", "words"), [("prdo", "Did you mean `prod`?"), ("no/such.yaml", "Cannot read")]
)
def test_a_missing_stack_is_named(slicefleet, monkeypatch, argument, words):
    monkeypatch.chdir(ROOT)
    result = slicefleet("check", argument)
    assert result.code == 1
    assert words in result.out


def test_a_key_cannot_drive_the_terminal(slicefleet, tmp_path):
    (file := tmp_path / "a.yaml").write_text(CLEAN + '    "\\e]0;x\\a[red]": 1\n')
    assert "\\x1b]0;x\\x07[red]" in slicefleet("check", file).out


def test_check_imports_no_pulumi_and_no_client():
    program = (
        "import sys; from slicefleet.cli import run; run(['check', 'prod']);"
        "sys.exit(str({'pulumi', 'kubernetes', 'googleapiclient'} & set(sys.modules)))"
    )
    result = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True)
    assert result.stderr.strip() == b"set()"
