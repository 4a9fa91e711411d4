"""The stand-in behaves like a cloud."""

import sqlite3
import threading
from dataclasses import replace

import pytest

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.resources import CLUSTER, NETWORK, POOL, SUBNET
from pulumi_slicefleet.resources.made_up_outputs import endpoint_of
from pulumi_slicefleet.spec.site import Site
from slicefleet.backends.sandbox.cloud import Cloud
from slicefleet.backends.sandbox.conditions import Conditions
from slicefleet.backends.sandbox.pools import CloudError
from slicefleet.backends.sandbox.reader import SandboxReader
from slicefleet.backends.sandbox.store import JOB, Resource, Store
from tests.sandbox.rehearsal import FOREVER, wait_for

SITE = Site(name="dev", project="my-project", zone="us-west4-a")
WHERE = {"project": "my-project", "location": "us-west4"}
CONFIG_MAP = "kubernetes:core/v1:ConfigMap"


def pool(index, **more):
    return {"name": f"dev-np-{index}", "cluster": "dev", "nodeCount": 64, **WHERE, **more}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cloud.db"


@pytest.fixture
def store(path):
    return Store(path)


@pytest.fixture
def cloud(store):
    cloud = Cloud(store, Conditions(), {"kubeconfig": endpoint_of(SITE.cluster_id)})
    cloud.create(CLUSTER, {"name": "dev", "deletionProtection": False, **WHERE})
    return cloud


def test_names_collide_in_any_process(cloud, path):
    cloud.create(POOL, pool(0))
    cloud.create(CONFIG_MAP, {"metadata": {"name": "a"}})
    other = Cloud(Store(path), Conditions(), {"kubeconfig": endpoint_of(SITE.cluster_id)})

    for again in ((POOL, pool(0)), (CONFIG_MAP, {"metadata": {"name": "a"}})):
        with pytest.raises(CloudError, match="already exists"):
            other.create(*again)


def test_a_grant_can_be_made_twice_and_a_type_it_never_heard_of_works(cloud):
    grant = {"project": "p", "role": "r", "member": "m"}
    assert len({cloud.create("gcp:projects/iAMMember:IAMMember", grant).id for _ in "12"}) == 1

    made = cloud.create("gcp:future/thing:Thing", {"size": 1})
    assert cloud.update(made.type, made.id, {"size": 2}).inputs == {"size": 2}
    cloud.delete(made.type, made.id)
    assert cloud.read(made.type, made.id) is None


@pytest.mark.parametrize("by", ["id", "name"])
def test_what_is_in_use_cannot_be_deleted(cloud, by):
    network = cloud.create(NETWORK, {"name": "vpc", "project": "p"})
    used = network.id if by == "id" else "vpc"
    subnet = cloud.create(SUBNET, {"name": "s", "project": "p", "region": "r", "network": used})

    with pytest.raises(CloudError, match="being used by"):
        cloud.delete(NETWORK, network.id)
    cloud.delete(SUBNET, subnet.id)
    cloud.delete(NETWORK, network.id)


def test_an_edit_that_google_refuses_fails_when_it_is_applied(cloud):
    inputs = {"name": "s", "project": "p", "region": "r", "secondaryIpRanges": [{"a": "/14"}]}
    subnet = cloud.create(SUBNET, inputs)

    with pytest.raises(CloudError, match="secondaryIpRanges"):
        cloud.update(SUBNET, subnet.id, inputs | {"secondaryIpRanges": [{"a": "/12"}]})


def test_a_cluster_is_protected_unless_it_says_otherwise(cloud):
    guarded = cloud.create(CLUSTER, {"name": "prod", **WHERE})

    with pytest.raises(CloudError, match="deletion_protection"):
        cloud.delete(CLUSTER, guarded.id)


def test_a_cluster_takes_its_pools_and_objects_with_it(cloud, store):
    cloud.create(POOL, pool(0))
    cloud.create(CONFIG_MAP, {"metadata": {"name": "a"}})

    cloud.delete(CLUSTER, SITE.cluster_id)

    assert store.find() == []
    with pytest.raises(CloudError, match="Not found"):
        cloud.create(POOL, pool(0))
    with pytest.raises(CloudError, match="unreachable"):
        cloud.create(CONFIG_MAP, {"metadata": {"name": "a"}})


@pytest.mark.parametrize(
    ("fault", "reason", "left"),
    [
        ("stockout", "STOCKOUT", "ERROR"),
        ("deadline", "DEADLINE", "ERROR"),
        ("rejected", "403", None),
    ],
)
def test_a_fault_fails_the_create_and_leaves_what_gke_would(cloud, store, fault, reason, left):
    with pytest.raises(CloudError, match=reason) as raised:
        Cloud(store, Conditions(0, [(fault, "dev-np-0")]), {}).create(POOL, pool(0))

    found = cloud.read(POOL, SITE.pool_id("dev-np-0"))
    assert (found and bool(found.error) and "ERROR") == left
    assert raised.value.left == found
    assert (fault == "deadline") == bool(found and found.repaired_at)


def test_a_pool_goes_on_being_built_with_nobody_waiting(cloud, store, path):
    made = cloud.create(POOL, pool(0))
    statuses = []
    for done_at in (made.created_at + FOREVER, made.created_at):
        store.put(replace(made, done_at=done_at))
        statuses.append(SandboxReader(path).cluster(SITE).pools["dev-np-0"].status)

    assert statuses == ["PROVISIONING", "RUNNING"]


def test_the_101st_operation_waits_its_turn(cloud, store):
    template = cloud.create(POOL, pool(0))
    busy = [replace(template, id=str(n), done_at=template.done_at + FOREVER) for n in range(100)]
    for each in busy:
        store.put(each)
    last = threading.Thread(target=cloud.create, args=(POOL, pool(1)), daemon=True)

    last.start()
    last.join(0.2)
    assert cloud.read(POOL, SITE.pool_id("dev-np-1")) is None

    store.remove(busy[0])
    wait_for("its turn", lambda: cloud.read(POOL, SITE.pool_id("dev-np-1")))


def test_a_job_ends_with_its_slice_and_survives_a_harmless_update(cloud, store, path):
    made = cloud.create(POOL, pool(0))
    store.put(Resource({"pools": ["dev-np-0"]}, {}, JOB, "llama", SITE.cluster_id))

    cloud.update(POOL, made.id, pool(0, nodeConfig={"labels": {"a": "b"}}))
    assert [job.name for job in SandboxReader(path).jobs(SITE)] == ["llama"]

    cloud.update(POOL, made.id, pool(0, nodeConfig={"diskSizeGb": 200}))
    assert SandboxReader(path).jobs(SITE) == []


def test_an_update_whose_effect_is_not_known_ends_the_job(cloud, store, path):
    made = cloud.create(POOL, pool(0))
    store.put(Resource({"pools": ["dev-np-0"]}, {}, JOB, "llama", SITE.cluster_id))

    cloud.update(POOL, made.id, pool(0, nodeConfig={"imageType": "UBUNTU_CONTAINERD"}))

    assert SandboxReader(path).jobs(SITE) == []


def test_looking_at_a_sandbox_does_not_make_one(path):
    assert SandboxReader(path).cluster(SITE) is None
    assert not path.exists()


@pytest.mark.parametrize("damage", ["newer", "garbage"])
def test_a_store_that_cannot_be_read_says_how_to_start_again(path, damage):
    if damage == "garbage":
        path.write_text("not a database, though long enough to be taken for one" * 10)
    else:
        sqlite3.connect(path).execute("PRAGMA user_version = 99").connection.close()

    with pytest.raises(SlicefleetError, match="sandbox reset"):
        Store(path)
