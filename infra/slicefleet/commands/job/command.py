"""`slicefleet job`."""

import sys
from typing import Annotated

import typer

from pulumi_slicefleet.errors import SlicefleetError, UnreachableError, UsageError
from pulumi_slicefleet.plain_data import Json
from slicefleet import durations
from slicefleet.commands.job import access, display, flags
from slicefleet.commands.job.opening import open_jobs
from slicefleet.commands.job.options import (
    ForceOption,
    NameArgument,
    SliceOption,
    TeamOption,
    WorkerOption,
    index,
)
from slicefleet.commands.job.submit import submit
from slicefleet.commands.options import JsonOption, SandboxOption, StackArgument
from slicefleet.commands.progress import options as measures
from slicefleet.commands.terminal import print_json, say
from slicefleet.jobs.state import State
from slicefleet.progress.options import Options

app = typer.Typer(help="Run training jobs on the fleet.", no_args_is_help=True)
app.command()(submit)
app.command("exec")(access.run_command)
app.command()(access.port_forward)


@app.command("list")
def list_jobs(
    stack: StackArgument,
    state: Annotated[
        list[str] | None,
        typer.Option("--state", metavar="STATES", help=f"Any of {', '.join(State)}."),
    ] = None,
    name: Annotated[str, typer.Option(metavar="TEXT", help="Only names that hold this.")] = "",
    mine: Annotated[bool, typer.Option("--mine", help="Only jobs that you submitted.")] = False,
    team: TeamOption = None,
    sandbox: SandboxOption = False,
    as_json: JsonOption = False,
) -> None:
    """List the jobs, xpk's too, and say why any of them is waiting."""
    states = flags.states(state or ())
    found = open_jobs(stack, team, sandbox).list(states=states, name=name, mine=mine)
    if as_json:
        print_json({"ok": True, "jobs": [job.as_json() for job in found]})
    elif found:
        display.show_table(found)
    else:
        say("No job matches." if states or name or mine else "There are no jobs.")


@app.command()
def logs(
    context: typer.Context,
    stack: StackArgument,
    name: NameArgument,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on, through restarts, until the job ends.")
    ] = False,
    slice_index: SliceOption = 0,
    worker: WorkerOption = 0,
    failed: Annotated[bool, typer.Option("--failed", help="The last failure's culprit.")] = False,
    tail: Annotated[
        int | None, typer.Option(min=0, max=10**9, metavar="N", help="Only the last N lines.")
    ] = None,
    timestamps: Annotated[bool, typer.Option("--timestamps", help="Date each line.")] = False,
    stored: Annotated[
        bool, typer.Option("--stored", help="Every attempt, whole, from Cloud Logging.")
    ] = False,
    team: TeamOption = None,
    sandbox: SandboxOption = False,
    as_json: JsonOption = False,
) -> None:
    """Print one worker's log: from Cloud Logging if its pod has gone."""
    if follow and as_json:
        raise UsageError("--json prints one document, and --follow has no end.", "Leave one out.")
    lines = open_jobs(stack, team, sandbox).logs(
        name,
        slice=index(context, "slice_index"),
        worker=index(context, "worker"),
        failed=failed,
        follow=follow,
        tail=tail,
        timestamps=timestamps,
        stored=stored,
    )
    if as_json:
        print_json({"ok": True, "lines": list(lines)})
    else:
        display.show_log(lines)


@app.command()
def why(
    stack: StackArgument,
    name: NameArgument,
    team: TeamOption = None,
    sandbox: SandboxOption = False,
    as_json: JsonOption = False,
) -> None:
    """Say why each attempt stopped, whose fault that was, and where the time went."""
    from slicefleet.commands.job.why import show_explanation

    found = open_jobs(stack, team, sandbox).why(name)
    if as_json:
        print_json({"ok": True, **found.as_json()})
    else:
        show_explanation(name, found)


@app.command()
def wait(
    stack: StackArgument,
    name: NameArgument,
    timeout: Annotated[
        str | None, typer.Option(metavar="TIME", help="Stop waiting after 90s, 15m, 2h...")
    ] = None,
    team: TeamOption = None,
    sandbox: SandboxOption = False,
    as_json: JsonOption = False,
) -> None:
    """Wait for a job's end. Exits 0 if it succeeded, 1 if not, and 124 on --timeout."""
    seconds = None if timeout is None else durations.seconds("--timeout", timeout)
    display.report_end(
        stack,
        open_jobs(stack, team, sandbox).wait(name, timeout_seconds=seconds),
        as_json,
        sandbox=sandbox,
    )


@app.command()
def cancel(
    stack: StackArgument,
    name: NameArgument,
    delete: Annotated[
        bool, typer.Option("--delete", help="Also take it off the list, and free its name.")
    ] = False,
    force: ForceOption = False,
    team: TeamOption = None,
    sandbox: SandboxOption = False,
    as_json: JsonOption = False,
) -> None:
    """Stop a job. Its trainers get SIGTERM, and their grace period to save a checkpoint."""
    jobs = open_jobs(stack, team, sandbox)
    job = jobs.delete(name, force=force) if delete else jobs.cancel(name, force=force)
    if as_json:
        print_json({"ok": True, "job": job.as_json(), "deleted": delete})
    elif delete:
        say(f"Deleted {name}.")
    elif job.state is State.CANCELLED:
        say(f"Cancelled {name}.")
    else:
        say(f"{name} had already {job.state}.")


@app.command()
def hold(
    stack: StackArgument,
    name: NameArgument,
    force: ForceOption = False,
    team: TeamOption = None,
    sandbox: SandboxOption = False,
    as_json: JsonOption = False,
) -> None:
    """Stop a job and free its slices, or keep it from starting, until it is released."""
    display.report_state(open_jobs(stack, team, sandbox).hold(name, force=force), as_json)


@app.command()
def release(
    stack: StackArgument,
    name: NameArgument,
    force: ForceOption = False,
    team: TeamOption = None,
    sandbox: SandboxOption = False,
    as_json: JsonOption = False,
) -> None:
    """Queue a held job again, in its old place."""
    display.report_state(open_jobs(stack, team, sandbox).release(name, force=force), as_json)


@app.command()
def progress(
    stack: StackArgument,
    name: NameArgument,
    follow: Annotated[
        bool | None,
        typer.Option(
            "--follow/--no-follow", "-f", help="Go on until it ends. The default on a terminal."
        ),
    ] = None,
    steps: measures.StepsOption = None,
    pattern: measures.PatternOption = None,
    team: TeamOption = None,
    sandbox: SandboxOption = False,
    as_json: JsonOption = False,
    plot: measures.PlotOption = None,
    explain: measures.ExplainOption = False,
    usd_per_hour: measures.UsdPerHourOption = None,
    parameters: measures.ParametersOption = None,
    layers: measures.LayersOption = None,
    heads: measures.HeadsOption = None,
    head_size: measures.HeadSizeOption = None,
    sequence_length: measures.SequenceLengthOption = None,
    batch_size: measures.BatchSizeOption = None,
) -> None:
    """How fast a job goes, when it ends, and what the rest will cost."""
    from slicefleet.commands.job.why import goodput_lines
    from slicefleet.commands.progress.live import watch

    jobs = open_jobs(stack, team, sandbox)
    given = Options(
        steps=steps,
        pattern=pattern,
        usd_per_hour=usd_per_hour,
        parameters=parameters,
        layers=layers,
        heads=heads,
        head_size=head_size,
        sequence_length=sequence_length,
        batch_size=batch_size,
    )
    if follow is None:
        follow = sys.stdout.isatty() and not as_json

    def was_cut_short() -> bool:
        try:
            return bool(follow) and jobs.progress_options(name, given).cut_short
        except UnreachableError:  # no reason to hold the report back
            return False

    def goodput() -> tuple[list[str], Json]:
        try:
            found = jobs.why(name)
        except SlicefleetError:
            return [], {"goodput": None}
        return list(goodput_lines(found)), found.goodput_json()

    lines = jobs.logs(name, follow=follow, timestamps=True)
    options = jobs.progress_options(name, given)
    watch(
        lines,
        options,
        as_json=as_json,
        plot=plot,
        explain=explain,
        was_cut_short=was_cut_short,
        more=goodput,
    )
