from urllib.parse import unquote

import pytest

from pulumi_slicefleet.spec.job_layout import pod_spec
from slicefleet.jobs import JobRequest, Jobs, NoSuchJobError, State
from tests.unit.fakes.kubernetes import ME
from tests.unit.fakes.server import Refusal
from tests.unit.jobs import objects


@pytest.fixture
def submit(job, cluster, registry):
    flavor = {
        "name": "tpu-v5-lite-podslice-4x4",
        "resources": [{"name": "google.com/tpu", "nominalQuota": "48"}],
    }
    queue = {"resourceGroups": [{"flavors": [flavor]}]}
    cluster.put("clusterqueues", {"metadata": {"name": "cluster-queue"}, "spec": queue})
    fixed = ("run", "--slices", 2, "--image", f"{registry.host}/team/trainer:1")
    return lambda *flags: job("submit", *fixed, *flags, "--", "echo", "hello")


def test_submit_records_who_and_prints_links(submit, cluster):
    outcome = submit()
    assert (outcome.code, outcome.err) == (0, "")
    assert cluster.get("jobsets", "run")["metadata"]["annotations"]["slicefleet/submitted-by"] == ME
    said, console, logs = outcome.out.splitlines()
    assert said == "Submitted run: 2 x v5litepod-16, 8 VMs."
    assert console.endswith("/us-central2/dev/default/run/details?project=my-project")
    assert 'resource.labels.pod_name=~"^run-slice-job-0-0-' in unquote(logs)


def test_a_duplicate_name_is_refused_even_in_a_race(submit, cluster):
    cluster.fail("jobsets", Refusal(409), times=1, method="POST")
    assert "already a job run" in submit().err
    cluster.put("jobsets", objects.succeeded())
    outcome = submit()
    assert (outcome.code, "--replace" in outcome.err) == (1, True)


def test_replace_deletes_that_very_job_with_its_pods_and_then_creates(submit, cluster):
    cluster.put("jobsets", objects.running())
    assert submit("--replace").code == 0
    assert cluster.changes() == [("DELETE", "jobsets"), ("POST", "jobsets")]
    (options,) = [call.body for call in cluster.calls if call.method == "DELETE"]
    assert options == {"propagationPolicy": "Foreground", "preconditions": {"uid": "uid-run"}}


def test_replace_keeps_the_old_job_if_the_new_one_cannot_run(submit, cluster, registry):
    cluster.put("jobsets", objects.running())
    assert submit("--replace", "--image", f"{registry.host}/team/trainer:2").code == 1
    assert submit("--replace", "--secret", "A=none:a").code == 1
    cluster.fail("jobsets", Refusal(422), times=1, method="POST")
    assert submit("--replace").code == 1
    assert cluster.changes() == []


@pytest.mark.parametrize("user", ["ada@example.com", None])
def test_a_job_that_is_not_yours_needs_force(submit, job, cluster, user):
    cluster.put("jobsets", objects.running(user=user))
    for outcome in (submit("--replace"), job("cancel", "run"), job("cancel", "run", "--delete")):
        assert (outcome.code, "--force" in outcome.err) == (1, True)
    assert cluster.changes() == []
    assert job("cancel", "run", "--force").code == 0
    assert submit("--replace", "--force").code == 0


def test_a_secret_must_have_its_key_if_we_may_look(submit, cluster):
    cluster.put("secrets", {"metadata": {"name": "hub"}, "data": {"token": "eA=="}})
    assert "no Secret hub with the key tokn" in submit("--secret", "A=hub:tokn").err
    assert submit("--secret", "A=hub:token").code == 0
    cluster.fail("secrets", Refusal(403), times=1, method="GET")
    assert submit("--replace", "--secret", "A=other:key").code == 0


def test_a_cluster_behind_its_stack_file_warns(submit):
    (warning,) = submit("--slices", 4, "--json").json["warnings"]
    assert warning.startswith("The queue has 3 slices of v5litepod-16")


def test_a_cancelled_job_stays_listed_as_such(job, cluster):
    cluster.put("jobsets", objects.running())
    cluster.fail("jobsets/status", Refusal(409), times=1, method="PATCH")
    assert job("cancel", "run").out == "Cancelled run.\n"
    (listed,) = job("list", "--json").json["jobs"]
    assert (listed["state"], listed["reason"]) == ("cancelled", f"Cancelled by {ME}.")
    assert job("wait", "run").code == 1
    assert job("cancel", "run", "--delete").code == 0
    assert "There is no job run" in job("cancel", "run").err


def test_cancel_does_not_rewrite_how_a_job_ended(job, cluster):
    cluster.put("jobsets", objects.succeeded())
    assert job("cancel", "run").out == "run had already succeeded.\n"
    assert cluster.changes() == []


@pytest.mark.parametrize("verb", ["logs", "wait", "cancel", "progress"])
def test_a_name_never_becomes_part_of_a_path_or_query(job, cluster, verb):
    assert "not a valid name" in job(verb, 'a/../b",c').err
    assert not [call for call in cluster.calls if call.path.startswith(("/api", "/v2"))]


def test_the_python_api_submits_lists_and_cancels(stack, cluster):
    jobs = Jobs(stack)
    done = jobs.submit(JobRequest(name="run", slices=1, command=["echo", "a b"]))
    assert "not checked" in done.warnings[0]
    assert [each.name for each in jobs.list(mine=True)] == ["run"]
    assert jobs.cancel("run").state is jobs.wait("run").state is State.CANCELLED
    with pytest.raises(NoSuchJobError):
        jobs.get("other")


def test_a_job_goes_past_the_dns_cache_where_the_cluster_has_one(submit, cluster):
    def submitted():
        assert submit("--replace").code == 0
        return pod_spec(cluster.get("jobsets", "run")["spec"]["replicatedJobs"][0])

    assert submitted()["dnsPolicy"] == "ClusterFirstWithHostNet"
    metadata = {"name": "kube-dns-upstream", "namespace": "kube-system"}
    cluster.put("services", {"metadata": metadata, "spec": {"clusterIP": "34.118.224.11"}})

    pod = submitted()

    assert (pod["dnsPolicy"], pod["dnsConfig"]["nameservers"]) == ("None", ["34.118.224.11"])
    assert pod["dnsConfig"]["searches"][0] == "default.svc.cluster.local"


def test_a_command_with_no_dashes_before_it_is_told_of_them(slicefleet):
    result = slicefleet("job", "submit", "dev", "run", "--slices", "1", "train", "--steps", "5")
    assert result.code == 2
    assert "put `--` before the command" in result.err
