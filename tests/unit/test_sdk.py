"""What `_sdk.py` relies on in Pulumi's Python SDK. A failure here names what a release broke."""

import asyncio
import contextvars
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pulumi
import pytest

from pulumi_slicefleet import _sdk
from pulumi_slicefleet.testing import record

THING = "test:index:Thing"


class Thing(pulumi.CustomResource):
    def __init__(self, name, inputs, opts):
        self._internal_init(name, inputs, opts)

    def _internal_init(self, name, inputs, opts):
        """As in the providers' SDKs, whose frames a call stack must get past."""
        super().__init__(THING, name, inputs, opts)


def thing(name, inputs=None, **options):
    return Thing(name, inputs or {}, pulumi.ResourceOptions(**options))


def component(name, kind="Group", opts=None, **options):
    opts = opts or pulumi.ResourceOptions(**options)
    return pulumi.ComponentResource(f"test:index:{kind}", name, None, opts)


def test_the_whole_configuration_is_read_with_its_secret_keys(monkeypatch):
    monkeypatch.setenv("PULUMI_CONFIG", json.dumps({"a:inherited": "1", "a:both": "old"}))

    def read():
        pulumi.runtime.set_all_config({"a:both": "new", "a:token": "x"}, ["a:token"])
        return _sdk.config_values()

    values, secret = contextvars.Context().run(read)
    assert values == {"a:inherited": "1", "a:both": "new", "a:token": "x"}
    assert secret == {"a:token"}


def test_parallelism_is_the_runs():
    def read():
        pulumi.runtime.configure(pulumi.runtime.Settings("project", "stack", parallel=7))
        return _sdk.parallelism()

    assert contextvars.Context().run(read) == 7


def test_a_component_knows_its_children_at_once_and_not_theirs():
    found = {}

    def program():
        top = component("top")
        inner, plain = component("inner", parent=top), thing("plain", parent=top)
        thing("grandchild", parent=inner)
        thing("stranger")
        found.update(children=set(_sdk.children_of(top)), expected={inner, plain})

    record(program)
    assert found["children"] == found["expected"]


def test_a_short_call_stack_still_reaches_the_line_that_declares_the_resource(monkeypatch):
    frames, decode = {}, _sdk._registration

    def spy(urn, request):
        frames[request.name] = [each.pc.uri for each in request.stackTrace.frames]
        return decode(urn, request)

    def nested(depth, name):
        return nested(depth - 1, name) if depth else thing(name)

    def program():
        nested(20, "long")
        with _sdk.short_call_stacks():
            nested(20, "short")

    monkeypatch.setattr(_sdk, "_registration", spy)
    record(program)
    assert len(frames["short"]) < 10 < len(frames["long"])
    assert frames["short"][0].endswith("test_sdk.py")
    assert getattr(sys, "tracebacklimit", None) is None


def test_changes_are_ignored_on_the_named_descendants_alone():
    def program():
        def more(_resource, token, name, _opts):
            is_held = (token, name) == (THING, "held")
            return pulumi.ResourceOptions(ignore_changes=["size"]) if is_held else None

        top = component("top", opts=_sdk.editing_options(more))
        inner = component("inner", parent=top)
        thing("held", parent=inner, ignore_changes=["colour"])
        thing("free", parent=inner)

    ignored = {each.name: set(each.ignore_changes) for each in record(program)}
    assert ignored == {"held": {"size", "colour"}, "free": set()}


def test_a_preview_with_no_engine_hears_every_option_and_kind_of_value():
    def program():
        provider = pulumi.ProviderResource("test", "mine")
        base = thing("base")
        thing(
            "full",
            {"count": 3, "ratio": 0.5, "token": pulumi.Output.secret("x"), "base": base.id},
            parent=component("top"),
            provider=provider,
            deleted_with=base,
            protect=True,
            retain_on_delete=True,
            delete_before_replace=True,
            ignore_changes=["ratio"],
            replace_on_changes=["count"],
        )
        pulumi.export("answer", {"is": 42})

    recording = record(program)
    base, full = recording.one("Thing", "base"), recording.one("Thing", "full")
    assert full.inputs == {"base": "<unknown>", "count": 3, "ratio": 0.5, "token": "<secret>"}
    assert (type(full.inputs["count"]), full.revealed_inputs["token"]) == (int, "x")
    assert full.depends_on == full.input_dependencies["base"] == {base.urn}
    assert (full.provider, full.deleted_with) == (recording.one("test").urn, base.urn)
    assert (full.protect, full.retain_on_delete, full.delete_before_replace) == (True,) * 3
    assert (base.protect, base.retain_on_delete, base.delete_before_replace) == (False,) * 3
    assert (full.ignore_changes, full.replace_on_changes) == (("ratio",), ("count",))
    assert _sdk.name_in(full.parent) == "top"
    assert recording.outputs == {"answer": {"is": 42}}


def test_a_preview_that_fails_leaves_nothing_behind_for_the_next():
    def program():
        for each in [thing("twin"), thing("twin")] * 5:
            each.id.apply(str)
        pulumi.Output.from_input(asyncio.Event().wait())

    with pytest.raises(AssertionError, match="Two resources"):
        record(program)
    assert [each.name for each in record(lambda: thing("next"))] == ["next"]


def test_previews_that_are_asked_for_at_once_take_turns():
    """Side by side, real ones hang or end with "Event loop is closed"."""
    running, seen = [], []

    def preview(name):
        def program():
            running.append(name)
            thing(name).id.apply(str)
            time.sleep(0.2)
            seen.append(len(running))
            running.remove(name)

        return [each.name for each in record(program)]

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(preview, "ab")) == [["a"], ["b"]]
    assert seen == [1, 1]


def test_urns_are_the_sdks():
    found = []

    async def program():
        top = component("top", "Top")
        inner = component("inner", "Inner", parent=top)
        found.append(await pulumi.create_urn("a::b", THING, inner).future())
        found.append(await thing("a::b", parent=inner).urn.future())

    record(program)
    theirs, ours = found
    assert ours == theirs
    assert (_sdk.type_in(theirs), _sdk.name_in(theirs)) == (THING, "a::b")


def test_the_provider_messages_load_without_the_sdk():
    program = (
        "import sys; from pulumi_slicefleet._sdk import provider_messages; m = provider_messages();"
        "methods = m.DESCRIPTOR.services_by_name['ResourceProvider'].methods_by_name;"
        "print('Diff' in methods, m.ErrorResourceInitFailed(id='x').id, 'pulumi' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "True x False\n", done.stderr
