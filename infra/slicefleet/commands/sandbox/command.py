"""`slicefleet sandbox`: plain Pulumi in the sandbox, and the things that happen to a fleet."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from pulumi_slicefleet.errors import SlicefleetError, UsageError
from pulumi_slicefleet.plain_data import value_at
from pulumi_slicefleet.resources import POOL
from pulumi_slicefleet.resources.kubernetes import NAMESPACE
from pulumi_slicefleet.spec.names import CPU_POOL_LABEL, DEFAULT_TEAM, GROUP_LABEL
from pulumi_slicefleet.spec.teams import namespace_of, team_of
from pulumi_slicefleet.stackfile.project import EXTENSIONS, find_project, stack_name
from pulumi_slicefleet.wording import counted, listed, quoted, suggestion
from slicefleet.backends.sandbox import breakage
from slicefleet.backends.sandbox.conditions import Conditions, no_such_pool
from slicefleet.backends.sandbox.pools import Pools
from slicefleet.backends.sandbox.store import CLOSED, JOB, Resource, Store
from slicefleet.backends.sandbox.workspace import Workspace
from slicefleet.caller import Caller
from slicefleet.commands.notices import show_notice
from slicefleet.commands.options import StackArgument
from slicefleet.commands.sandbox.options import FaultOption, LatencyOption
from slicefleet.commands.sandbox.passthrough import PulumiCommand
from slicefleet.commands.signals import exit_code_of
from slicefleet.commands.terminal import say
from slicefleet.events import SandboxOpened
from slicefleet.stacks import Stack, load_stack

app = typer.Typer(help="Rehearse with no account: run Pulumi on a local stand-in for the cloud.")

JobOption = Annotated[str, typer.Option("--job", metavar="NAME", help="The pretend job's name.")]


@app.command("exec", context_settings={"allow_interspersed_args": False})
def exec_(
    command: Annotated[list[str], typer.Argument(metavar="-- pulumi ...")],
    latency: LatencyOption = None,
    fault: FaultOption = None,
) -> None:
    """Run a plain Pulumi command against the sandbox."""
    conditions, pulumi = Conditions.parse(latency, fault), PulumiCommand.parse(command)
    if not pulumi.folder.is_dir():
        raise UsageError(f"There is no folder {pulumi.folder}.", "Check --cwd.")
    with contextlib.chdir(pulumi.folder):
        workspace = Workspace(pulumi.stack or _implied_stack(pulumi))
        stack = _stack_for(pulumi, workspace)
        engine = workspace.engine(stack, conditions, Caller(show_notice), keep_edits=True)
        if pulumi.needs_stack and not pulumi.makes_stack:
            show_notice(SandboxOpened(workspace.folder))
            if not (pulumi.has_stack_flag and workspace.has_state(stack)):
                engine.call("stack", "select", "--create")
    raise typer.Exit(exit_code_of(engine.start(pulumi.args)))


@app.command()
def occupy(
    stack: StackArgument,
    pools: Annotated[
        list[str] | None, typer.Argument(metavar="[POOL]...", help="Left out, every slice.")
    ] = None,
    job: JobOption = "pretend",
    team: Annotated[str | None, typer.Option(metavar="NAME", help="Whose job it is.")] = None,
) -> None:
    """Put a pretend job on slices, to rehearse the guards."""
    store = _store(stack)
    slices = _slices(store, pools)
    if not slices:
        raise SlicefleetError("The sandbox has no slices.", "Raise a `count`, and run `up`.")
    names = [pool.inputs["name"] for pool in slices]
    with store.transaction():
        closed = {each.id for each in store.find(type=CLOSED, cluster=slices[0].cluster)}
        if barred := [name for name in names if name in closed]:
            raise SlicefleetError(
                f"A drain has closed {listed(barred)} to new jobs.", "Name other slices."
            )
        teams = [*filter(None, (team_of(e.id) for e in store.find(type=NAMESPACE))), DEFAULT_TEAM]
        if team and team not in teams:
            raise UsageError(f"The sandbox has no team {quoted(team)}.", suggestion(team, teams))
        own = {"namespace": namespace_of(team)} if team and team != DEFAULT_TEAM else {}
        store.put(Resource({"pools": names, **own}, {}, JOB, job, slices[0].cluster))
    say(f"The pretend job {job} is on {listed(names)}.")


@app.command()
def release(
    stack: StackArgument,
    job: Annotated[
        str | None, typer.Option(metavar="NAME", help="Left out, every pretend job.")
    ] = None,
) -> None:
    """End pretend jobs."""
    store = _store(stack)
    pretend = (each for each in store.find(type=JOB) if "jobset" not in each.inputs)
    jobs = [each for each in pretend if job in (None, each.id)]
    if job and not jobs:
        raise SlicefleetError(f"There is no pretend job {quoted(job)}.", "Leave --job out.")
    for each in jobs:
        store.remove(each)
    say(f"Ended {counted(len(jobs), 'pretend job')}.")


@app.command("delete-pool")
def delete_pool(
    stack: StackArgument, pools: Annotated[list[str], typer.Argument(metavar="POOL...")]
) -> None:
    """Delete slices behind Pulumi's back, as someone might in the console."""
    store = _store(stack)
    for pool in _slices(store, pools):
        Pools(store, Conditions(), say).delete(pool)
    say(f"Deleted {listed(pools)}. The state does not know.")


@app.command("break")
def break_slice(
    stack: StackArgument,
    pool: Annotated[str, typer.Argument(metavar="POOL", help="A slice, such as dev-np-0.")],
    repair: Annotated[
        bool, typer.Option("--repair", help="Make it whole again instead, as GKE would in time.")
    ] = False,
) -> None:
    """Kill a host of a slice. A job that is on it moves to a free slice, or waits for one."""
    store = _store(stack)
    if repair:
        breakage.repair(store, _slice(store, pool))
        say(f"{pool} is whole.")
        return
    job = breakage.break_host(store, _slice(store, pool))
    say(f"A host of {pool} has died. The slice takes no job until it is repaired.")
    if job is None:
        return
    name = job.training.key[1]
    if job.training.has_ended:
        say(f"{name} has ended. `slicefleet job why` says why.")
    elif job.is_placed:
        say(f"{name} has started again, on {listed(job.pools)}.")
    else:
        say(f"{name} has stopped, and waits for a free slice.")


@app.command()
def reset(stack: StackArgument) -> None:
    """Throw a stack's sandbox away: its stand-in cloud, its state and its jobs."""
    workspace = _workspace(stack)
    if workspace.exists:
        workspace.remove()
    say(f"The sandbox of {workspace.name} is empty.")


def _implied_stack(pulumi: PulumiCommand) -> str:
    """Where Pulumi would take the selected stack: the one last used, or the only one."""
    if pulumi.config_file:
        return stack_name(pulumi.config_file)
    if last := Workspace.last_used():
        return last.name
    project = find_project(pulumi.folder)
    names = project.stack_names() if project else []
    if len(names) == 1 or not pulumi.needs_stack:
        return names[0] if names else "dev"
    raise UsageError("No stack is selected.", f"Add --stack {names[0] if names else 'NAME'}.")


def _stack_for(pulumi: PulumiCommand, workspace: Workspace) -> Stack | None:
    """None for a stack that has no file, because `pulumi stack init` makes it in the sandbox."""
    if file := pulumi.config_file or workspace.outside_file:
        return load_stack(str(file.absolute()))
    try:
        return load_stack(workspace.name)
    except SlicefleetError:
        if pulumi.makes_stack or workspace.exists or not pulumi.needs_stack:
            return None
        raise


def _workspace(argument: str) -> Workspace:
    """Its stack file need not exist any more."""
    is_file = argument.endswith(EXTENSIONS)
    return Workspace(stack_name(Path(argument)) if is_file else argument)


def _store(argument: str) -> Store:
    workspace = _workspace(argument)
    if not workspace.exists:
        raise SlicefleetError(
            f"There is no sandbox for {quoted(argument)}.",
            f"Make one with `slicefleet up {argument} --sandbox`.",
        )
    return Store(workspace.store)


def _slice(store: Store, name: str) -> Resource:
    found = {pool.inputs["name"]: pool for pool in _slices(store, None)}
    if name not in found:
        raise no_such_pool(name, found)
    return found[name]


def _slices(store: Store, names: list[str] | None) -> list[Resource]:
    """A CPU pool counts only where it is named."""
    marks = {GROUP_LABEL, CPU_POOL_LABEL} if names else {GROUP_LABEL}
    found = {
        pool.inputs["name"]: pool
        for pool in store.find(type=POOL)
        if marks.intersection(value_at(pool.inputs, "nodeConfig.resourceLabels") or ())
    }
    for name in names or ():
        if name not in found:
            raise no_such_pool(name, found)
    return [found[name] for name in names or found]
