"""Which pools the program's transforms give other settings than the stack file does."""

import pulumi

from pulumi_slicefleet import _sdk
from pulumi_slicefleet.plain_data import value_at
from pulumi_slicefleet.pools.inputs import pool_inputs
from pulumi_slicefleet.pools.settings import FIELDS
from pulumi_slicefleet.resources import POOL
from pulumi_slicefleet.sizing.system_pool import node_pools
from pulumi_slicefleet.spec.fleet import FleetSpec


def transformed_pools(spec: FleetSpec) -> set[str]:
    """The set fills as they are registered. Call it last, so that it sees what the others did."""
    plans, found = {plan.name: plan for plan in node_pools(spec)}, set()

    async def look(args: pulumi.ResourceTransformArgs) -> None:
        if args.type_ == POOL and (plan := plans.get(args.name)):
            sent, planned = await _sdk.hook_value(args.props), pool_inputs(spec.site, plan)
            # What the cluster decides, and the stack file does not.
            paths = (row.input_path for row in FIELDS if not row.may_be_unknown)
            if any(value_at(sent, path) != value_at(planned, path) for path in paths):
                found.add(plan.name)

    if not _sdk.is_offline():
        pulumi.runtime.register_resource_transform(look)
    return found
