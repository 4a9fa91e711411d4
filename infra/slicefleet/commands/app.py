"""The command table, and the one place where failures become messages and exit codes."""

import contextlib
import pkgutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from pulumi_slicefleet.errors import SlicefleetError, UsageError
from pulumi_slicefleet.gc_tuning import collect_seldom
from slicefleet.commands.examples import examples_of
from slicefleet.commands.terminal import print_json, say, warn

# Named rather than imported, so that each command pays only for its own imports.
COMMANDS = {
    "init": "slicefleet.commands.scaffold:init",
    "adopt": "slicefleet.commands.adopt:adopt",
    "check": "slicefleet.commands.check:check",
    "render": "slicefleet.commands.plan:render",
    "plan": "slicefleet.commands.plan:plan",
    "up": "slicefleet.commands.deploy.command:up",
    "down": "slicefleet.commands.deploy.command:down",
    "status": "slicefleet.commands.status.command:status",
    "usage": "slicefleet.commands.usage:usage",
    "job": "slicefleet.commands.job.command:app",
    "progress": "slicefleet.commands.progress.command:progress",
    "sandbox": "slicefleet.commands.sandbox.command:app",
    "schema": "slicefleet.commands.scaffold:schema",
}


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"slicefleet {version('slicefleet')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A large Cloud TPU training cluster on GKE, from one short stack file."""


def build_app(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(callback=_root, no_args_is_help=True, pretty_exceptions_enable=False)
    for name in names:
        command = pkgutil.resolve_name(COMMANDS[name])
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def commands_in(command: object, name: str = "") -> Iterator[tuple[str, TyperCommand | TyperGroup]]:
    """It and every command below it, each with a name such as `job list`."""
    if isinstance(command, TyperCommand | TyperGroup):
        yield name, command
    if isinstance(command, TyperGroup):
        for word, below in command.commands.items():
            yield from commands_in(below, f"{name} {word}".lstrip())


def _finish_help(name: str, command: TyperCommand | TyperGroup) -> None:
    if lines := examples_of(name):
        command.epilog = "\n".join(["Example:", *(f"$ {line}" for line in lines)])
    for each in command.get_params(typer.Context(command)):
        if isinstance(each, TyperOption) and each.is_flag:
            each.metavar = ""  # Typer would show `<bool>`, as if the switch took a value


def _wants_json(args: Sequence[str]) -> bool:
    ours = args[: args.index("--")] if "--" in args else args
    return "--help" not in ours and ("--json" in ours or list(ours[:1]) == ["render"])


def _report_in_json(args: Sequence[str], error: SlicefleetError) -> None:
    if _wants_json(args):
        failure = {"message": error.message, "fix": error.fix}
        print_json({"ok": False, "error": failure, **error.details()})


def _missing_dashes(args: Sequence[str], message: str) -> str | None:
    takes_a_command = " ".join(args[:2]) in ("job submit", "job exec", "sandbox exec")
    if takes_a_command and "--" not in args and message.startswith("No such option"):
        return "If that option is your command's, put `--` before the command."
    return None


@contextlib.contextmanager
def _file_errors_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.filename is None:
            raise
        raise SlicefleetError(
            f"Cannot use {error.filename}: {error.strerror}.",
            "Check the path, its permissions and the disk's free space.",
        ) from None


def run(args: Sequence[str]) -> int:
    """Run one command line and return its exit code."""
    root = typer.main.get_command(build_app(args[:1] if args and args[0] in COMMANDS else COMMANDS))
    for name, command in commands_in(root):
        _finish_help(name, command)
    try:
        with _file_errors_explained():
            root(list(args), prog_name="slicefleet")
    except SlicefleetError as error:
        warn(f"error: {error.message}", color="red")
        if error.fix:
            warn(f"  fix: {error.fix}")
        _report_in_json(args, error)
        return error.exit_code
    except SystemExit as stop:
        if isinstance(misuse := stop.__context__, typer.TyperException):  # Typer has shown it
            message = misuse.format_message()
            if fix := _missing_dashes(args, message):
                warn(f"  fix: {fix}")
            _report_in_json(args, UsageError(message, fix or "See --help."))
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    return 0


def main() -> None:
    collect_seldom()
    sys.exit(run(sys.argv[1:]))
