"""The last line of defence: which of the engine's own steps this run's guards have allowed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pulumi_slicefleet.changes import vetoes
from pulumi_slicefleet.changes.applied import Applied
from pulumi_slicefleet.changes.losses import Loss, harmful_differences
from pulumi_slicefleet.changes.orders import Orders
from pulumi_slicefleet.changes.steps import Step, harm_of, is_queue
from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.errors import UnreachableError
from pulumi_slicefleet.observe.model import FleetReader, LivePool
from pulumi_slicefleet.plain_data import grouped
from pulumi_slicefleet.resources import CLUSTER, POOL
from pulumi_slicefleet.resources.google import cluster_of
from pulumi_slicefleet.sizing.system_pool import node_pools
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.names import CLUSTER_QUEUE
from pulumi_slicefleet.spec.site import Site


@dataclass(frozen=True)
class Permit:
    """Each method takes a reader, whose answers should be no older than the question."""

    spec: FleetSpec
    applied: Applied | None
    orders: Orders
    lost: Sequence[Loss]
    """What the guards foresaw, and agreed to."""

    def require(self, steps: Iterable[Step], reader: FleetReader) -> None:
        """Raises unless all of these steps may be taken now."""
        self.require_now(self.losses(steps, reader), reader)

    def require_now(self, found: Sequence[Loss], reader: FleetReader) -> None:
        """Raises unless it is the turn of these agreed losses, and no job stops them."""
        if early := self.out_of_turn(found):
            raise vetoes.OutOfTurnError(early)
        self.require_idle(found, reader)

    def losses(self, steps: Iterable[Step], reader: FleetReader) -> list[Loss]:
        """What these steps destroy. Raises if nobody agreed to some of it."""
        found = [loss for step in steps for loss in self._losses_by(step, reader)]
        if refused := [loss for loss in found if not self._is_agreed(loss)]:
            raise vetoes.unforeseen(refused, reader)
        protected = {
            each.site.cluster_id
            for each in (self.applied.clusters if self.applied else ())
            if each.deletion_protection
        }
        for loss in found:
            is_whole = loss.key == CLUSTER and loss.op in ("delete", "replace")
            if is_whole and loss.site and loss.site.cluster_id in protected:
                raise vetoes.protected(loss.site)
        return found

    def out_of_turn(self, found: Sequence[Loss]) -> list[Loss]:
        """Those that would take a slice which this stage of a gradual change must leave."""
        return [
            loss
            for loss in found
            if loss.pool and loss.pool.is_for_work and not self.orders.lets_go(loss.pool.name)
        ]

    def only_if_idle(self, found: Iterable[Loss]) -> list[Loss]:
        """Those that a job would stop."""
        return [
            loss
            for loss in found
            if loss.pool and loss.pool.is_for_work
            if self.orders.spares_jobs or not self.orders.consent.covers_loss(loss)
        ]

    def require_idle(self, found: Iterable[Loss], reader: FleetReader) -> None:
        for site, alike in grouped(self.only_if_idle(found), lambda loss: loss.site).items():
            pools = {loss.pool.name: loss.pool for loss in alike if loss.pool}
            try:
                jobs = reader.jobs(site or self.spec.site)
            except UnreachableError as error:
                raise vetoes.cannot_ask(pools, error) from error
            if taken := [name for name, pool in pools.items() if any(j.is_on(pool) for j in jobs)]:
                raise vetoes.busy(taken, jobs)

    def _losses_by(self, step: Step, reader: FleetReader) -> Iterator[Loss]:
        """What is gone already is no loss."""
        if harm_of(step, is_slice=True) is None or (
            is_queue(step.type) and step.id != CLUSTER_QUEUE
        ):
            return
        if step.type not in (POOL, CLUSTER) and not is_queue(step.type):
            harm = harm_of(step)
            yield from [Loss(harm.op, None, step.id, vetoes.why(harm))] if harm else []
            return
        site = self._site_of(step)
        if (live := reader.cluster(site)) is None:
            return
        pool = live.pools.get(step.id.rpartition("/")[2]) if step.type == POOL else None
        harm = harm_of(step, is_slice=bool(pool and pool.group))
        if harm and step.type != POOL:
            yield Loss(harm.op, None, CLUSTER, vetoes.why(harm), site=site)
            for each in (each for each in live.pools.values() if each.is_for_work):
                yield Loss(harm.op, each, "", "with the cluster", site=site)
        elif harm and pool:
            yield Loss(harm.op, pool, "", vetoes.why(harm), site=site)

    def _site_of(self, step: Step) -> Site:
        known = [each.site for each in (self.applied.clusters if self.applied else ())]
        if is_queue(step.type):
            owners = (each for each in known if step.name == each.child(CLUSTER_QUEUE))
            return next(owners, self.spec.site)
        wanted = cluster_of(step.id)
        same = (each for each in (self.spec.site, *known) if each.cluster_id == wanted)
        return next(same, None) or Site.of_cluster(wanted)

    def _is_agreed(self, loss: Loss) -> bool:
        consent, pool = self.orders.consent, loss.pool
        if consent.covers_loss(loss) or (pool is None and vetoes.name_of(loss) in consent.names):
            return True
        if pool is None or not loss.site or loss.site.cluster_id != self.spec.site.cluster_id:
            return False
        return (
            pool.name in self.orders.stage.rebuilt
            or (pool.never_came_up and pool.fleet is not None)
            or any(
                each.pool and each.pool.name == pool.name and each.op is not Effect.UPDATE
                for each in self.lost
            )
            or self._is_edited_system_pool(pool)
        )

    def _is_edited_system_pool(self, live: LivePool) -> bool:
        """A change of the stack's `systemPool` or node account needs no flag."""
        plan = next((each for each in node_pools(self.spec) if each.name == live.name), None)
        if plan is None or plan.role != "system":
            return False
        account = self.spec.cluster.node_account(self.spec.site)
        overridden = self.applied.overridden if self.applied else ()
        was = live.settings.service_account
        is_new_account = was != account and not any(f": {was} -> " in each for each in overridden)
        return is_new_account or bool(harmful_differences(plan, live, overridden))
