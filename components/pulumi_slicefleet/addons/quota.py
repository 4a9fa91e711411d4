"""A queue's quota: the chips of each shape."""

from collections.abc import Mapping
from typing import Any

from pulumi_slicefleet.sizing.quantities import quantity
from pulumi_slicefleet.spec.cluster_plan import ClusterPlan
from pulumi_slicefleet.spec.names import TPU_RESOURCE
from pulumi_slicefleet.spec.quotas import Quota


def resource_groups(slices: Mapping[Quota, int], cluster: ClusterPlan) -> list[dict[str, Any]]:
    """Kubernetes replaces this list whole, so it also holds what else an adopted queue had."""
    chips = dict.fromkeys(cluster.found_flavors.values(), 0)
    chips |= {each.flavor(cluster): count * each.shape.chips for each, count in slices.items()}
    groups = [each.model_dump(mode="json", by_alias=True) for each in cluster.found_quota]
    of_chips = next((each for each in groups if TPU_RESOURCE in each["coveredResources"]), None)
    if of_chips is None:
        groups.insert(0, of_chips := {"coveredResources": [TPU_RESOURCE], "flavors": []})

    quotas = {flavor["name"]: flavor["resources"] for flavor in of_chips["flavors"]}
    # Kueue wants each flavor of a group to have a quota for all of the group's resources.
    model = next(iter(quotas.values()), [{"name": TPU_RESOURCE}])
    for name, count in chips.items():
        quotas[name] = [
            quota | {"nominalQuota": quantity(count)}
            if quota.get("name") == TPU_RESOURCE
            else quota
            for quota in quotas.get(name, model)
        ]
    of_chips["flavors"] = [{"name": name, "resources": each} for name, each in quotas.items()]
    return [group for group in groups if group["flavors"]]


def shared_groups(
    slices: Mapping[Quota, int], cluster: ClusterPlan, may_borrow: Mapping[Quota, int] | None = None
) -> list[dict[str, Any]]:
    """For a member of the cohort, or the cohort itself. With no `may_borrow` there is no limit.

    Where an adopted queue has quota for CPUs and memory, Kueue counts those, so these have it too.
    """
    ours = {quota.flavor(cluster): quota for quota in slices}
    groups = []
    for group in resource_groups(slices, cluster):
        if TPU_RESOURCE in group["coveredResources"]:
            group["flavors"] = [each for each in group["flavors"] if each["name"] in ours]
            if may_borrow is not None:
                for flavor in group["flavors"]:
                    quota = ours[flavor["name"]]
                    _limit_borrowing(flavor, may_borrow.get(quota, 0) * quota.shape.chips)
        if group["flavors"] and {TPU_RESOURCE, "cpu", "memory"} & set(group["coveredResources"]):
            groups.append(group)
    return groups


def _limit_borrowing(flavor: dict[str, Any], chips: int) -> None:
    (resource,) = (each for each in flavor["resources"] if each["name"] == TPU_RESOURCE)
    resource["borrowingLimit"] = quantity(chips)
