"""Who holds which chips, as lines for Cloud Logging. `slicefleet usage` adds them up."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.recovery.hosts import Flavor, Slice
from pulumi_slicefleet.recovery.jobs import TrainingJob
from pulumi_slicefleet.recovery.quota import Claim
from pulumi_slicefleet.recovery.workers import Worker

KIND = "usage"
RESTATED_EVERY = 600.0
"""Seconds. Between these, only changes are written. A longer silence means that nobody watched."""


class Holder(NamedTuple):
    """With only a flavor, it stands for the chips that exist."""

    flavor: str
    namespace: str = ""
    job: str = ""
    user: str = ""


@dataclass(frozen=True)
class Entry:
    """Stored logs hold these, so the format may only be added to."""

    at: float
    chips: Mapping[Holder, int]
    is_whole: bool
    """Otherwise `chips` has only the holders whose number has changed."""

    def as_line(self) -> str:
        rows = [[*holder, chips] for holder, chips in self.chips.items()]
        record = {"at": round(self.at, 2), "whole": self.is_whole, "chips": rows}
        # As text, because Cloud Logging would make floats of numbers.
        return json.dumps({"kind": KIND, KIND: json.dumps(record, separators=(",", ":"))})

    @classmethod
    def of(cls, payload: Json) -> "Entry":
        record = json.loads(payload[KIND])
        chips = {Holder(*row[:4]): row[4] for row in record["chips"]}
        return cls(record["at"], chips, record["whole"])


class Ledger:
    def __init__(self) -> None:
        self._last: Mapping[Holder, int] = {}
        self._restated_at: float | None = None
        self._submitters: dict[str, str] = {}

    def submitters(self, jobs: Iterable[TrainingJob], claims: Iterable[Claim]) -> dict[str, str]:
        """By the job's UID. A deleted job's is kept for as long as that job holds chips."""
        known = self._submitters | {job.uid: job.submitter for job in jobs}
        self._submitters = {c.job_uid: known[c.job_uid] for c in claims if c.job_uid in known}
        return self._submitters

    def entry(self, now: float, chips: Mapping[Holder, int]) -> Entry | None:
        """What there is to write now."""
        last, self._last = self._last, chips
        if self._restated_at is None or now - self._restated_at >= RESTATED_EVERY:
            self._restated_at = now
            return Entry(now, chips, is_whole=True)
        changed = {k: chips.get(k, 0) for k in (*last, *chips) if last.get(k) != chips.get(k)}
        return Entry(now, changed, is_whole=False) if changed else None


def chips_by_holder(
    flavors: Sequence[Flavor],
    slices: Collection[Slice],
    claims: Iterable[Claim],
    users: Mapping[str, str],
    workers: Iterable[Worker],
) -> dict[Holder, int]:
    flavor_of = {host.name: each.flavor.name for each in slices for host in each.hosts}
    placed = Counter((flavor_of.get(w.node), w.namespace, w.job) for w in workers if w.is_at_work)
    chips = Counter[Holder]()
    for each in slices:
        chips[Holder(each.flavor.name)] += len(each.hosts) * each.flavor.chips_per_vm
    for claim in (each for each in claims if not each.is_placeholder):
        for flavor in flavors:
            holder = Holder(flavor.name, claim.namespace, claim.job, users.get(claim.job_uid, ""))
            held = claim.chips_in_use(flavor)
            if flavor.flex_pools:  # it is admitted before it has its machines
                vms = placed[flavor.name, claim.namespace, claim.job]
                held = min(held, vms * flavor.chips_per_vm)
            chips[holder] += held
    return dict(+chips)
