"""From the plan of a node pool to its resource."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import pulumi
import pulumi_gcp as gcp
from pydantic.alias_generators import to_snake

from pulumi_slicefleet.plain_data import Json, merge
from pulumi_slicefleet.pools.inputs import pool_inputs
from pulumi_slicefleet.pools.model import NodePoolPlan
from pulumi_slicefleet.spec.site import Site

_snake_case = cache(to_snake)


def make_node_pool(
    site: Site, pool: NodePoolPlan, references: Json, opts: pulumi.ResourceOptions
) -> "gcp.container.NodePool":
    """`references` holds the inputs that are to come from other resources' outputs."""
    inputs = merge(pool_inputs(site, pool), references)
    # Users' transformations rely on these forms: `Args` on a slice, and dicts on other pools.
    as_args = {"nodeConfig"} if pool.role == "slice" else set()
    arguments = {
        _snake_case(name): _block("NodePool", name, value, name in as_args)
        for name, value in inputs.items()
    }
    # The name is fixed, and capacity for two at once is rarely to be had.
    options = opts.merge(pulumi.ResourceOptions(delete_before_replace=True))
    return gcp.container.NodePool(pool.name, **arguments, opts=options)


def _block(parent: str, name: str, value: Any, as_args: bool) -> Any:
    """An input as the SDK spells it. The keys of a map, which has no class, stay as they are."""
    path = f"{parent}{name[0].upper()}{name[1:]}"
    if not (isinstance(value, Mapping) and (args := getattr(gcp.container, f"{path}Args", None))):
        return value
    fields = {_snake_case(key): _block(path, key, each, as_args) for key, each in value.items()}
    return args(**fields) if as_args else fields
