"""Jobs, their logs and their manifests, for a person."""

import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

import typer
import yaml

from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec.names import DEFAULT_TEAM
from slicefleet.commands.terminal import print_json, printable, say
from slicefleet.jobs.aim import Aim
from slicefleet.jobs.state import Job, State
from slicefleet.progress.reading.decoding import without_colour

_HEADINGS = (
    *("NAME", "STATE", "SINCE", "CREATED", "USER", "PRIORITY", "QUEUE"),
    *("SLICES", "VMS", "UP", "DONE", "RESTARTS"),
)
_COLORS = {State.RUNNING: "green", State.FAILED: "red", State.PREEMPTED: "yellow"}


def show_table(jobs: Sequence[Job]) -> None:
    """A reason gets a line of its own, so that it is never cut short."""
    has_teams = any(job.team for job in jobs)
    headings = [*["TEAM"] * has_teams, *_HEADINGS]
    rows = [[*[job.team or DEFAULT_TEAM] * has_teams, *_row(job)] for job in jobs]
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]

    def padded(cells: Sequence[str]) -> str:
        return "  ".join(map(str.ljust, cells, widths)).rstrip()

    say(padded(headings), bold=True)
    for job, row in zip(jobs, rows, strict=True):
        say(padded(row), color=_COLORS.get(job.state))
        if job.reason:
            say(f"  {' '.join(job.reason.split())}")


def _row(job: Job) -> list[str]:
    return [
        *(job.name, job.state, _local(job.since), _local(job.created)),
        *(text or "-" for text in (job.user, job.priority, job.queue)),
        f"{job.slices} x {job.type}" if job.type else str(job.slices),
        *map(str, (job.vms, job.vms_running, job.vms_done, job.restarts)),
    ]


def _local(time: str) -> str:
    return datetime.fromisoformat(time).astimezone().strftime("%m-%d %H:%M")


def report_state(job: Job, as_json: bool) -> None:
    if as_json:
        print_json({"ok": True, "job": job.as_json()})
    else:
        say(f"{job.name} is {job.state}. {job.reason}".strip())


def report_end(
    stack: str, job: Job, as_json: bool, more: Json | None = None, *, sandbox: bool = False
) -> None:
    """Say how a job ended, and exit 1 unless it succeeded."""
    succeeded = job.state is State.SUCCEEDED
    if as_json:
        print_json({"ok": succeeded, "job": job.as_json(), **(more or {})})
    else:
        verb = "was cancelled" if job.state is State.CANCELLED else job.state
        say(f"{job.name} {verb}. {job.reason}".strip(), color="green" if succeeded else "red")
        if job.state is State.FAILED:
            which = Aim(stack, job.name, job.team, sandbox).job_words
            say(f"  See why: slicefleet job why {which}")
            say(f"  Its log: slicefleet job logs {which} --failed")
    if not succeeded:
        raise typer.Exit(1)


def show_log(lines: Iterable[str], *, beside_report: bool = False) -> None:
    """Unchanged into a file or pipe. A terminal gets plain text, and a bar's last state."""
    is_terminal = (sys.stderr if beside_report else sys.stdout).isatty()
    for line in lines:
        if is_terminal:
            line = printable(without_colour(line).rstrip("\r").rpartition("\r")[2])
        typer.echo(line, err=beside_report, color=True)


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Go reads some plain words (y, 1e3, 0o7) as something else than Python does.
        is_plain = re.fullmatch(r"[A-Za-z/][^\x85\u2028\u2029]+", data, re.S)
        style = ("|" if "\n" in data else None) if is_plain else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def represent_list(self, data: Iterable[object]) -> yaml.SequenceNode:
        are_numbers = all(isinstance(each, int) for each in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=are_numbers)

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(list, _Dumper.represent_list)


def as_yaml(manifest: Json) -> str:
    return yaml.dump(manifest, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
