"""Inputs that are not read back from GKE, and the marks by which a change to them is seen.

Someone's transform, or xpk, may have set the same inputs, and `raw` can be any input at all. So a
pool carries a digest of what the stack asked for, as a label of its nodes, and the guards compare
that. Labels change in place.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.plain_data import Json, leaves, merge, put_at
from pulumi_slicefleet.spec.nodes import Raw, TaintSpec

HARMLESS_INPUTS = ("autoscaling", "management", "upgradeSettings")
"""Those that `raw` may change on a live pool with no consent."""


class _HasKey(Protocol):
    """`Encryption`, or its spec."""

    @property
    def key(self) -> str: ...


@dataclass(frozen=True)
class CompanyRules:
    """What every pool of a fleet has."""

    key: str | None = None
    """The Cloud KMS key of its boot disks."""
    resource_labels: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, encryption: _HasKey | None, resource_labels: Mapping[str, str] | None) -> Self:
        return cls(encryption.key if encryption else None, resource_labels or {})


@dataclass(frozen=True)
class Mark:
    stack_key: str
    effect: Effect
    is_the_fleets: bool = False
    """Otherwise the key is below the pool's own section."""


RAW_MARK = "slicefleet/raw"
MARKS = {
    "slicefleet/key": Mark("encryption.key", Effect.REPLACE, is_the_fleets=True),
    "slicefleet/resource-labels": Mark("resourceLabels", Effect.RECREATE_NODES, is_the_fleets=True),
    "slicefleet/queued": Mark("queued", Effect.REPLACE),
    "slicefleet/evicting-taints": Mark("taints", Effect.UNKNOWN),
    RAW_MARK: Mark("raw", Effect.UNKNOWN),
}
"""By label."""


@dataclass(frozen=True)
class Extras:
    rules: CompanyRules = field(default_factory=CompanyRules)
    raw: Raw = field(default_factory=dict)
    is_queued: bool = False

    @property
    def inputs(self) -> Json:
        """To merge over a pool's others."""
        inputs: Json = {}
        put_at(inputs, "nodeConfig.bootDiskKmsKey", self.rules.key)
        put_at(inputs, "nodeConfig.resourceLabels", dict(self.rules.resource_labels) or None)
        put_at(inputs, "queuedProvisioning.enabled", self.is_queued or None)
        return merge(inputs, self.raw)

    def marks(self, taints: Sequence[TaintSpec], *, is_adopted: bool = False) -> dict[str, str]:
        """An adopted pool takes no `raw` at all until it is built again."""
        harmless = () if is_adopted else HARMLESS_INPUTS
        asked = {
            "encryption.key": self.rules.key,
            "resourceLabels": dict(self.rules.resource_labels),
            "queued": self.is_queued,
            "taints": sorted(
                (each.key, each.value) for each in taints if each.effect == "NoExecute"
            ),
            "raw": {path: each for path, each in leaves(self.raw) if path[0] not in harmless},
        }
        values = {label: asked[mark.stack_key] for label, mark in MARKS.items()}
        return {label: digest(value) for label, value in values.items() if value}


def digest(value: object) -> str:
    """The order of a mapping's keys is no change."""
    items = sorted(value.items()) if isinstance(value, Mapping) else value
    return hashlib.sha256(json.dumps(items, sort_keys=True, default=str).encode()).hexdigest()[:12]
