"""Where a fleet is, and every name that follows from its own."""

import hashlib

from pulumi_slicefleet.spec.base import Spec
from pulumi_slicefleet.spec.fields import Name, ProjectId, Zone

_LONGEST_ACCOUNT_ID = 30


def region_of(zone: str) -> str:
    return zone.rpartition("-")[0]


def pool_index(pool_name: str) -> int:
    digits = pool_name.rpartition("-")[2]
    return int(digits) if digits.isdecimal() else 0


def service_account_email(project: str, account_id: str) -> str:
    # A project under a domain, `example.com:p`, has its accounts at `p.example.com`.
    host = ".".join(reversed(project.split(":")))
    return f"{account_id}@{host}.iam.gserviceaccount.com"


class Site(Spec):
    """A cluster's name and place."""

    name: Name
    """The cluster's name, and the prefix of every other name."""
    project: ProjectId
    zone: Zone
    """Where nodes go unless they say otherwise. The control plane spans its region."""

    @classmethod
    def of_cluster(cls, cluster_id: str) -> "Site":
        """Good for asking about that cluster. An ID names no zone, so any of its region serves."""
        _, project, _, location, _, name = cluster_id.split("/")
        zone = location if location[-2:-1] == "-" else f"{location}-a"
        return cls.model_construct(name=name, project=project, zone=zone)

    @property
    def region(self) -> str:
        return region_of(self.zone)

    @property
    def cluster_id(self) -> str:
        return f"projects/{self.project}/locations/{self.region}/clusters/{self.name}"

    def pool_id(self, pool: str) -> str:
        """The only spelling that is safe to import by: another can delete the live pool."""
        return f"{self.cluster_id}/nodePools/{pool}"

    def child(self, suffix: str) -> str:
        return f"{self.name}-{suffix}"

    def pool_name(self, group: str, index: int) -> str:
        return self.child(f"{group}-{index}")

    @property
    def system_pool_name(self) -> str:
        return self.child("system")

    @property
    def xpk_config_maps(self) -> tuple[str, str]:
        return self.child("resources-configmap"), self.child("metadata-configmap")

    @property
    def node_account_id(self) -> str:
        """Account IDs are shorter than cluster names, so a long name ends in its own digest."""
        account_id = self.child("nodes")
        if len(account_id) <= _LONGEST_ACCOUNT_ID:
            return account_id
        digest = hashlib.sha256(self.name.encode()).hexdigest()[:6]
        return f"{self.name[:17]}-{digest}-nodes"

    @property
    def node_account_email(self) -> str:
        return service_account_email(self.project, self.node_account_id)

    @property
    def workload_pool(self) -> str:
        return f"{self.project}.svc.id.goog"
