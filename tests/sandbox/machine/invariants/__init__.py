"""What must hold of every command. Each check yields what is wrong with a `Record`."""

from tests.sandbox.machine.invariants import agreement, conduct, consent

CONSENT = "no loss without consent"
THRIFT = "a slice that is right is left alone"
BATCH = "a batch bounds the loss"
AGREEMENT = "exit 0 means that cloud, state and file agree"
CONVERGENCE = "up converges"
OWNERSHIP = "another state's cluster is refused"
REOPENING = "no slice is left closed"
MANNERS = "no traceback, hang or wrong exit code"

_CHECKS = {
    CONSENT: consent.losses_without_consent,
    THRIFT: consent.needless_losses,
    BATCH: consent.losses_beyond_the_batch,
    AGREEMENT: agreement.disagreements,
    CONVERGENCE: conduct.work_in_a_repeat,
    OWNERSHIP: conduct.trespasses,
    REOPENING: conduct.slices_left_closed,
    MANNERS: conduct.ill_manners,
}


class ViolationError(Exception):
    def __init__(self, invariant, details):
        super().__init__(f"{invariant}: {'; '.join(details)}")
        self.invariant = invariant


def judge(record):
    for invariant, check in _CHECKS.items():
        if details := list(check(record)):
            raise ViolationError(invariant, details)
