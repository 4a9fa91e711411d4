"""The cohort in which teams lend each other their idle slices."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from pulumi_slicefleet.addons.kueue import IN_THE_COHORT, Kueue
from pulumi_slicefleet.addons.options import in_cluster, kueue_object
from pulumi_slicefleet.addons.quota import shared_groups
from pulumi_slicefleet.cloud.cluster import AnyCluster
from pulumi_slicefleet.cloud.slice_supply import SliceSupply
from pulumi_slicefleet.plain_data import merge
from pulumi_slicefleet.sizing.shares import Shares, counts_by_name, shares_of
from pulumi_slicefleet.spec.cluster_plan import ClusterPlan
from pulumi_slicefleet.spec.names import BROKEN_SLICES_QUEUE, COHORT, COMMON
from pulumi_slicefleet.spec.teams import TeamSpec, namespace_of

SharesBefore = Mapping[str, Mapping[str, int]]
"""As `counts_by_name` gave them."""


class TeamQueues:
    """A ClusterQueue for each team's share, and the Cohort for the common slices."""

    def __init__(
        self,
        prefix: str,
        teams: Mapping[str, TeamSpec],
        *,
        cluster: AnyCluster,
        supply: SliceSupply,
        kueue: Kueue,
        before: SharesBefore,
        parent: pulumi.Resource,
    ) -> None:
        self.shares: pulumi.Output[Shares] = supply.by_quota.apply(
            partial(shares_of, teams, supply.quota_of)
        )
        # Pulumi deletes last, so a team that leaves has its queue emptied, and deleted next time.
        leaving = [name for name, had in before.items() if had and name not in (*teams, COMMON)]
        shares = self.shares.apply(
            lambda now: {**now, **{name: dict.fromkeys(now[COMMON], 0) for name in leaving}}
        )

        def make(kind: str, name: str, spec: Any, after: Any) -> "k8s.apiextensions.CustomResource":
            options = in_cluster(cluster, parent, after)
            return kueue_object(f"{prefix}-{name}", kind, name, shares.apply(spec), options)

        # The default queue waits for the pools, and gives its quota up before any other gets it.
        spec = partial(_for_placeholders, kueue.plan)
        first = make("ClusterQueue", BROKEN_SLICES_QUEUE, spec, [kueue.cluster_queue])
        turns = shares.apply(partial(_turns, before))

        def ahead_of(holder: str, turn: Mapping[str, int]) -> list[pulumi.Resource]:
            return [first, *(self.holders[name] for name in turn if turn[name] < turn[holder])]

        self.holders: dict[str, k8s.apiextensions.CustomResource] = {
            name: make(
                "ClusterQueue",
                namespace_of(name),
                partial(_for_a_team, kueue.plan, name, name in teams and teams[name].borrow),
                turns.apply(partial(ahead_of, name)),
            )
            for name in (*teams, *leaving)
        }
        self.holders[COMMON] = make(
            "Cohort",
            COHORT,
            lambda now: {"resourceGroups": shared_groups(now[COMMON], kueue.plan)},
            turns.apply(partial(ahead_of, COMMON)),
        )


def _turns(before: SharesBefore, shares: Shares) -> dict[str, int]:
    """Shares fall before any rises, or Kueue could admit a job to slices that are taken."""
    return {name: _turn(before.get(name, {}), own) for name, own in counts_by_name(shares).items()}


def _turn(before: Mapping[str, int], now: Mapping[str, int]) -> int:
    """One that gains in one type and loses in another comes between the others."""
    changes = [now.get(kind, 0) - before.get(kind, 0) for kind in (*before, *now)]
    return 0 if all(each <= 0 for each in changes) else 1 if min(changes) < 0 else 2


def _for_a_team(
    cluster: ClusterPlan, name: str, may_borrow: bool, shares: Shares
) -> dict[str, Any]:
    own = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace_of(name)}},
        "resourceGroups": shared_groups(shares[name], cluster, None if may_borrow else {}),
        # Small jobs may overtake a large one, and give way once it fits. A strict order would let
        # a job that is larger than the share block those that are not.
        "preemption": {"withinClusterQueue": "LowerOrNewerEqualPriority"},
    }
    return merge(own, IN_THE_COHORT)


def _for_placeholders(cluster: ClusterPlan, shares: Shares) -> dict[str, Any]:
    whole = {quota: sum(own[quota] for own in shares.values()) for quota in shares[COMMON]}
    return {
        "cohortName": COHORT,
        # Kueue counts what a held queue has, and takes none of it back for an owner.
        "stopPolicy": "Hold",
        "resourceGroups": shared_groups(dict.fromkeys(whole, 0), cluster, whole),
    }
