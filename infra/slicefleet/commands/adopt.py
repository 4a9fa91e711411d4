"""`slicefleet adopt`."""

import os
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from pulumi_slicefleet.errors import UsageError
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.stackfile.explain import explain
from pulumi_slicefleet.wording import counted
from slicefleet.adopt import report
from slicefleet.caller import Caller, DeclinedError
from slicefleet.commands.deploy.asking import agrees, passphrase_prompt, require_a_terminal
from slicefleet.commands.deploy.display import Display
from slicefleet.commands.deploy.session import refusals_reported
from slicefleet.commands.next_steps import show_next
from slicefleet.commands.options import JsonOption, PreviewOption
from slicefleet.commands.signals import StopOnSignals
from slicefleet.commands.terminal import print_json, say
from slicefleet.stacks import load_stack

_FLAGS = {"name": "CLUSTER", "project": "--project", "zone": "--zone"}


def adopt(
    cluster: Annotated[str, typer.Argument(metavar="CLUSTER", help="The live cluster's name.")],
    project: Annotated[str, typer.Option(help="The Google Cloud project's ID.")],
    zone: Annotated[str, typer.Option(help="Where its slices are, as xpk's --zone.")],
    stack: Annotated[str, typer.Option(help="The new stack's name.")],
    folder: Annotated[
        Path, typer.Option("--dir", help="The project's folder; made if it is missing.")
    ] = Path(),
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    preview: PreviewOption = False,
    as_json: JsonOption = False,
) -> None:
    """Take over a cluster that xpk or gcloud made. Changes nothing in the cloud."""
    from slicefleet.adopt.proposal import propose
    from slicefleet.adopt.survey import survey
    from slicefleet.adopt.takeover import begun_before, import_into_state
    from slicefleet.scaffold.files import stack_path, write_stack

    with refusals_reported():
        site, display = _site(cluster, project, zone), Display(aside=as_json)
        path = Path(os.path.relpath(stack_path(folder, stack)))
        begun = begun_before(folder, stack, site)
        if not (yes or preview):
            require_a_terminal()
        proposal = None if begun else propose(survey(site))
        if proposal:
            plan, shown = report.as_json(proposal), list(report.lines(proposal, path))
        else:
            assert begun
            plan = {
                "slices": sorted(begun.spec.cluster_plan.adopted_pools, key=lambda n: (len(n), n))
            }
            shown = [
                f"{path} is already written, and stays as it is.",
                f"Read {cluster} into the state again. If an `up` has run since, do nothing.",
            ]
        for line in shown:
            display.line(line)

        written, imported = [], 0
        if not preview:
            if not (yes or agrees(f"Adopt {cluster} as the stack {stack}?")):
                raise DeclinedError
            written = write_stack(folder, stack, proposal.text) if proposal else []
            caller = Caller(display.show, StopOnSignals(), passphrase_prompt())
            imported = import_into_state(load_stack(path.absolute()), caller)

    if as_json:
        changes = {"import": imported} if imported else {}
        result = {"ok": True, "preview": preview, "changes": changes, "failed": []}
        print_json(result | {"files": list(map(str, written)), "cluster": site.cluster_id} | plan)
    elif not preview:
        say(f"\nDone: {counted(imported, 'resource')} imported.", color="green", bold=True)
        show_next(folder, f"up {stack} --preview", f"status {stack}")


def _site(cluster: str, project: str, zone: str) -> Site:
    try:
        return Site(name=cluster, project=project, zone=zone)
    except ValidationError as error:
        finding = explain(error.errors()[0])
        raise UsageError(f"{_FLAGS[finding.key[0]]}: {finding.message}", finding.fix) from None
