"""Where a stack's fleet is: on Google Cloud, or in the sandbox."""

from collections.abc import Collection, Sequence
from typing import Protocol

from pulumi_slicefleet.findings import Finding
from pulumi_slicefleet.spec.site import Site
from slicefleet.backends.job_services import JobServices
from slicefleet.engine.recovery import Recoverable
from slicefleet.stacks import Stack


class Backend(Recoverable, Protocol):
    """All that a command reaches outside its own process, for one stack.

    With `Recoverable` come the `reader` of the live fleet and Pulumi's `engine`.
    """

    @property
    def stack(self) -> Stack: ...

    @property
    def is_sandbox(self) -> bool:
        """Only for telling the user. What differs between backends is behind the other members."""

    def preflight(self) -> Sequence[Finding]:
        """What this cloud would refuse, asked before an `up`."""

    def set_closed(self, site: Site, pools: Collection[str]) -> set[str]:
        """Keep new jobs off these slices, and off no others. Returns those that it reopened."""

    def job_services(self) -> JobServices: ...
