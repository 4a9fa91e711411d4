"""The one place where a backend is chosen. Only the chosen one is imported."""

from typing import TYPE_CHECKING

from slicefleet.backends.sandbox.conditions import Conditions
from slicefleet.caller import Caller
from slicefleet.stacks import Stack

if TYPE_CHECKING:
    from slicefleet.backends.protocol import Backend


def open_backend(stack: Stack, caller: Caller, sandbox: bool | Conditions = False) -> "Backend":
    if not sandbox:
        from slicefleet.backends.google.backend import GoogleBackend

        return GoogleBackend(stack, caller)

    from slicefleet.backends.sandbox.backend import SandboxBackend

    return SandboxBackend(stack, caller, Conditions() if sandbox is True else sandbox)
