"""Slices that the stack no longer has, and that still stand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pulumi
import pulumi_gcp as gcp

from pulumi_slicefleet.cloud.cluster import Cluster
from pulumi_slicefleet.cloud.input_names import inputs_of
from pulumi_slicefleet.observe.model import LivePool
from pulumi_slicefleet.resources.components import SLICE_GROUP


@dataclass(frozen=True)
class Changeover:
    """How far one run goes in taking old slices away and building new ones."""

    leaving: Sequence[LivePool] = ()
    """What stands, and is not in the spec."""
    held: frozenset[str] = frozenset()
    """Those of them that a later run deletes."""
    unbuilt: frozenset[str] = frozenset()
    """Slices of the spec that a later run builds."""


def keep_held_slices(
    changeover: Changeover,
    cluster: Cluster,
    groups: Mapping[str, pulumi.Resource],
    opts: pulumi.ResourceOptions,
) -> list[pulumi.Resource]:
    """Declare each under its old URN with its old inputs, or the engine would delete it."""
    site, parents = cluster.site, dict(groups)
    kept: list[pulumi.Resource] = []
    for pool in (each for each in changeover.leaving if each.name in changeover.held):
        group = pool.group or ""
        if group not in parents:
            parents[group] = pulumi.ComponentResource(SLICE_GROUP, site.child(group), None, opts)
        unchanged = pulumi.ResourceOptions(
            parent=parents[group],
            ignore_changes=inputs_of(gcp.container.NodePoolArgs),
            delete_before_replace=True,
        )
        kept.append(
            gcp.container.NodePool(
                pool.name,
                name=pool.name,
                project=site.project,
                location=site.region,
                cluster=cluster.cluster.name,
                node_count=0,
                opts=unchanged,
            )
        )
    return kept
