"""What the status of a Kubernetes object says. Messages are passed on, and never read."""

from collections.abc import Iterable

from pulumi_slicefleet.plain_data import Json


def condition(owner: Json | None, kind: str) -> Json:
    """Empty if there is none."""
    conditions = (owner or {}).get("status", {}).get("conditions") or ()
    return next((each for each in conditions if each["type"] == kind), {})


def if_true(owner: Json | None, kind: str) -> Json:
    found = condition(owner, kind)
    return found if found.get("status") == "True" else {}


def container_state(pod: Json, container: str) -> Json:
    """Has one key, `waiting`, `running` or `terminated`, or none."""
    statuses = pod.get("status", {}).get("containerStatuses") or ()
    return next((each.get("state", {}) for each in statuses if each["name"] == container), {})


def why_pending(pods: Iterable[Json]) -> str:
    """What holds these pods back, other than the time that starting takes."""
    for pod in pods:
        scheduled = condition(pod, "PodScheduled")
        if scheduled.get("status") == "False":
            return _explained(scheduled)
        status = pod.get("status", {})
        for each in (
            *status.get("initContainerStatuses", ()),
            *status.get("containerStatuses", ()),
        ):
            waiting = each.get("state", {}).get("waiting", {})
            if waiting.get("reason") not in (None, "ContainerCreating", "PodInitializing"):
                return _explained(waiting)
    return ""


def _explained(state: Json) -> str:
    return ": ".join(filter(None, [state.get("reason"), state.get("message")]))
