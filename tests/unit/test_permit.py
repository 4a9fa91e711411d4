"""Which of the engine's steps are losses, and which of those a run may take."""

from dataclasses import replace

import pytest

from pulumi_slicefleet.changes.consent import Consent
from pulumi_slicefleet.changes.guards import guard
from pulumi_slicefleet.changes.orders import Orders, Stage
from pulumi_slicefleet.changes.permit import Permit
from pulumi_slicefleet.changes.relay import as_text, refusal_in
from pulumi_slicefleet.changes.steps import QUEUE, Step, harm_of
from pulumi_slicefleet.changes.vetoes import OutOfTurnError
from pulumi_slicefleet.errors import SlicefleetError, UnreachableError
from pulumi_slicefleet.resources import BUCKET, CLUSTER, POOL, ROUTER
from slicefleet.engine.planned import step_in
from tests.unit.builders import spec_of
from tests.unit.test_guards import OPEN, Live, refusal

SITE = spec_of().site


def on_pool(op, name="train-np-3", **more):
    return Step(op, POOL, name, SITE.pool_id(name), **more)


def require(live, step, allow="", orders=None, **edit):
    spec = spec_of(**{"cluster": OPEN, **edit})
    orders = Orders(Consent.parse(allow), **(orders or {}))
    lost = guard(spec, live, live.applied, orders.consent, going=())
    Permit(spec, live.applied, orders, lost).require([step], live)


def disk(size):
    return {"nodeConfig": {"diskSizeGb": size}}


@pytest.mark.parametrize(
    ("old", "new", "outputs", "harm"),
    [
        (disk(100), disk(50), disk(100), "recreate-nodes"),
        (disk(100), disk(50), disk(50), None),
        (disk(100), disk(100), disk(50), "recreate-nodes"),
        ({}, {"nodeConfig": {"labels": {"a": "b"}}}, {}, None),
        ({}, {"noSuchInput": 1}, {}, "unknown"),
        ({"noSuchInput": 1}, {}, {"noSuchInput": 1}, "unknown"),
        ({"noSuchInput": []}, {}, {}, None),
        ({"nodeCount": 4}, {"nodeCount": 2}, {"nodeCount": 4}, "recreate-nodes"),
    ],
    ids=[
        "edited",
        "already so",
        "undoes a change by hand",
        "in place",
        "no row",
        "no row, dropped",
        "an empty default",
        "resized",
    ],
)
def test_what_an_update_does_to_a_slice(old, new, outputs, harm):
    found = harm_of(
        on_pool("update", old_inputs=old, new_inputs=new, old_outputs=outputs), is_slice=True
    )
    assert (found and found.op) == harm


@pytest.mark.parametrize(
    "told", [{"ignored": ["nodeConfig"]}, {"differing": ["nodeConfig.labels"]}]
)
def test_an_input_that_the_provider_leaves_alone_may_differ_from_the_cloud(told):
    step = on_pool(
        "update", old_inputs=disk(100), new_inputs=disk(100), old_outputs=disk(50), **told
    )
    assert harm_of(step) is None


def test_only_the_slice_that_the_guards_allowed_may_go():
    require(Live(), on_pool("delete"), np={"count": 3})
    said = refusal(lambda: require(Live(), on_pool("delete", "train-np-2"), np={"count": 3}))
    assert "--allow-loss train-np-2" in said


def test_a_slice_is_asked_again_unless_it_is_named_and_a_drain_always_asks():
    busy, step, fewer = Live(busy=[3]), on_pool("delete"), {"np": {"count": 3}}
    assert "llama" in refusal(lambda: require(busy, step, **fewer))
    require(busy, step, "np", **fewer)
    assert "llama" in refusal(lambda: require(busy, step, "np", {"spares_jobs": True}, **fewer))
    deaf = Live(busy=UnreachableError("down"))
    refusal(lambda: require(deaf, step, **fewer), UnreachableError)


def test_a_slice_goes_only_in_its_turn():
    orders = {"is_gradual": True, "stage": Stage(going=frozenset({"train-np-0"}))}
    require(Live(), on_pool("replace", "train-np-0"), "np", orders)
    refusal(lambda: require(Live(), on_pool("replace"), "np", orders), OutOfTurnError)


def test_its_turn_in_a_drain_is_no_consent_to_lose_a_slice():
    pools, step = frozenset({"train-np-3"}), on_pool("replace")
    refusal(lambda: require(Live(), step, "", {"is_gradual": True, "stage": Stage(pools)}))
    require(Live(), step, "", {"is_gradual": True, "stage": Stage(pools, rebuilt=pools)})


def test_the_cluster_needs_its_own_consent_and_no_protection():
    step = Step("replace", CLUSTER, "train", SITE.cluster_id)
    assert "--allow-loss cluster" in refusal(lambda: require(Live(), step, "np"))
    require(Live(), step, "cluster")
    protected = Live(cluster={"deletionProtection": True})
    assert "protection" in refusal(lambda: require(protected, step, "cluster"), SlicefleetError)


@pytest.mark.parametrize(("old", "new"), [("train2", "train"), ("train", "train2")])
def test_after_a_rename_that_failed_a_queue_stands_for_its_own_cluster(old, new):
    was, now = Live(name=old), Live(name=new, cluster={"deletionProtection": True})
    was.cluster = lambda site: {old: was.live, new: now.live}[site.name]
    applied = replace(now.applied, earlier=(was.applied,))
    permit = Permit(now.spec, applied, Orders(Consent.parse("cluster")), [])

    lost = permit.losses([Step("delete", QUEUE, f"{old}-cluster-queue", "cluster-queue")], was)

    assert {loss.site.name for loss in lost} == {old}


def test_data_is_lost_only_by_name_and_what_holds_nothing_is_free_to_go():
    require(Live(), Step("delete", ROUTER, "router", "router"))
    for op in ("delete", "replace"):
        require(Live(), Step(op, BUCKET, "data", "train-data", is_retained=True))
    step = Step("delete", BUCKET, "data", "train-data")
    assert "--allow-loss train-data" in refusal(lambda: require(Live(), step))
    require(Live(), step, "train-data")


@pytest.mark.parametrize(
    ("differing", "harm"),
    [("nodeConfig.diskSizeGb", "recreate-nodes"), ("nodeConfig.labels", None)],
)
def test_a_secret_that_changed_is_seen_through_its_mask(differing, harm):
    record = {"id": "x", "inputs": disk("[secret]"), "outputs": disk("[secret]")}
    urn = f"urn:pulumi:dev::p::slicefleet:index:Fleet${POOL}::np"
    event = {"op": "update", "type": POOL, "urn": urn, "old": record, "new": record}

    found = harm_of(step_in(event | {"detailedDiff": {differing: {}}}))

    assert (found and found.op) == harm


def test_a_new_label_on_the_cluster_is_no_loss_however_the_provider_reports_it():
    paths = ['resourceLabels["a-b"]', "effectiveLabels.a", "terraformLabels", "pulumiLabels"]
    event = {
        "op": "update",
        "type": CLUSTER,
        "urn": f"urn:pulumi:dev::p::slicefleet:index:Fleet${CLUSTER}::dev",
        "old": {"id": "x", "inputs": {}},
        "new": {"inputs": {"resourceLabels": {"a-b": "c"}}},
        "detailedDiff": dict.fromkeys(paths, 1),
    }
    assert harm_of(step_in(event)) is None


def test_orders_and_refusals_cross_between_the_command_and_the_program_whole():
    stage = Stage(frozenset("a"), frozenset("b"), frozenset("c"), frozenset("d"))
    orders = Orders(Consent.parse("np"), stage, True, True, True, Live().applied)
    assert Orders.read(orders.as_variables()) == orders

    with pytest.raises(SlicefleetError) as raised:
        require(Live(), on_pool("delete"))
    heard = refusal_in(as_text(raised.value))
    assert (heard.message, heard.fix) == (raised.value.message.rstrip(), raised.value.fix)
    assert refusal_in("Error 503") is None
