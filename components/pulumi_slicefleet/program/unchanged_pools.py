"""Leave some pools as they are, so that a change can reach a fleet a few slices at a time."""

from collections.abc import Collection

import pulumi
import pulumi_gcp as gcp

from pulumi_slicefleet import _sdk
from pulumi_slicefleet.cloud.input_names import inputs_of
from pulumi_slicefleet.resources import POOL


def leaving_unchanged(pools: Collection[str]) -> pulumi.ResourceOptions:
    """Options for the fleet. Unlike `--target`, they let the quota follow each batch."""

    def ignoring(_: object, token: str, name: str, __: object) -> pulumi.ResourceOptions | None:
        if token != POOL or name not in pools:
            return None
        # By name, which a provider heeds too: a pool that we did not make differs from its inputs.
        return pulumi.ResourceOptions(ignore_changes=inputs_of(gcp.container.NodePoolArgs))

    return _sdk.editing_options(ignoring)
