import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.spec.slices import SliceGroupSpec, index_range
from tests.unit.builders import checked, codes, said, spec_of, stack_text


def settings(**np):
    return {pool.index: pool.settings for pool in spec_of(np=np).pools()}


def test_a_spec_is_frozen():
    with pytest.raises(ValidationError, match="frozen"):
        SliceGroupSpec(type="v5e-16", count=1).count = 2


@given(st.integers(0, 100), st.sets(st.integers(0, 120)))
def test_count_is_how_many_exist_and_growing_keeps_them(count, without):
    def indexes(n):
        return SliceGroupSpec(type="v5e-16", count=n, without=sorted(without)).indexes

    assert len(indexes(count)) == count
    assert without.isdisjoint(indexes(count))
    assert indexes(count + 1)[:count] == indexes(count)


def test_without_and_a_lower_count_remove_just_that_slice():
    assert set(settings(count=64)) - set(settings(count=63, without=[53])) == {53}


def test_an_override_changes_only_its_range():
    pools = settings(count=5, reservation="a", overrides={"3-4": {"reservation": "b"}})
    assert [each.reservation for each in pools.values()] == ["a", "a", "a", "b", "b"]
    assert {each.capacity for each in pools.values()} == {"reserved"}


def test_an_override_moves_a_slice_onto_or_off_a_reservation():
    off = settings(reservation="a", overrides={"1": {"capacity": "spot"}})[1]
    on = settings(capacity="spot", overrides={"1": {"reservation": "a"}})[1]
    assert (off.capacity, off.reservation) == ("spot", None)
    assert (on.capacity, on.reservation) == ("reserved", "a")


def test_overrides_may_overlap_on_different_settings():
    overrides = {"0-2": {"diskSizeGb": 50, "labels": {"a": 1}}, "2-3": {"labels": {"b": 2}}}
    both = settings(labels={"c": 3}, overrides=overrides)[2]
    assert (both.disk_size_gb, both.labels) == (50, {"a": "1", "b": "2", "c": "3"})


def test_overrides_that_disagree_are_refused():
    report = checked(np={"overrides": {"0-2": {"diskSizeGb": 50}, "2": {"diskSizeGb": 60}}})
    assert codes(report) == ["slices.np.overrides.2: override-overlap"]


@given(st.from_regex(r"[a-z]([-a-z0-9]{0,30}[a-z0-9])?", fullmatch=True))
def test_any_name_gives_a_valid_account_id(name):
    site = Site(name=name, project="my-project", zone="us-central1-a")
    assert re.fullmatch(r"[a-z][-a-z0-9]{4,28}[a-z0-9]", site.node_account_id)


def test_long_names_with_one_beginning_get_different_accounts():
    one, two = (Site(name="a" * 30 + end, project="pp", zone="us-east5-a") for end in "xy")
    assert one.node_account_id != two.node_account_id


def test_an_ai_zone_has_an_ordinary_region():
    assert spec_of(zone="us-central1-ai1a").site.region == "us-central1"


def _blank(key, *above):
    value = {key: None}
    for name in reversed(above):
        value = {name: value}
    return value


@pytest.mark.parametrize(
    ("keys", "place", "fix"),
    [
        (_blank("storge"), "storge", "Did you mean `storage`?"),
        ({"storge": ""}, "storge", "Did you mean `storage`?"),
        (_blank("image_cache"), "image_cache", "Did you mean `imageCache`?"),
        (_blank("verison", "cluster"), "cluster.verison", "Did you mean `version`?"),
        (_blank("cuont", "cluster", "systemPool"), "cluster.systemPool.cuont", "`count`"),
        (_blank("disk_size_gb", "np"), "slices.np.disk_size_gb", "Did you mean `diskSizeGb`?"),
        (_blank("spot", "np", "overrides", "1"), "slices.np.overrides.1.spot", "`capacity: spot`"),
        (_blank("raedOnly", "storage", "buckets", "a"), "storage.buckets.a.raedOnly", "`readOnly`"),
    ],
)
def test_an_unknown_key_is_an_error_with_no_value_too(keys, place, fix):
    report = checked(**keys)
    assert codes(report) == [f"{place}: unknown-key"]
    assert fix in said(report, "unknown-key")


@pytest.mark.parametrize(
    ("group", "fix"),
    [
        ("{type: v5e-16, count: 4, capacity:spot}", "space after the colon: `capacity: spot`."),
        ("{type: v5e-16, count:4}", "space after the colon: `count: 4`."),
        ("{type: v5e-16, count: 4, capcity:spot}", "space after the colon: `capacity: spot`."),
        ("{type: v5e-16, count: 4, colour:red}", "Use one of: zone, "),
    ],
)
def test_a_colon_with_no_space_after_it_is_one_error(group, fix):
    text = stack_text(slices={"np": "GROUP"}).replace("GROUP", group)
    (error,) = (each for each in checked(text).findings if each.level == "error")
    assert (error.code, error.line) == ("unknown-key", 6)
    assert fix in error.fix


@pytest.mark.parametrize("value", [None, "1.35"])
def test_a_top_level_key_with_a_second_colon_is_unknown(value):
    report = checked(**{"cluster:version": value})
    assert codes(report) == ["cluster:version: unknown-key"]
    assert "below `slicefleet:cluster`" in said(report, "unknown-key")


@pytest.mark.parametrize(
    "keys",
    [
        _blank("team:ml", "np", "labels"),
        _blank("A:b", "jobs", "env"),
        _blank("data:x", "storage", "buckets"),
        _blank("a:b", "imageCache"),
    ],
)
def test_a_colon_is_refused_where_keys_are_the_users_own(keys):
    assert not checked(**keys).ok


def test_a_known_key_left_blank_is_absent():
    blank = spec_of(np={"diskSizeGb": None}, cluster={"systemPool": None}, dns=None, kueue="")
    assert blank == spec_of()
    assert SliceGroupSpec(type="v5e-16", count=1, disk_size_gb=None).disk_size_gb == 100


def test_python_refuses_an_unknown_argument_that_is_none():
    with pytest.raises(ValidationError, match="capcity"):
        SliceGroupSpec(type="v5e-16", count=1, capcity=None)


_SPANS = st.tuples(st.integers(0, 12), st.integers(0, 12)).map(lambda ends: sorted(ends))
_OVERRIDE = st.fixed_dictionaries(
    {"labels": st.dictionaries(st.sampled_from("abc"), st.sampled_from("xxxy"))},
    optional={"disk_size_gb": st.sampled_from([50, 50, 50, 60])},
)


@given(st.lists(st.tuples(_SPANS, _OVERRIDE), max_size=5), st.sets(st.integers(0, 12)))
def test_a_slice_has_just_the_overrides_that_cover_it(spans, without):
    overrides = {f"{first}-{last}": each for (first, last), each in spans}
    bare = {"type": "v5e-16", "count": 8, "without": sorted(without), "labels": {"a": "group"}}
    expected, agree = {}, True
    for index in SliceGroupSpec(**bare).indexes:
        covering = {key: each for key, each in overrides.items() if index in index_range(key)}
        sizes = {key: e["disk_size_gb"] for key, e in covering.items() if "disk_size_gb" in e}
        labels = {pair for each in covering.values() for pair in each["labels"].items()}
        agree &= len(set(sizes.values())) < 2 and len(dict(labels)) == len(labels)
        key = ("overrides", min(sizes), "diskSizeGb") if sizes else ("diskSizeGb",)
        expected[index] = (max(sizes.values(), default=100), key, {"a": "group", **dict(labels)})

    if not agree:
        with pytest.raises(ValidationError, match="overlap, and disagree"):
            SliceGroupSpec(**bare, overrides=overrides)
        return
    assert expected == {
        index: (each.settings.disk_size_gb, each.key_of("disk_size_gb"), each.settings.labels)
        for index, each in SliceGroupSpec(**bare, overrides=overrides).settled().items()
    }


def test_overrides_may_overlap_by_the_thousand():
    overrides = {f"0-{last}": {"labels": {f"l{last}": "x"}} for last in range(1, 2000)}
    pools = settings(type="v5e-4", count=2000, overrides=overrides)
    assert [len(pools[index].labels) for index in (0, 1, 2, 1999)] == [1999, 1999, 1998, 1]


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (
            {"0-3": {"diskSizeGb": 50}, "1": {"diskSizeGb": 60}, "3": {"diskSizeGb": 70}},
            ["1: override-overlap", "3: override-overlap"],
        ),
        (
            {"0-1": {"capacity": "reserved"}, "3": {"capacity": "reserved"}},
            ["0-1.capacity: capacity-conflict", "3.capacity: capacity-conflict"],
        ),
        (
            {"0-3": {"labels": {"k8s.io/a": "x"}}, "1": {"labels": {"b": "x"}}},
            ['0-3.labels["k8s.io/a"]: reserved-label'],
        ),
    ],
)
def test_each_faulty_override_is_named_once(overrides, expected):
    report = checked(np={"overrides": overrides})
    assert codes(report) == [f"slices.np.overrides.{each}" for each in expected]


def test_a_changed_copy_of_a_spec_has_its_own_slices():
    spec = spec_of()
    spec.pools().clear()
    spec.slices["np"].settled().clear()
    smaller = {"np": spec.slices["np"].model_copy(update={"count": 1})}
    assert len(spec.model_copy(update={"slices": smaller}).pools()) == 1
    assert len(spec.pools()) == len(spec.slices["np"].settled()) == 4
