"""Teams' shares exist, and so does what they are to use."""

from collections.abc import Iterator

from pulumi_slicefleet.findings import Finding, Key
from pulumi_slicefleet.sizing.shares import asked_of, slices_by_quota
from pulumi_slicefleet.spec.durations import whole_seconds_in
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.names import COMMON, DEFAULT_TEAM, IDLE, TEAM_PREFIX
from pulumi_slicefleet.spec.teams import LONGEST_GRACE_SECONDS
from pulumi_slicefleet.wording import counted, listed, suggestion

_LONGEST_NAME = 63 - len(TEAM_PREFIX)


def names(spec: FleetSpec) -> Iterator[Finding]:
    for name in spec.teams:
        if name in (DEFAULT_TEAM, COMMON, IDLE):
            message = f"Reports use the word `{name}` for what is no team's."
            yield Finding("error", "invalid-name", ("teams", name), message, "Use another name.")
        elif len(name) > _LONGEST_NAME:
            message = f"A namespace has room for a team's name of {_LONGEST_NAME} characters."
            yield Finding("error", "name-too-long", ("teams", name), message, "Use a shorter one.")


def shared_groups(spec: FleetSpec) -> Iterator[Finding]:
    for name, team in spec.teams.items():
        for group in team.share:
            at = ("teams", name, "share", group)
            if group not in spec.slices:
                fix = suggestion(group, list(spec.slices)) if spec.slices else "Add it there."
                message = f"`slices` has no group `{group}`."
                yield Finding("error", "no-such-group", at, message, fix, (("slices", group),))
            elif spec.slices[group].queued:
                message = "A queued group has no machines to guarantee."
                fix = "Remove this. Every team that may borrow can use the group."
                yield Finding("error", "share-of-queued", at, message, fix)
        if not (team.borrow or any(team.share.values())):
            message = "The team has no share and may not borrow, so none of its jobs can start."
            at_team = ("teams", name, "borrow")
            yield Finding("warning", "no-slices", at_team, message, "Give it one or the other.")


def shares_fit(spec: FleetSpec) -> Iterator[Finding]:
    """A parked type keeps its shares, so that parking stays an edit of one line."""
    quota_of = spec.quotas() if spec.teams else {}
    for quota, count in slices_by_quota(spec).items() if spec.teams else ():
        asked = {k: v for k, v in asked_of(quota, spec.teams, quota_of).items() if v}
        if count and (total := sum(asked.values())) > count:
            groups = [group for group, each in quota_of.items() if each == quota]
            largest = max(asked, key=asked.__getitem__)
            yield Finding(
                "error",
                "shares-above-fleet",
                ("teams", largest, "share"),
                f"The shares of {quota.name} add up to {total:,} "
                f"({listed([f'{team} {n:,}' for team, n in asked.items()])}), and the fleet has "
                f"{counted(count, 'slice')} of it, in {listed(groups)}.",
                f"Lower them by {total - count:,} in all, or raise `slices.{groups[0]}.count`.",
                tuple(("slices", group, "count") for group in groups),
            )


def storage(spec: FleetSpec) -> Iterator[Finding]:
    known = {"buckets": list(spec.buckets()), "fileSystems": list(spec.file_systems())}
    for name, team in spec.teams.items():
        for section, keys in (("buckets", team.buckets), ("fileSystems", team.file_systems)):
            there: Key = ("storage", section)
            for key in sorted(set(keys).difference(known[section])):
                yield Finding(
                    "error",
                    "no-such-bucket" if section == "buckets" else "no-such-file-system",
                    ("teams", name, section),
                    f"`storage.{section}` has no `{key}`.",
                    suggestion(key, known[section]) if known[section] else "Add it there.",
                    (there, (*there, key)),
                )


def grace_period(spec: FleetSpec) -> Iterator[Finding]:
    if spec.teams and whole_seconds_in(spec.jobs.grace_period) > LONGEST_GRACE_SECONDS:
        yield Finding(
            "error",
            "grace-period-too-long",
            ("jobs", "gracePeriod"),
            "An owner waits this long for a borrower to leave, so a team's job may not have it.",
            f"Use {LONGEST_GRACE_SECONDS // 60}m or less.",
            involves=(("teams",),),
        )


RULES = (names, shared_groups, shares_fit, storage, grace_period)
