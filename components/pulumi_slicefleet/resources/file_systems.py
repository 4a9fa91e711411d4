"""The records of file systems, and of the peering by which a VPC reaches them."""

from typing import Any

from pulumi_slicefleet.effects import Effect, Rule
from pulumi_slicefleet.plain_data import Json, value_at
from pulumi_slicefleet.resources import made_up_outputs
from pulumi_slicefleet.resources.kind import KINDS, ResourceKind, declare, replacing, updating
from pulumi_slicefleet.spec.file_systems import FileSystem
from pulumi_slicefleet.spec.network import NetworkSpec
from pulumi_slicefleet.spec.site import Site

_INSTANCES = "projects/{project}/locations/{location}/instances"
_KEY = "storage.fileSystems"
_PLACED = (*replacing("project", key="gcp:project"), *replacing("location", key=_KEY))


def _grows(old: Any, new: Any) -> bool:
    return int(new) >= int(old)


# An instance is kept, so its name is never free for one with other settings.
LUSTRE = declare(
    ResourceKind(
        "gcp:lustre/instance:Instance",
        (
            *_PLACED,
            *replacing("instanceId", "perUnitStorageThroughput", "filesystem", key=_KEY),
            Rule("network", Effect.IMPOSSIBLE, "network.existing"),
            Rule("capacityGib", Effect.IMPOSSIBLE, _KEY, unless=_grows),
            *updating("labels"),
        ),
        _INSTANCES + "/{instanceId}",
        api="lustre",
        needs="has_lustre",
        holds_data=True,
        shares_its_ids=True,
        is_slow=True,
        labels_input="labels",
        outputs=made_up_outputs.lustre,
    )
)
FILESTORE = declare(
    ResourceKind(
        "gcp:filestore/instance:Instance",
        (
            *_PLACED,
            *replacing("tier", "fileShares.name", key=_KEY),
            # The provider would send an update to an instance of the new name.
            Rule("name", Effect.IMPOSSIBLE, _KEY),
            Rule("networks", Effect.IMPOSSIBLE, "network.existing"),
            Rule("fileShares.capacityGb", Effect.IMPOSSIBLE, _KEY, unless=_grows),
            *updating("labels"),
        ),
        _INSTANCES + "/{name}",
        api="file",
        needs="has_filestore",
        holds_data=True,
        shares_its_ids=True,
        is_slow=True,
        schema_version=1,
        labels_input="labels",
        outputs=made_up_outputs.filestore,
    )
)
FILE_SYSTEM_TYPES = {"lustre": LUSTRE, "filestore": FILESTORE}

PEERING_RANGE = declare(
    ResourceKind(
        "gcp:compute/globalAddress:GlobalAddress",
        (
            *replacing("project", key="gcp:project"),
            *replacing("name", "network", key="name"),
            *replacing("purpose", "addressType"),
            Rule("address", Effect.IMPOSSIBLE, "network.peeringRange"),
            Rule("prefixLength", Effect.IMPOSSIBLE, "network.peeringRange"),
        ),
        "projects/{project}/global/addresses/{name}",
        api="compute",
        needs="makes_file_systems",
        may_be_kept=True,
        labels_input="labels",
        outputs=made_up_outputs.self_link,
    )
)
PEERING = declare(
    ResourceKind(
        "gcp:servicenetworking/connection:Connection",
        (*replacing("network", key="name"), *replacing("service")),
        "{network}:{service}",
        api="servicenetworking",
        needs="makes_file_systems",
        may_be_kept=True,
        may_repeat=True,
    )
)


def lookup_name(file_system: FileSystem) -> str:
    return KINDS[FILE_SYSTEM_TYPES[file_system.kind]].lookup_name(file_system.id)


def peering_range_lookup_name(network: NetworkSpec, site: Site) -> str:
    return KINDS[PEERING_RANGE].lookup_name(network.peering_range_id(site))


def size_in(inputs: Json) -> int:
    """In GiB, of either kind of instance. 0 for anything else."""
    return int(inputs.get("capacityGib") or value_at(inputs, "fileShares.capacityGb") or 0)
