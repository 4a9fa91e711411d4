"""Where a run goes: the user's own backend and cloud, or the sandbox."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import typer

from pulumi_slicefleet import environment
from pulumi_slicefleet._sdk import Record
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.findings import Finding
from pulumi_slicefleet.observe.model import FleetReader
from pulumi_slicefleet.observe.readers import reader_for
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.stackfile.project import read_limited
from slicefleet.backends.sandbox.conditions import Conditions
from slicefleet.backends.sandbox.reader import SandboxReader
from slicefleet.backends.sandbox.store import Store
from slicefleet.backends.sandbox.workspace import Workspace
from slicefleet.engine.process import Engine, PulumiError
from slicefleet.engine.state import StackState
from slicefleet.stacks import Stack

_PASSPHRASE = "PULUMI_CONFIG_PASSPHRASE"


@dataclass(frozen=True)
class Target:
    stack: Stack
    engine: Engine
    reader: FleetReader

    @property
    def program_folder(self) -> Path:
        """The program and its plugins run at or below it."""
        return (self.stack.project.folder if self.stack.project else self.engine.folder).resolve()

    def read_state(self) -> StackState:
        try:
            return self.engine.read_state()
        except PulumiError as error:
            raise SlicefleetError(error.message, self._fix_for(error.message)) from None

    def preflight(self) -> Sequence[Finding]:
        from slicefleet.preflight import preflight

        return preflight(self.stack, self.reader.cluster(self.stack.spec.site))

    def forget_unfinished_release(self, site: Site, release_id: str) -> None:
        from slicefleet.backends.google.helm import forget_unfinished

        forget_unfinished(self.stack.config.values or {}, site, release_id)

    def lookalikes(self, record: Record) -> list[str] | None:
        """The IDs that a resource which the server names may have got. None for no telling."""
        from slicefleet.backends.google.generated_ids import lookalikes

        return lookalikes(self.stack.config.values or {}, record)

    def _fix_for(self, said: str) -> str:
        rehearse = "To rehearse with no account, add --sandbox."
        if "no stack named" in said:
            return (
                "Check `pulumi whoami -v`. If that is the right backend, make the stack with "
                f"`pulumi stack init {self.stack.name}`. {rehearse}"
            )
        if "PULUMI_ACCESS_TOKEN" in said:
            return f"Choose where the state lives with `pulumi login gs://BUCKET`. {rehearse}"
        return ""


@dataclass(frozen=True)
class SandboxTarget(Target):
    store: Path

    def preflight(self) -> Sequence[Finding]:
        return ()

    def forget_unfinished_release(self, site: Site, release_id: str) -> None:
        """Here an install happens whole or not at all."""

    def lookalikes(self, record: Record) -> list[str] | None:
        found = Store(self.store).find(type=record["type"])
        return [each.id for each in found if each.inputs == record["inputs"]]


def sandbox_target(stack: Stack, conditions: Conditions) -> Target:
    workspace = Workspace(stack.name)
    workspace.announce()
    reader = SandboxReader(workspace.store, conditions)
    if conditions.faults:
        live = reader.cluster(stack.spec.site)
        conditions.require_pools(
            {*(live.pools if live else ()), *(p.name for p in stack.spec.pools())}
        )
    engine = workspace.engine(stack, conditions)
    if not workspace.has_state(stack):
        engine.call("stack", "select", "--create")
    return SandboxTarget(stack, engine, reader, workspace.store)


def real_target(stack: Stack, *, is_new: bool = False) -> Target:
    """A stack that `is_new` has yet to be made in the backend."""
    if stack.project is None:
        raise SlicefleetError(
            f"{stack.path} is in no Pulumi project, which a real run needs.",
            "Start one with `slicefleet init`, or rehearse with --sandbox.",
        )
    path = stack.path.absolute()
    env = {"PULUMI_PYTHON_CMD": sys.executable, **os.environ, environment.STACK_FILE: str(path)}
    if _must_ask_for_passphrase(stack, is_new):
        env[_PASSPHRASE] = typer.prompt(
            "The stack's passphrase", "", hide_input=True, show_default=False, err=True
        )
    is_usual = stack.project.stack_path(stack.name).resolve() == path.resolve()
    engine = Engine(stack.project.folder, stack.name, env, None if is_usual else path)
    return Target(stack, engine, reader_for(stack.config.values or {}))


def _must_ask_for_passphrase(stack: Stack, is_new: bool) -> bool:
    """Pulumi cannot ask for itself: it runs away from the terminal, and more than once."""
    is_given = _PASSPHRASE in os.environ or f"{_PASSPHRASE}_FILE" in os.environ
    may_need_one = is_new or b"encryptionsalt" in read_limited(stack.path)
    return not is_given and sys.stdin.isatty() and may_need_one
