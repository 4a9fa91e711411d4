import shutil
import sys
import textwrap
from collections import Counter
from typing import Annotated

import typer

from pulumi_slicefleet.checks.report import Report
from pulumi_slicefleet.findings import Finding, spell_key
from pulumi_slicefleet.sizing.totals import Totals
from pulumi_slicefleet.wording import counted
from slicefleet import api
from slicefleet.commands.options import JsonOption, StackArgument
from slicefleet.commands.terminal import print_json, say

_COLORS = {"error": "red", "warning": "yellow", "note": "cyan"}
_NO_TOTALS = dict.fromkeys(("slices", "vms", "chips", "usdPerHour"))
_SUMMARY = ("cost", "quota", "network-capacity")
"""The codes of the notes that everyone needs before a first `up`."""


def check(
    stack: StackArgument,
    notes: Annotated[
        bool, typer.Option("--notes", help="Print every note in full, in place of the summary.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Find what would fail, and say what the fleet needs and costs. Takes no credentials."""
    report = api.check(stack)
    totals = report.totals
    if as_json:
        print_json(
            {
                "ok": report.ok,
                "findings": [finding.as_json() for finding in report.findings],
                "totals": totals.as_json() if totals else _NO_TOTALS,
            }
        )
    else:
        for finding in report.findings:
            if notes or finding.level != "note":
                _show(finding)
        if report.ok and not notes:
            _summarize([finding for finding in report.findings if finding.level == "note"])
        say(_verdict(report, totals), color="green" if report.ok else "red", bold=True)
    if not report.ok:
        raise typer.Exit(1)


def _show(finding: Finding) -> None:
    heading = filter(None, [finding.place, finding.level, spell_key(finding.key)])
    say(f"{': '.join(heading)} [{finding.code}]", color=_COLORS[finding.level])
    say(_indented(finding.message))
    if finding.fix:
        say(_indented(finding.fix if finding.level == "note" else f"fix: {finding.fix}"))
    say()


def _summarize(notes: list[Finding]) -> None:
    say("Summary", color=_COLORS["note"])
    for code in _SUMMARY:
        for note in notes:
            if note.code == code:
                say(_indented(note.message))
    if others := [note.code for note in notes if note.code not in _SUMMARY]:
        more = counted(len(others), "more note")
        say(_indented(f"`--notes` shows {more}: {', '.join(dict.fromkeys(others))}."))
    say()


def _indented(text: str) -> str:
    """Wrapped for a person; left on one line for grep."""
    if not sys.stdout.isatty():
        return f"  {text}"
    width = min(100, shutil.get_terminal_size().columns)
    lines = textwrap.wrap(text, max(20, width - 2), break_long_words=False, break_on_hyphens=False)
    return "\n".join(f"  {line}" for line in lines)


def _verdict(report: Report, totals: Totals | None) -> str:
    levels = Counter(finding.level for finding in report.findings)
    warnings = counted(levels["warning"], "warning")
    if not (report.ok and totals):
        return f"Refused: {counted(levels['error'], 'error')}, {warnings}."
    usd = totals.usd_per_hour
    cost = "cost unknown" if usd is None else f"${usd:,.2f} an hour"
    return (
        f"OK: {counted(totals.slices, 'slice')}, {counted(totals.vms, 'TPU VM')}, "
        f"{counted(totals.chips, 'chip')}, {cost}; {warnings}."
    )
