"""The lesser promises about how a command ends."""

from pulumi_slicefleet.resources import CLUSTER
from slicefleet.backends.sandbox.store import JOB
from tests.sandbox.machine.command import FOREIGN


def work_in_a_repeat(record):
    """The other half of convergence is a move: see converge.py."""
    is_plain_repeat = _is_whole_up(record) and record.is_repeat and not record.command.recreate
    if is_plain_repeat and (record.answer.code or record.losses):
        yield "a second run of the same stack was not idle"


def trespasses(record):
    if not (_is_whole_up(record) and record.is_foreign):
        return
    if record.answer.code != 1 or FOREIGN not in record.answer.message:
        yield f"it did not exit 1 with `{FOREIGN}`"
    if changed := [each for _, each in record.writes if each.type != JOB]:
        yield f"it changed {changed[0].id}"


def slices_left_closed(record):
    for each in record.closed if _is_whole_up(record) else ():
        if (CLUSTER, each.cluster) not in record.strays:
            yield f"{each.id} is closed"


def ill_manners(record):
    command, answer = record.command, record.answer
    if "Traceback (most recent call last)" in record.output:
        yield "it printed a traceback"
    # Else a flag or a key that the product lacks would make a move that tries nothing.
    is_unrollable = any(f"Leave {flag} out" in answer.fix for flag in command.flags)
    if (answer.code == 2 and not is_unrollable) or answer.message.startswith("The stack has"):
        yield "it did not take the command or the stack file"
    if answer.code == 3 and not command.drain and "--allow-loss" not in answer.fix:
        yield "it exited 3, and named no consent"
    if answer.code not in (0, 1, 2, 3) and record.stopped_by != "kill -9":
        yield f"{answer.code} is none of its exit codes"


def _is_whole_up(record):
    return record.command.verb == "up" and not record.stopped_by
