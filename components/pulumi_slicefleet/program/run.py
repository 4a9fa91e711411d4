"""One run of the program."""

import asyncio
import os
from collections.abc import Mapping
from typing import Any

import pulumi

from pulumi_slicefleet import environment
from pulumi_slicefleet._sdk import short_call_stacks
from pulumi_slicefleet.changes import applied
from pulumi_slicefleet.changes.applied import Applied
from pulumi_slicefleet.changes.consent import Consent
from pulumi_slicefleet.changes.guards import guard
from pulumi_slicefleet.checks.report import check_config
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.fleet import Fleet
from pulumi_slicefleet.gc_tuning import collect_seldom
from pulumi_slicefleet.observe.caching import CachingReader
from pulumi_slicefleet.observe.model import FleetReader
from pulumi_slicefleet.observe.readers import reader_for
from pulumi_slicefleet.program.config import current_config
from pulumi_slicefleet.program.parallelism import warn_of_waves
from pulumi_slicefleet.program.previous_run import FirstRun, last_applied, previous_outputs
from pulumi_slicefleet.program.unchanged_pools import leaving_unchanged
from pulumi_slicefleet.stackfile.config import StackConfig
from pulumi_slicefleet.wording import counted


def main() -> None:
    """Deploy the fleet that the current stack describes."""
    collect_seldom()

    async def run() -> None:
        try:
            config = current_config()
            await deploy(config, reader_for(config.values or {}))
        except SlicefleetError as error:
            # Pulumi prints this kind without a traceback. Logging an error would stop nothing.
            raise pulumi.RunError(str(error)) from None

    pulumi.run(run)


async def deploy(config: StackConfig, reader: FleetReader) -> Fleet:
    """Every refusal is raised before the first real resource is registered."""
    report = check_config(config)
    spec = report.valid_spec()
    for finding in report.findings:
        if finding.level == "warning":
            pulumi.log.warn(str(finding))

    previous = await previous_outputs()
    consent = Consent.parse([os.environ.get(environment.ALLOW_LOSS, "")])
    before = CachingReader(reader)
    first_run = FirstRun(Applied.of(spec))
    last = await last_applied(spec, previous, first_run, before)
    lost = await asyncio.to_thread(guard, spec, before, last, consent)
    warn_of_waves(spec, before.cluster(spec.site), lost)

    # One name whatever the fleet's, so that a rename does not have to delete the protected guard.
    with short_call_stacks():
        fleet = Fleet(
            "fleet",
            spec,
            reader=before if pulumi.runtime.is_dry_run() else reader,
            secrets={key[0] for key in config.secrets},
            opts=leaving_unchanged(set(os.environ.get(environment.HOLD, "").split(","))).merge(
                # So that a destroy that is refused does not delete the note first.
                pulumi.ResourceOptions(depends_on=[first_run])
            ),
        )
    await _export(fleet, previous)
    await fleet.deletion_guard.urn.future()
    _require_healthy(await fleet.supply.failures)
    return fleet


async def _export(fleet: Fleet, previous: Mapping[str, Any]) -> None:
    outputs = {**fleet.outputs(), applied.OUTPUT: Applied.of(fleet.spec).as_output()}
    if not (pulumi.runtime.is_dry_run() or await fleet.cluster.kubeconfig.is_known()):
        # The cluster's step failed. One unknown output would hide them all from the next run.
        outputs["kubeconfig"] = pulumi.Output.secret(previous.get("kubeconfig"))
        outputs[applied.OUTPUT] = previous.get(applied.OUTPUT, outputs[applied.OUTPUT])
    for name, value in outputs.items():
        pulumi.export(name, value)


def _require_healthy(failures: Mapping[str, str]) -> None:
    if not failures:
        return
    lines = "".join(f"\n  - {name}: {reason}" for name, reason in failures.items())
    message = f"{counted(len(failures), 'slice')} cannot be used; the quota counts the rest.{lines}"
    if pulumi.runtime.is_dry_run():
        pulumi.log.warn(message)
    else:
        raise SlicefleetError(f"{message}\n", "`slicefleet up` waits for or rebuilds them.")
