"""Kubernetes objects as the controllers write them, cut down to what is read."""

from tests.unit.fakes.kubernetes import ME

TIME = "2026-01-05T10:05:00Z"


def condition(kind, status="True", reason="", message="", time=TIME):
    return {
        "type": kind,
        "status": status,
        "reason": reason,
        "message": message,
        "lastTransitionTime": time,
    }


def jobset(name="run", *conditions, user=ME, slices=2, vms=4, suspend=False, restarts=0, **counts):
    pod = {
        "priorityClassName": "medium",
        "nodeSelector": {
            "cloud.google.com/gke-tpu-accelerator": "tpu-v5-lite-podslice",
            "cloud.google.com/gke-tpu-topology": {4: "4x4", 64: "16x16"}[vms],
        },
        "containers": [
            {
                "name": "jax-tpu",
                "command": ["bash", "-c", "python3 train.py steps=100"],
                "resources": {"limits": {"google.com/tpu": "4"}},
            }
        ],
    }
    job = {"spec": {"parallelism": vms, "template": {"spec": pod}}}
    return {
        "metadata": {
            "name": name,
            "uid": f"uid-{name}",
            "creationTimestamp": "2026-01-05T10:00:00Z",
            "labels": {"kueue.x-k8s.io/queue-name": "multislice-queue"},
            "annotations": {"slicefleet/submitted-by": user} if user else {},
        },
        "spec": {
            "suspend": suspend,
            "replicatedJobs": [{"name": "slice-job", "replicas": slices, "template": job}],
        },
        "status": {
            "conditions": list(conditions),
            "restarts": restarts,
            "replicatedJobsStatus": [{"name": "slice-job", **counts}],
        },
    }


def running(name="run", **more):
    return jobset(name, ready=more.get("slices", 2), **more)


def succeeded(name="run", **more):
    return jobset(name, condition("Completed", reason="AllJobsCompleted"), succeeded=2, **more)


def failed(name="run", **more):
    return jobset(name, condition("Failed", reason="FailJobSetFailurePolicyAction"), **more)


def workload(name="run", *conditions, active=True):
    return {
        "metadata": {"name": f"jobset-{name}", "labels": {"kueue.x-k8s.io/job-uid": f"uid-{name}"}},
        "spec": {"active": active},
        "status": {"conditions": list(conditions)},
    }


def child_job(index, *conditions, name="run"):
    labels = {"jobset.sigs.k8s.io/jobset-name": name}
    return {
        "metadata": {"name": f"{name}-slice-job-{index}", "labels": labels},
        "status": {"conditions": list(conditions)},
    }


def pod(index=0, worker=0, *, name="run", suffix="aaaaa", exit_code=None, at=TIME, waiting=None):
    phase, state = "Running", {"running": {}}
    if waiting:
        phase, state = "Pending", {"waiting": {"reason": waiting}}
    elif exit_code is not None:
        phase = "Failed" if exit_code else "Succeeded"
        state = {"terminated": {"exitCode": exit_code, "reason": "Error", "finishedAt": at}}
    labels = {
        "jobset.sigs.k8s.io/jobset-name": name,
        "jobset.sigs.k8s.io/replicatedjob-name": "slice-job",
        "jobset.sigs.k8s.io/job-index": str(index),
        "batch.kubernetes.io/job-name": f"{name}-slice-job-{index}",
        "batch.kubernetes.io/job-completion-index": str(worker),
    }
    return {
        "metadata": {"name": f"{name}-slice-job-{index}-{worker}-{suffix}", "labels": labels},
        "status": {"phase": phase, "containerStatuses": [{"name": "jax-tpu", "state": state}]},
    }


def stamped(second, text, nanos=0):
    return f"2026-01-05T10:{second // 60 + 1:02}:{second % 60:02}.{nanos:09}Z {text}"


def entry(pod_name, time, payload, container="jax-tpu"):
    labels = {
        "project_id": "my-project",
        "location": "us-central2",
        "cluster_name": "dev",
        "namespace_name": "default",
        "pod_name": pod_name,
        "container_name": container,
    }
    return {
        "resource": {"type": "k8s_container", "labels": labels},
        "timestamp": time,
        "jsonPayload" if isinstance(payload, dict) else "textPayload": payload,
    }
