"""Refuse, before anything changes, a run that would lose what nobody agreed to lose."""

from collections.abc import Collection

from pulumi_slicefleet.changes import refusals
from pulumi_slicefleet.changes.adopted import require_the_record
from pulumi_slicefleet.changes.applied import Applied
from pulumi_slicefleet.changes.consent import Consent
from pulumi_slicefleet.changes.losses import Loss, losses
from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.errors import UnreachableError
from pulumi_slicefleet.observe.adopted import claiming
from pulumi_slicefleet.observe.model import FleetReader, LiveCluster
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.site import Site


def guard(
    spec: FleetSpec, reader: FleetReader, applied: Applied | None, consent: Consent
) -> list[Loss]:
    """The losses that this run may go on to cause. Raises if there is any other."""
    site = applied.site if applied else spec.site
    reader = claiming(reader, spec.adopted)
    live = reader.cluster(site)
    require_the_record(spec, applied, live)
    target = live if site.cluster_id == spec.site.cluster_id else reader.cluster(spec.site)
    if target and target.fleet != spec.name:
        raise refusals.foreign_cluster(spec.site)
    if live is None:
        # A move that failed half way left the old place in the outputs, and the fleet in the new.
        return guard(spec, reader, None, consent) if target else []

    found = losses(spec, applied, live)
    for loss in found:
        if loss.op is Effect.IMPOSSIBLE:
            raise refusals.impossible(loss)
    is_protected = applied.deletion_protection if applied else spec.cluster.deletion_protection
    unnamed = [loss for loss in found if not _is_named(loss, consent)]
    unasked = [loss for loss in unnamed if not (loss.is_asked_for or _never_came_up(loss))]
    if unasked:
        raise refusals.needs_consent(unasked, live, is_protected)
    if is_protected and any(loss.pool is None for loss in found):
        raise refusals.protected(site, f"This edit replaces it ({found[0].why}).")

    _require_idle({loss.pool.name for loss in unnamed if loss.pool}, reader, site, live)
    return found


def guard_recreate(
    spec: FleetSpec, reader: FleetReader, pool_names: Collection[str], consent: Consent
) -> None:
    """Naming a slice to rebuild is consent to lose it while idle, and not from under a job."""
    groups = {pool.name: pool.group for pool in spec.pools()}
    for name in pool_names:
        if name not in groups:
            raise refusals.no_such_slice(name, list(groups))
    leaving = {name for name in pool_names if not consent.covers(name, groups[name])}
    if leaving and reader.cluster(spec.site):
        _require_idle(leaving, reader, spec.site)


def guard_destroy(
    site: Site, reader: FleetReader, applied: Applied | None, consent: Consent
) -> None:
    """`site` is the stack file's; what goes is what the stack made last."""
    site = applied.site if applied else site
    if applied and applied.deletion_protection:
        raise refusals.protected(site, "Nothing was deleted.")
    reader = claiming(reader, applied.adopted if applied else None)
    live = None if consent.everything else reader.cluster(site)
    if live is None:
        return
    leaving = {
        name
        for name, pool in live.pools.items()
        if (pool.group or pool.shape) and not consent.covers(name, pool.group)
    }
    _require_idle(leaving, reader, site)


def _never_came_up(loss: Loss) -> bool:
    """It has nothing to lose, and an edit is how a stock-out is cured. An adopted pool was up."""
    return bool(loss.pool and loss.pool.status == "ERROR" and not loss.pool.is_adopted)


def _is_named(loss: Loss, consent: Consent) -> bool:
    return consent.covers(loss.pool.name, loss.pool.group) if loss.pool else consent.everything


def _require_idle(
    leaving: set[str], reader: FleetReader, site: Site, choose_from: LiveCluster | None = None
) -> None:
    if not leaving:
        return
    try:
        jobs = reader.jobs(site)
    except UnreachableError as error:
        raise refusals.cannot_ask(leaving, error) from error
    if any(job.pools & leaving for job in jobs):
        raise refusals.busy(leaving, jobs, choose_from)
