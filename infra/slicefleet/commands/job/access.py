"""`slicefleet job exec` and `job port-forward`."""

import contextlib
import functools
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import Annotated, TextIO

import typer

from pulumi_slicefleet.errors import UsageError
from pulumi_slicefleet.wording import quoted
from slicefleet.commands.job import flags
from slicefleet.commands.job.opening import open_jobs
from slicefleet.commands.job.options import (
    ForceOption,
    NameArgument,
    SliceOption,
    TeamOption,
    WorkerOption,
    index,
    is_given,
)
from slicefleet.commands.options import JsonOption, SandboxOption, StackArgument
from slicefleet.commands.terminal import print_json, say
from slicefleet.jobs import Streams, WorkerResult

_STDIN = 0
_PORTS = re.compile(r"(?:(?P<local>[0-9]{1,5}):)?(?P<remote>[0-9]{1,5})")


def run_command(
    context: typer.Context,
    stack: StackArgument,
    name: NameArgument,
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- COMMAND]",
            help="A line for bash, or a program and its arguments. Left out, a shell.",
        ),
    ] = None,
    slice_index: SliceOption = 0,
    worker: WorkerOption = 0,
    everywhere: Annotated[
        bool, typer.Option("--all", help="In every worker. --slice and --worker narrow that.")
    ] = False,
    force: ForceOption = False,
    team: TeamOption = None,
    sandbox: SandboxOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run a command or a shell in one worker of a running job, or a command in many."""
    if as_json and not everywhere:
        raise UsageError(
            "--json reports on --all.", "Add --all, with --slice and --worker for one."
        )
    jobs = open_jobs(stack, team, sandbox)
    given = flags.command(command or ())
    if everywhere:
        results = jobs.exec_on_all(
            name,
            given,
            slice=slice_index if is_given(context, "slice_index") else None,
            worker=worker if is_given(context, "worker") else None,
            force=force,
        )
        raise typer.Exit(0 if _report(results, as_json) else 1)
    with _own_streams() as streams:
        code = jobs.exec(
            name,
            given or ["bash"],
            streams,
            slice=index(context, "slice_index"),
            worker=index(context, "worker"),
            force=force,
        )
    raise typer.Exit(code)


def port_forward(
    context: typer.Context,
    stack: StackArgument,
    name: NameArgument,
    ports: Annotated[
        list[str],
        typer.Argument(
            metavar="[LOCAL:]PORT...", help="The worker's port. LOCAL is the same, or 0 for any."
        ),
    ],
    slice_index: SliceOption = 0,
    worker: WorkerOption = 0,
    force: ForceOption = False,
    team: TeamOption = None,
    sandbox: SandboxOption = False,
    as_json: JsonOption = False,
) -> None:
    """Forward ports on 127.0.0.1 to one worker of a running job, until Ctrl-C."""
    wanted = [_local_and_remote(each) for each in ports]
    forward = functools.partial(
        open_jobs(stack, team, sandbox).port_forward,
        name,
        slice=index(context, "slice_index"),
        worker=index(context, "worker"),
        force=force,
    )
    with contextlib.ExitStack() as forwards:
        pairs = [
            {"local": forwards.enter_context(forward(remote, local_port=local)), "remote": remote}
            for local, remote in wanted
        ]
        if as_json:
            print_json({"ok": True, "ports": pairs})
            sys.stdout.flush()
        else:
            for pair in pairs:
                say(f"Forwarding 127.0.0.1:{pair['local']} to port {pair['remote']} of {name}.")
        with contextlib.suppress(KeyboardInterrupt):
            threading.Event().wait()


def _local_and_remote(text: str) -> tuple[int, int]:
    if not (found := _PORTS.fullmatch(text)):
        raise UsageError(f"{quoted(text)} is not a port.", "Write 8888, or 9000:8888.")
    return int(found["local"] or found["remote"]), int(found["remote"])


def _report(results: Iterable[WorkerResult], as_json: bool) -> bool:
    """Whether it succeeded everywhere."""
    seen = []
    for each in results:
        seen.append(each)
        if not as_json:
            code = "not run" if each.exit_code is None else f"exit {each.exit_code}"
            say(f"slice {each.slice}, worker {each.worker}: {code}", bold=True)
            for line in each.output.splitlines():
                say(f"  {line}")
    is_ok = all(each.exit_code == 0 for each in seen)
    if as_json:
        print_json({"ok": is_ok, "workers": [each.as_json() for each in seen]})
    return is_ok


@contextlib.contextmanager
def _own_streams() -> Iterator[Streams]:
    """This program's. On a terminal every key goes to the worker, once the command has begun."""
    stdout, stderr = (functools.partial(_write, each) for each in (sys.stdout, sys.stderr))
    if not (os.isatty(_STDIN) and sys.stdout.isatty()):
        yield Streams(stdout=stdout, stderr=stderr, stdin=_STDIN)
        return
    import termios
    import tty

    before = termios.tcgetattr(_STDIN)
    # Until the size is first asked for, Ctrl-C must still stop a connection that hangs.
    take_keys = functools.cache(lambda: tty.setraw(_STDIN, termios.TCSANOW))

    def size() -> os.terminal_size:
        take_keys()
        return os.get_terminal_size(_STDIN)

    try:
        yield Streams(stdout=stdout, stderr=stderr, stdin=_STDIN, terminal_size=size)
    finally:
        termios.tcsetattr(_STDIN, termios.TCSADRAIN, before)


def _write(stream: TextIO, data: bytes) -> None:
    stream.buffer.write(data)
    stream.buffer.flush()
