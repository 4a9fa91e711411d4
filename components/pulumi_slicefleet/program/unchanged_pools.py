"""Leave some pools as they are, so that a change can reach a fleet a few slices at a time."""

from collections.abc import Collection

import pulumi
import pulumi_gcp as gcp

from pulumi_slicefleet.cloud.as_found import inputs_of
from pulumi_slicefleet.resources import POOL


def leaving_unchanged(pools: Collection[str]) -> pulumi.ResourceOptions:
    """Options for the fleet. Unlike `--target`, they let the quota follow each batch."""

    def hold(
        resource: pulumi.ResourceTransformationArgs,
    ) -> pulumi.ResourceTransformationResult | None:
        if resource.type_ != POOL or resource.name not in pools:
            return None
        # By name, which a provider heeds too: an adopted pool differs even from its old inputs.
        everything = inputs_of(gcp.container.NodePoolArgs)
        options = resource.opts.merge(pulumi.ResourceOptions(ignore_changes=everything))
        return pulumi.ResourceTransformationResult(resource.props, options)

    return pulumi.ResourceOptions(transformations=[hold])
