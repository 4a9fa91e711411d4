import pytest

from pulumi_slicefleet.findings import spell_key
from pulumi_slicefleet.sizing.egress import bucket_warning, image_warning, usd_per_gib
from tests.unit.project.stacks import EVERYTHING, PROJECT, findings


def buckets(**specs):
    return {"storage": {"buckets": specs}}


@pytest.mark.parametrize(
    ("keys", "level", "code", "key"),
    [
        ({"project": {"create": True}}, "error", "invalid-value", "project.create"),
        ({"project": {"folder": "12"}}, "error", "invalid-value", "project.folder"),
        ({"project": {"budget": {"monthlyAmount": 5}}}, "error", "invalid-value", "project.budget"),
        (
            {"project": {"billingAccount": "123"}},
            "error",
            "invalid-value",
            "project.billingAccount",
        ),
        ({"project": {"operators": ["allUsers"]}}, "error", "invalid-value", "project.operators.0"),
        (
            {"project": {"securityGroup": "a@b.com"}},
            "error",
            "invalid-value",
            "project.securityGroup",
        ),
        ({"project": {"researcher": "a@b.com"}}, "error", "unknown-key", "project.researcher"),
        (
            {"project": {"researchers": "a@b.com"}},
            "warning",
            "no-security-group",
            "project.securityGroup",
        ),
        ({"project": PROJECT, "gcp:project": "tpu"}, "error", "invalid-name", "gcp:project"),
        ({"project": PROJECT, "gcp:project": "ssl-lab"}, "error", "invalid-name", "gcp:project"),
        ({"project": PROJECT}, "note", "new-project-quota", "project.create"),
        (
            {"project": PROJECT | {"budget": {"monthlyAmount": 100}}},
            "note",
            "budget-passed",
            "project.budget.monthlyAmount",
        ),
        (
            buckets(data={"existing": "b-1/folder"}),
            "error",
            "invalid-value",
            "storage.buckets.data.existing",
        ),
        (
            buckets(data={"location": "us"}),
            "error",
            "invalid-value",
            "storage.buckets.data.location",
        ),
        (
            buckets(data={"existing": "aaa", "name": "bbb"}),
            "error",
            "invalid-value",
            "storage.buckets.data.name",
        ),
        (
            buckets(a={"existing": "aaa"}, b={"existing": "gs://aaa/"}),
            "error",
            "duplicate-bucket",
            "storage.buckets.b",
        ),
        (buckets(**{"x" * 50: {}}), "error", "name-too-long", f"storage.buckets.{'x' * 50}"),
        (buckets(google={}), "error", "invalid-name", "storage.buckets.google"),
        (buckets(data={"name": "c4.v2"}), "warning", "dotted-bucket", "storage.buckets.data.name"),
        (
            {"monitoring": {"channels": "projects/other-project/notificationChannels/1"}},
            "warning",
            "foreign-channel",
            "monitoring.channels.0",
        ),
        (buckets(data={"readOnly": True}), "note", "no-code-bucket", "storage.codeBucket"),
        ({"storage": {"codeBucket": "date"}}, "error", "no-code-bucket", "storage.codeBucket"),
        (
            buckets(data={"existing": "aaa"}),
            "note",
            "bucket-location",
            "storage.buckets.data.location",
        ),
        (
            buckets(data={"existing": "aaa", "location": "US"}),
            "warning",
            "bucket-egress",
            "storage.buckets.data.location",
        ),
        ({"jobs": {"image": "eu.gcr.io/p/i:1"}}, "warning", "image-egress", "jobs.image"),
        ({"monitoring": {}}, "warning", "no-channel", "monitoring.emails"),
        ({"monitoring": {"channels": "slack"}}, "error", "invalid-value", "monitoring.channels.0"),
        (
            {"monitoring": {"emails": [f"a{n}@b.com" for n in range(17)]}},
            "error",
            "invalid-value",
            "monitoring.emails",
        ),
    ],
)
def test_a_fault_is_named_at_its_key_with_a_fix(keys, level, code, key):
    finding = findings(keys)[code]
    assert (finding.level, spell_key(finding.key)) == (level, key)
    assert finding.fix


@pytest.mark.parametrize(
    "keys",
    [
        EVERYTHING,
        buckets(data=None, checkpoints=None),
        buckets(data={"existing": "data.example.com", "location": "us-west4"}),
        {"monitoring": {"channels": "projects/my-project/notificationChannels/1"}},
        {"monitoring": {"channels": "projects/123456789012/notificationChannels/1"}},
        {"project": PROJECT | {"folder": "folders/12", "operators": "group:Ops@Example.com"}},
        {"storage": {}, "gcp:project": "example.com:my-project"},
    ],
)
def test_what_people_write_is_accepted(keys):
    assert [each for each in findings(keys).values() if each.level != "note"] == []


@pytest.mark.parametrize(("price", "whose"), [({}, "list"), ({"usdPerChipHour": 5}, "your")])
def test_a_budget_is_held_against_the_prices_that_it_names(price, whose):
    slices = {"np": {"type": "v5e-16", "count": 2} | price}
    found = findings({"project": PROJECT | {"budget": {"monthlyAmount": 100}}, "slices": slices})
    assert found["budget-passed"].message.startswith(f"At {whose} prices")


@pytest.mark.parametrize("account", ["ci@my-project.iam.gserviceaccount.com", "Ada@gmail.com"])
@pytest.mark.parametrize("key", ["project.operators", "project.researchers", "teams.a.members"])
def test_a_single_account_is_not_taken_for_a_group(key, account):
    keys = ["ml@example.com", account]
    for part in reversed(key.split(".")):
        keys = {part: keys}

    finding = findings(keys)["not-a-group"]

    assert (finding.level, spell_key(finding.key)) == ("warning", key)
    assert account.lower() in finding.message


@pytest.mark.parametrize(
    ("image", "cost"),
    [
        ("us-east5-docker.pkg.dev/p/r/i", "$409.60"),
        ("europe-west4-docker.pkg.dev/p/r/i", "$1,024.00"),
        ("asia.gcr.io/p/i", "$1,638.40"),
        ("us-central2-docker.pkg.dev/p/r/i", None),
        ("us-docker.pkg.dev/p/r/i", None),
        ("gcr.io/p/i", None),
        ("python:3.12", None),
    ],
)
def test_an_images_egress_is_counted_on_every_node(image, cost):
    warning = image_warning(image, "us-central2", 4096)
    assert cost in warning if cost else warning is None


def test_a_multi_region_bucket_is_not_free_to_read():
    assert "$20 a TiB" in bucket_warning("c4", "US", "us-central2", 4096)
    assert "$81.92" in bucket_warning("c4", "US", "us-central2", 4096)
    assert bucket_warning("c4", "US-CENTRAL2", "us-central2", 4096) is None


@pytest.mark.parametrize(
    ("location", "region", "usd"),
    [
        ("nam4", "us-central1", 0),
        ("nam4", "us-central2", 0.02),
        ("eur4", "europe-west4", 0),
        ("eur4", "us-east5", 0.05),
        ("us-east5-a", "us-east5", 0),
    ],
)
def test_a_dual_region_or_a_zone_is_free_to_read_from_its_own_regions(location, region, usd):
    assert usd_per_gib(location, region) == usd
