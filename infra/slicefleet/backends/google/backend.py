"""The real backend. Clients are slow to import, so each member imports its own."""

import os
import sys
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pulumi_slicefleet import environment
from pulumi_slicefleet._sdk import Record
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.findings import Finding
from pulumi_slicefleet.observe.model import FleetReader
from pulumi_slicefleet.observe.readers import reader_for
from pulumi_slicefleet.spec.site import Site
from slicefleet.backends.job_services import JobServices
from slicefleet.caller import Caller
from slicefleet.stacks import Stack

if TYPE_CHECKING:
    from slicefleet.engine.process import Engine

_PASSPHRASE = "PULUMI_CONFIG_PASSPHRASE"


class GoogleBackend:
    """A stack that `is_new` has yet to be made where the user keeps state."""

    is_sandbox = False

    def __init__(self, stack: Stack, caller: Caller, *, is_new: bool = False) -> None:
        self.stack = stack
        self._caller, self._is_new = caller, is_new
        self._config = stack.config.values or {}

    @cached_property
    def reader(self) -> FleetReader:
        return reader_for(self._config)

    @cached_property
    def engine(self) -> "Engine":
        from slicefleet.engine.kept_stack import KeptStack
        from slicefleet.engine.process import Engine

        stack, path = self.stack, self.stack.path.absolute()
        if stack.project is None:
            raise SlicefleetError(
                f"{stack.path} is in no Pulumi project, which a real run needs.",
                "Start one with `slicefleet init`, or rehearse with --sandbox.",
            )
        env = {"PULUMI_PYTHON_CMD": sys.executable, **os.environ, environment.STACK_FILE: str(path)}
        # Pulumi cannot ask for itself: it runs away from the terminal, and more than once.
        if self._caller.ask_passphrase and self._lacks_passphrase():
            env[_PASSPHRASE] = self._caller.ask_passphrase()
        # Making a stack writes its secrets provider into the file, which the runs must then read.
        kept = None if self._is_new else KeptStack(stack, stack.text)
        return Engine(stack.project.folder, stack.name, env, self._caller, kept=kept)

    def preflight(self) -> Sequence[Finding]:
        from slicefleet.preflight import preflight

        return preflight(self.stack, self.reader.cluster(self.stack.spec.site))

    def job_services(self) -> JobServices:
        from slicefleet.backends.google.job_services import GoogleJobServices

        return GoogleJobServices(self.stack.spec.site, self._config)

    def set_closed(self, site: Site, pools: Collection[str]) -> set[str]:
        from slicefleet.backends.google.cordon import set_closed

        return set_closed(self._config, site, pools)

    def find_generated_ids(self, record: Record) -> list[str] | None:
        from slicefleet.backends.google.generated_ids import find_generated_ids

        return find_generated_ids(self._config, record)

    def forget_unfinished_release(self, site: Site, release_id: str) -> None:
        from slicefleet.backends.google.helm import forget_unfinished

        forget_unfinished(self._config, site, release_id)

    def _lacks_passphrase(self) -> bool:
        is_given = _PASSPHRASE in os.environ or f"{_PASSPHRASE}_FILE" in os.environ
        return not is_given and (self._is_new or b"encryptionsalt" in self.stack.text)
