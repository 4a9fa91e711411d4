import pytest

from pulumi_slicefleet.errors import UnreachableError
from pulumi_slicefleet.observe.model import CachedImage
from pulumi_slicefleet.observe.readers import reader_for
from tests.unit.fakes.kubernetes import JOBSET
from tests.unit.fakes.server import Refusal, Reply
from tests.unit.observe import things
from tests.unit.observe.test_cluster import SITE
from tests.unit.observe.things import CLUSTER


@pytest.fixture(autouse=True)
def _four_slices(cloud):
    things.build(cloud, things.slices(4))


def held():
    """Each job's slices, and which of those it only waits for."""

    def indexes(pools):
        return sorted(int(pool.rpartition("-")[2]) for pool in pools)

    jobs = reader_for({}).jobs(SITE)
    return {f"{j.namespace}/{j.name}": (indexes(j.pools), indexes(j.awaited)) for j in jobs}


def test_jobs_of_every_namespace_hold_their_slices(cloud):
    things.run_job(cloud, "train", [0, 3])
    things.run_job(cloud, "train", [1], namespace="team")
    assert held() == {"default/train": ([0, 3], []), "team/train": ([1], [])}


def test_a_job_that_has_yet_to_start_cannot_land_on_a_closed_slice(cloud, kube):
    things.run_job(cloud, "train", [0])
    kube.put("jobsets", things.jobset("train", 2, 4, "default"))
    for node in kube.all("nodes"):
        if node["metadata"]["name"].startswith("dev-np-3"):
            node["metadata"]["labels"]["slicefleet/closed"] = "drain"
            kube.put("nodes", node)
    assert held() == {"default/train": ([0, 1, 2], [1, 2])}


def test_a_job_of_4096_pods_is_known_from_two_a_slice(cloud, kube):
    things.build(cloud, [things.slice_pool(i, initialNodeCount=64) for i in range(64)])
    things.run_job(cloud, "train", range(64), vms=64)
    daemon = {"pod-template-generation": "1"}
    kube.put_all(
        "pods",
        [
            things.pod(f"cache-{i}", node["metadata"]["name"], "image-cache", "c", daemon, chips=0)
            for i, node in enumerate(kube.all("nodes"))
        ],
    )
    assert held() == {"default/train": (list(range(64)), [])}
    assert (kube.listed["pods"], kube.listed["nodes"], len(cloud.calls)) == (128, 0, 4)


def test_pods_that_take_no_tpu_or_have_ended_or_wait_hold_nothing(kube):
    kube.put_all(
        "pods",
        [
            things.pod("shell", "dev-np-0-vm0", chips=0),
            things.pod("done", "dev-np-1-vm0", phase="Succeeded"),
            things.pod("unschedulable", None, phase="Pending"),
        ],
    )
    kube.put("jobsets", things.jobset("on-cpus", 1, chips=0))
    assert held() == {}


def test_work_outside_jobsets_holds_slices_with_or_without_jobset_installed(kube):
    kube.put_all(
        "pods",
        [
            things.pod("notebook", "dev-np-2-vm3"),
            things.pod("serve-0", "dev-np-0-vm0", "prod", owner="serve"),
            things.pod("serve-1", "dev-np-1-vm0", "prod", owner="serve"),
        ],
    )
    expected = {"default/notebook": ([2], []), "prod/serve": ([0, 1], [])}
    assert held() == expected
    kube.installed.remove(JOBSET)
    assert held() == expected


def test_a_job_that_spreads_over_pools_holds_them_all_even_beside_a_namesake(cloud, kube):
    things.run_job(cloud, "sweep", [0], namespace="team")
    kube.put("jobsets", things.jobset("sweep", 1, vms=3, exclusive=False))
    for worker, index in enumerate([1, 1, 3]):
        labels = {
            "jobset.sigs.k8s.io/jobset-name": "sweep",
            "batch.kubernetes.io/job-completion-index": str(worker),
        }
        node = f"dev-np-{index}-vm{worker}"
        kube.put("pods", things.pod(f"w{worker}", node, owner="job", labels=labels))
    assert held() == {"default/sweep": ([1, 3], []), "team/sweep": ([0], [])}


def test_a_single_host_slice_is_found_through_its_node(cloud):
    things.run_job(cloud, "small", [2], vms=1)
    assert held() == {"default/small": ([2], [])}


def test_a_slice_is_held_after_its_first_workers_end(cloud, kube):
    things.run_job(cloud, "train", [1])
    for pod in kube.all("pods")[:2]:
        pod["status"]["phase"] = "Succeeded"
    assert held() == {"default/train": ([1], [])}


def test_a_job_between_restarts_holds_every_free_slice_that_it_could_start_on(cloud, kube):
    things.build(cloud, [*things.slices(4), things.slice_pool(4, status="ERROR")])
    for node in kube.all("nodes")[-4:]:
        node["metadata"]["labels"]["cloud.google.com/gke-tpu-topology"] = "2x4"
    things.run_job(cloud, "other", [0])
    kube.put("jobsets", things.jobset("train", 2))
    assert held()["default/train"] == ([1, 2], [1, 2])
    kube.put_all("pods", things.workers("train", [2]))
    assert held()["default/train"] == ([1, 2], [1])


def test_queued_and_finished_jobs_hold_nothing(kube):
    finished = {"status": {"conditions": [{"type": "Failed", "status": "True"}]}}
    kube.put_all(
        "jobsets",
        [
            things.jobset("queued", 2, suspend=True),
            things.jobset("failed", 1) | finished,
        ],
    )
    kube.put_all(
        "pods", [pod | {"status": {"phase": "Failed"}} for pod in things.workers("failed", [0])]
    )
    assert held() == {}


def test_a_preempted_job_holds_its_slice_until_its_last_pod_has_gone(kube):
    kube.put("jobsets", things.jobset("saving", 1, suspend=True))
    kube.put_all("pods", things.workers("saving", [3])[-1:])
    assert held() == {"default/saving": ([3], [])}


@pytest.mark.parametrize(
    "kind", ["jobsets", "pods"], ids=["apis/jobset.x-k8s.io/v1alpha2/jobsets", "api/v1/pods"]
)
@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Refusal(403, "It is forbidden."), "forbidden.*container.developer"),
        (Refusal(503), "503"),
        (Reply(200, "<html></html>"), "not Kubernetes'"),
    ],
)
def test_a_cluster_that_will_not_say_is_never_idle(kube, kind, answer, said):
    kube.fail(kind, answer)
    with pytest.raises(UnreachableError, match=said):
        held()


def test_a_cluster_that_cannot_be_reached_is_never_idle(cloud):
    dns = cloud.answers[CLUSTER]["controlPlaneEndpointsConfig"]["dnsEndpointConfig"]
    # The server's certificate is for its address, so under this name no connection is made.
    dns["endpoint"] = dns["endpoint"].replace("127.0.0.1", "localhost")
    with pytest.raises(UnreachableError, match="did not answer"):
        held()
    dns.clear()
    with pytest.raises(UnreachableError, match="no DNS endpoint"):
        held()


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_cluster_is_asked_again(cloud, kube, status):
    things.run_job(cloud, "train", [0])
    kube.fail("pods", Refusal(status), times=3)
    assert held() == {"default/train": ([0], [])}


def test_ready_vms_are_counted_across_pages(cloud, kube):
    things.build(cloud, things.slices(300))
    kube.all("nodes")[-1]["shown"] = "NotReady"
    kube.all("nodes")[-2]["shown"] = "Ready,SchedulingDisabled"
    ready = reader_for({}).readiness(SITE).ready_vms
    assert (sum(ready.values()), ready["dev-np-299"]) == (1202, 3)


def test_teams_queues_and_jobs_are_unknown_only_to_one_who_may_not_list_them(kube):
    def seen():
        found = reader_for({}).readiness(SITE)
        return list(found.queues), found.team_jobs

    kube.put("clusterqueues", {"metadata": {"name": "tpu-team-a"}, "spec": {}})
    kube.put("jobsets", things.jobset("train", 1, 4, "tpu-team-a"))
    assert seen() == (["tpu-team-a"], {"a": ["train"]})
    for kind, status, left in (
        ("jobsets", 404, (["tpu-team-a"], {})),
        ("jobsets", 403, (["tpu-team-a"], None)),
        ("clusterqueues", 404, ([], None)),
        ("clusterqueues", 403, ([], None)),
    ):
        kube.fail(kind, Refusal(status))
        assert seen() == left
        kube.fail(kind, Refusal(401))
        with pytest.raises(UnreachableError):
            seen()
        kube.recover()


def test_pods_of_the_image_before_do_not_count_as_cached(kube):
    counts = {"desiredNumberScheduled": 16, "currentNumberScheduled": 16, "numberReady": 15}
    kube.put_all(
        "daemonsets",
        [
            {
                "metadata": {"name": "trainer", "namespace": "image-cache", "generation": 2},
                "spec": {"template": {"spec": {"containers": [{"image": "t:2"}]}}},
                "status": counts | {"observedGeneration": 2, "updatedNumberScheduled": 4},
            }
        ],
    )
    assert reader_for({}).readiness(SITE).images == [CachedImage("trainer", "t:2", 3, 16)]
