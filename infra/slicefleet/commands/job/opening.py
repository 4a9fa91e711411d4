"""`Jobs`, as every `job` command opens it."""

from slicefleet.commands.notices import show_notice
from slicefleet.commands.terminal import warn
from slicefleet.jobs.api import Jobs


def open_jobs(stack: str, team: str | None, sandbox: bool) -> Jobs:
    return Jobs(stack, notify=warn, team=team, sandbox=sandbox, on_event=show_notice)
