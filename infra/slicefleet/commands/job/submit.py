"""`slicefleet job submit`."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from pulumi_slicefleet.errors import UsageError
from pulumi_slicefleet.spec.names import PRIORITIES
from pulumi_slicefleet.wording import counted
from slicefleet import durations
from slicefleet.commands.job import display, flags
from slicefleet.commands.job.opening import open_jobs
from slicefleet.commands.job.options import ForceOption, NameArgument, TeamOption, is_given
from slicefleet.commands.options import JsonOption, SandboxOption, StackArgument
from slicefleet.commands.terminal import print_json, say, warn
from slicefleet.jobs.build.pathways import PROXY_PORT
from slicefleet.jobs.errors import NoLogError
from slicefleet.jobs.request import STACKS_GRACE_PERIOD, USUAL_PRIORITY, JobRequest

_INPUTS, _FORM, _FAILURES = "What the job is given", "How it runs", "When it stops"
_SHORTEST_FOLLOWED_TTL = 60


def _option(panel: str | None, metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


def _seconds(flag: str, text: str | None) -> int | None:
    return None if text is None else math.ceil(durations.seconds(flag, text))


def _grace_period(context: typer.Context, text: str) -> int:
    if not is_given(context, "grace_period"):
        return STACKS_GRACE_PERIOD
    return math.ceil(durations.seconds("--grace-period", text))


def submit(
    context: typer.Context,
    stack: StackArgument,
    name: NameArgument,
    slices: Annotated[int, _option(None, "N", "How many slices to run on.")],
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="-- COMMAND",
            help="One quoted argument is a line for bash. Several are passed on as they are.",
        ),
    ] = None,
    slice_type: Annotated[
        str | None, _option(None, "TYPE", "The slices' type, if the fleet has several.", "--type")
    ] = None,
    group: Annotated[
        str | None, _option(None, "GROUP", "A group that is separate or queued.", "--group")
    ] = None,
    team: TeamOption = None,
    image: Annotated[str | None, _option(None, "REF", "Left out, the stack's jobs.image.")] = None,
    priority: Annotated[
        str,
        typer.Option(
            metavar="CLASS",
            help=f"One of {', '.join(PRIORITIES)}. Higher preempts lower, up to a team's limit.",
            autocompletion=lambda: list(PRIORITIES),
        ),
    ] = str(USUAL_PRIORITY),
    scheduler: Annotated[
        str | None, _option(None, "NAME", "Left out, the stack's jobs.scheduler.")
    ] = None,
    env: Annotated[
        list[str] | None, _option(_INPUTS, "NAME=VALUE", "A variable. NAME alone copies yours.")
    ] = None,
    env_file: Annotated[list[Path] | None, _option(_INPUTS, "FILE", "A .env file.")] = None,
    secret: Annotated[
        list[str] | None,
        _option(_INPUTS, "NAME=SECRET:KEY", "A variable from a Kubernetes Secret."),
    ] = None,
    mount: Annotated[
        list[str] | None,
        _option(_INPUTS, "KEY[:PATH][:ro]", "A bucket or file system of the stack's, at /mnt/KEY."),
    ] = None,
    local_checkpoints: Annotated[
        str | None, _option(_INPUTS, "PATH", "Mount each host's checkpoint disk in memory here.")
    ] = None,
    code: Annotated[
        Path | None, _option(_INPUTS, "DIR", "Unpack this folder over the image's working folder.")
    ] = None,
    report: Annotated[
        bool, _option(_INPUTS, "", "Send a heartbeat and steps to Cloud Monitoring.", "--report")
    ] = False,
    report_interval: Annotated[
        str | None, _option(_INPUTS, "TIME", "Between reports; 60s unless given.")
    ] = None,
    pathways: Annotated[
        bool, _option(_FORM, "", "Run it once, on a CPU node, through Pathways.", "--pathways")
    ] = False,
    headless: Annotated[
        bool, _option(_FORM, "", "Pathways with no command, for a later client.", "--headless")
    ] = False,
    elastic_slices: Annotated[
        int, _option(_FORM, "N", "How many slices a Pathways job may lose, and go on.")
    ] = 0,
    containers: Annotated[int, _option(_FORM, "N", "On each VM, sharing its chips.")] = 1,
    debug_logs: Annotated[
        bool, _option(_FORM, "", "Have the TPU runtime log all that it does.", "--debug-logs")
    ] = False,
    label: Annotated[
        list[str] | None, _option(_FORM, "KEY=VALUE", "A label for the JobSet and its pods.")
    ] = None,
    patch: Annotated[
        list[Path] | None, _option(_FORM, "FILE", "A JSON Patch for the JobSet, in JSON or YAML.")
    ] = None,
    max_restarts: Annotated[
        int | None,
        _option(_FAILURES, "N", "A cap on all restarts. Left out, jobs.maxRestarts or none."),
    ] = None,
    restart_on_exit_codes: Annotated[
        list[str] | None, _option(_FAILURES, "1,3-5", "Codes that restart, beside 42 and 127-255.")
    ] = None,
    grace_period: Annotated[
        str,
        _option(_FAILURES, "TIME", "From SIGTERM to SIGKILL. jobs.gracePeriod sets the default."),
    ] = f"{STACKS_GRACE_PERIOD}s",
    hang_timeout: Annotated[
        str | None,
        _option(_FAILURES, "TIME", "With no step, it restarts. Left out, jobs.hangTimeout or 35m."),
    ] = None,
    max_time: Annotated[
        str | None, _option(_FAILURES, "TIME", "It fails once it has held its slices this long.")
    ] = None,
    ttl: Annotated[
        str, _option(_FAILURES, "TIME", "How long it stays listed once it has ended.")
    ] = f"{JobRequest.ttl_seconds // 3600}h",
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Show its log, and exit as `job wait` does.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="First delete a job of the same name.")
    ] = False,
    force: ForceOption = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the JobSet. Needs no cluster or credentials.")
    ] = False,
    sandbox: SandboxOption = False,
    as_json: JsonOption = False,
) -> None:
    """Queue a command to run on every VM of some slices."""
    if report_interval and not report:
        raise UsageError("--report-interval is for --report.", "Give both, or neither.")
    jobs = open_jobs(stack, team, sandbox)
    request = JobRequest(
        name=name,
        command=flags.command(command or ()),
        slices=slices,
        type=slice_type,
        image=image,
        priority=priority if is_given(context, "priority") else USUAL_PRIORITY,
        scheduler=scheduler,
        env=flags.environment(env_file or (), env or (), secret or ()),
        max_restarts=max_restarts,
        restart_on_exit_codes=flags.exit_codes(restart_on_exit_codes or ()),
        ttl_seconds=math.ceil(durations.seconds("--ttl", ttl)),
        grace_period_seconds=_grace_period(context, grace_period),
        hang_timeout_seconds=_seconds("--hang-timeout", hang_timeout),
        max_time_seconds=_seconds("--max-time", max_time),
        group=group,
        mounts=[flags.mount(each) for each in mount or ()],
        code=code,
        report=report,
        report_interval_seconds=_seconds("--report-interval", report_interval or None),
        pathways=pathways,
        headless=headless,
        elastic_slices=elastic_slices,
        local_checkpoints=local_checkpoints,
        containers=containers,
        debug_logs=debug_logs,
        labels=flags.labels(label or ()),
        patch=[operation for file in patch or () for operation in flags.patch(file)],
    )
    if follow and request.ttl_seconds < _SHORTEST_FOLLOWED_TTL:
        raise UsageError(
            "The job would be gone before --follow could read how it ended.",
            f"Give a --ttl of {_SHORTEST_FOLLOWED_TTL}s or more.",
        )
    if dry_run:
        manifest = jobs.render(request)
        if as_json:
            print_json(manifest)
        else:
            typer.echo(display.as_yaml(manifest).encode(), nl=False)
        return

    done = jobs.submit(request, replace=replace, force=force)
    for warning in done.warnings:
        warn(f"warning: {warning}", color="yellow")
    fields = {"consoleUrl": done.console_url, "logsUrl": done.logs_url, "warnings": done.warnings}
    if not as_json:
        job = done.job
        to = f" to {job.team}" if job.team else ""
        say(
            f"Submitted {name}{to}: {job.slices} x {job.type}, {counted(job.vms, 'VM')}.", bold=True
        )
        if not sandbox:
            say(f"  Console: {done.console_url}")
            say(f"  Logs:    {done.logs_url}")
        if headless:
            say(f"It holds its slices until it is cancelled. Its head serves port {PROXY_PORT}.")
    if follow:
        try:
            display.show_log(jobs.logs(name, follow=True), beside_report=as_json)
        except NoLogError as error:
            warn(error.message)
        except KeyboardInterrupt:
            warn(f"{name} goes on. `slicefleet job cancel` stops it.")
            raise
        display.report_end(stack, jobs.wait(name), as_json, fields, sandbox=sandbox)
    elif as_json:
        print_json({"ok": True, "job": done.job.as_json(), **fields})
