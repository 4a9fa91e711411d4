"""The people whom a stack names are in Google groups, and GKE can see who they are."""

from collections.abc import Iterator, Sequence

from pulumi_slicefleet.findings import Finding, Key
from pulumi_slicefleet.spec.fleet import FleetSpec

_SINGLE_ACCOUNTS = (".gserviceaccount.com", "@gmail.com", "@googlemail.com")
"""No group's address ends so. In a company's domain, a person's looks like a group's."""


def members_are_known(spec: FleetSpec) -> Iterator[Finding]:
    if spec.project and spec.project.security_group:
        return
    if spec.project and spec.project.researchers:
        yield _no_security_group(
            "Researchers", ("project", "researchers"), spec.project.researchers
        )
    if spec.teams:
        yield _no_security_group("Teams", ("teams",), next(iter(spec.teams.values())).members)


def _no_security_group(who: str, key: Key, groups: Sequence[str]) -> Finding:
    domain = groups[0].partition("@")[2]
    return Finding(
        "warning",
        "no-security-group",
        ("project", "securityGroup"),
        f"{who} cannot submit jobs until GKE can look up who is in their groups.",
        f"Make gke-security-groups@{domain}, add their groups to it, and name it here.",
        involves=(key,),
    )


def no_single_accounts(spec: FleetSpec) -> Iterator[Finding]:
    lists: dict[Key, Sequence[str]] = {
        ("teams", name, "members"): team.members for name, team in spec.teams.items()
    }
    if spec.project:
        lists["project", "operators"] = spec.project.operators
        lists["project", "researchers"] = spec.project.researchers
    for key, addresses in lists.items():
        for address in addresses:
            if address.endswith(_SINGLE_ACCOUNTS):
                message = f"{address} is a single account, and only groups get these rights."
                fix = "Put the account into a Google group, and list that group."
                yield Finding("warning", "not-a-group", key, message, fix)


RULES = (members_are_known, no_single_accounts)
