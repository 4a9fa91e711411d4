"""The project can be made, its budget is realistic, and alerts reach someone."""

from collections.abc import Iterator

from pulumi_slicefleet.findings import Finding
from pulumi_slicefleet.sizing.cost import HOURS_A_MONTH, has_own_prices, slices_usd_per_hour
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.wording import quoted

_SHORTEST_PROJECT_ID = 6
_NOT_IN_NEW_IDS = (":", "google", "ssl")


def new_project(spec: FleetSpec) -> Iterator[Finding]:
    if not (spec.project and spec.project.create):
        return
    project, key = spec.project_id, ("gcp:project",)
    if len(project) < _SHORTEST_PROJECT_ID or any(text in project for text in _NOT_IN_NEW_IDS):
        message = f"A new project cannot have the ID {quoted(project)}."
        fix = "Use 6 to 30 lowercase letters, digits and hyphens, without `google` or `ssl`."
        yield Finding("error", "invalid-name", key, message, fix)
    if spec.tpu_vms:
        message = "A new project has little or no TPU quota, so its slices would fail."
        fix = "Bring it up with `count: 0`, ask for the quota, then raise the count."
        yield Finding("note", "new-project-quota", ("project", "create"), message, fix)


def budget(spec: FleetSpec) -> Iterator[Finding]:
    if not (spec.project and spec.project.budget):
        return
    amount, usd_per_hour = spec.project.budget.monthly_amount, slices_usd_per_hour(spec.pools())
    if usd_per_hour and usd_per_hour * HOURS_A_MONTH > amount:
        prices = "your prices" if has_own_prices(spec.pools()) else "list prices"
        yield Finding(
            "note",
            "budget-passed",
            ("project", "budget", "monthlyAmount"),
            f"At {prices} the slices spend ${amount:,} in {amount / usd_per_hour:,.0f} hours.",
            "A budget only sends mail. Park the fleet between runs, or raise the amount.",
        )


def someone_is_told(spec: FleetSpec) -> Iterator[Finding]:
    if spec.monitoring and not (spec.monitoring.emails or spec.monitoring.channels):
        yield Finding(
            "warning",
            "no-channel",
            ("monitoring", "emails"),
            "Alerts will show in the console, and reach nobody.",
            "Add `emails` or `channels`.",
            involves=(("monitoring", "channels"),),
        )


def channels_are_near(spec: FleetSpec) -> Iterator[Finding]:
    for index, channel in enumerate(spec.monitoring.channels if spec.monitoring else ()):
        project = channel.split("/")[1]
        if project != spec.project_id and not project.isdigit():  # a number may be this project's
            yield Finding(
                "warning",
                "foreign-channel",
                ("monitoring", "channels", str(index)),
                f"This channel is in {quoted(project)}, and an alert uses its own project's.",
                f"Make the channel in {spec.project_id}.",
                involves=(("gcp:project",),),
            )


RULES = (new_project, budget, someone_is_told, channels_are_near)
