"""Where a live pool is not what its stack asks for, and what applying that would do."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic.alias_generators import to_snake

from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.findings import spell_key
from pulumi_slicefleet.pools.field import PoolField
from pulumi_slicefleet.pools.model import NodePoolPlan
from pulumi_slicefleet.pools.settings import SETTING_FIELDS, PoolSettings
from pulumi_slicefleet.wording import or_unset


@dataclass(frozen=True)
class Difference:
    key: str
    old: Any
    new: Any
    effect: Effect
    path: str = ""
    """For a pool, the input that carries it."""

    def __str__(self) -> str:
        return f"{self.key}: {or_unset(self.old)} -> {or_unset(self.new)}"


def differences(wanted: NodePoolPlan, live: PoolSettings) -> list[Difference]:
    """The worst first."""
    found = []
    for row in SETTING_FIELDS:
        old, new = getattr(live, row.name), getattr(wanted.settings, row.name)
        if row.is_same(old, new) or _is_left_alone(row, wanted, old):
            continue
        is_recorded = row.metadata_key and wanted.role == "slice"
        effect = Effect.REPLACE if is_recorded else row.effect
        found.append(Difference(_key(row, wanted), old, new, effect, row.input_path))
    return worst_first(found)


def worst_first(found: Iterable[Difference]) -> list[Difference]:
    return sorted(found, key=lambda each: -each.effect.severity)


def _is_left_alone(row: PoolField, wanted: NodePoolPlan, old: object) -> bool:
    is_unknown = row.may_be_unknown and old is None
    stays = row.stays_if_unsent and row.input_for(wanted.settings) is None
    return is_unknown or stays or not wanted.is_compared(row.name)


def _key(row: PoolField, pool: NodePoolPlan) -> str:
    return (
        row.stack_key if "." in row.stack_key else spell_key(pool.key_of(to_snake(row.stack_key)))
    )
