"""What the real guards say of an edit, on a simulated fleet."""

from collections.abc import Sequence
from dataclasses import dataclass

from pulumi_slicefleet.changes.applied import Applied
from pulumi_slicefleet.changes.consent import Consent
from pulumi_slicefleet.changes.guards import guard
from pulumi_slicefleet.changes.losses import Loss, losses
from pulumi_slicefleet.changes.refusals import BeyondPoolsError, allow, consent_to_give
from pulumi_slicefleet.errors import ConsentNeededError, SlicefleetError
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.names import WHOLE_CLUSTER
from slicefleet.plan.simulated_fleet import SimulatedFleetReader


@dataclass(frozen=True)
class Verdict:
    lost: Sequence[Loss] = ()
    refusal: SlicefleetError | None = None
    allow_loss: str | None = None
    notes: Sequence[str] = ()
    """What needs consent besides the pools."""
    edits_cluster: bool = False
    """In a way that may reach every slice at once."""


def judge(old: FleetSpec, new: FleetSpec) -> Verdict:
    reader, applied = SimulatedFleetReader(old), Applied.of(old)
    lost = losses(new, applied, reader.claimed)

    def refusal_of(consent: Consent) -> SlicefleetError | None:
        try:
            guard(new, reader, applied, consent)
        except SlicefleetError as error:
            return error
        return None

    refusal = refusal_of(Consent())
    if not isinstance(refusal, ConsentNeededError):
        return Verdict(lost, refusal)
    # The guards name what pools need first, and only then anything else.
    names = consent_to_give([loss for loss in lost if not loss.is_asked_for], reader.claimed)
    rest = refusal_of(Consent.parse(names))
    if not isinstance(rest, BeyondPoolsError):
        # Nothing, or deletion protection, which the first refusal has spoken of.
        return Verdict(lost, refusal, names)
    is_all = rest.names == WHOLE_CLUSTER
    names = rest.names if is_all else ",".join(filter(None, [names, rest.names]))
    whole = ConsentNeededError(refusal.message, f"Undo the edit, or {allow(names)}.")
    items = (line.removeprefix("  - ") for line in rest.message.splitlines()[1:])
    return Verdict(lost, whole, names, [f"This edit would {item}." for item in items], is_all)
