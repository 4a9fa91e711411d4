"""A plain Pulumi command line, read just far enough to run it in a sandbox."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pulumi_slicefleet.errors import UsageError

_STACK, _FOLDER, _FILE = ("--stack", "-s"), ("--cwd", "-C"), ("--config-file",)
_PATHS = ("--file", "--out", "--plan", "--save-plan", "--event-log", "--policy-pack")
_GLOBAL_WITH_VALUE = ("--color", "--verbose", "-v", "--tracing", "--profiling")
_NAMES_A_STACK = (["stack", "init"], ["stack", "select"], ["stack", "rm"])
_NEEDS_NO_STACK = ("about", "gen-completion", "help", "plugin", "version", "whoami")
_LEAVES_THE_SANDBOX = ("console", "env", "install", "login", "logout", "new", "org")


@dataclass
class PulumiCommand:
    args: list[str] = field(default_factory=list)
    """What to run in the sandbox's folder: no --cwd or --config-file, and absolute paths."""
    words: list[str] = field(default_factory=list)
    """The arguments that are no flags, starting with the subcommand."""
    stack: str | None = None
    has_stack_flag: bool = False
    folder: Path = field(default_factory=Path.cwd)
    config_file: Path | None = None

    @classmethod
    def parse(cls, command: Sequence[str]) -> Self:
        if not command or Path(command[0]).name != "pulumi":
            raise UsageError(
                "`sandbox exec` runs Pulumi, and nothing else.",
                "Write it like: slicefleet sandbox exec -- pulumi up --stack dev",
            )
        parsed = cls()
        parsed._read(list(command[1:]))
        if parsed.words and parsed.words[0] in _LEAVES_THE_SANDBOX:
            raise UsageError(
                f"`pulumi {parsed.words[0]}` would reach outside the sandbox.",
                "The sandbox needs no sign-in and no plugin; for real use, run it by itself.",
            )
        if parsed.words[:2] in _NAMES_A_STACK and parsed.words[2:]:
            parsed.stack = parsed.words[2].rpartition("/")[2]
        return parsed

    @property
    def needs_stack(self) -> bool:
        asks_for_help = not {"-h", "--help"}.isdisjoint(self.args)
        return bool(self.words) and self.words[0] not in _NEEDS_NO_STACK and not asks_for_help

    @property
    def makes_stack(self) -> bool:
        is_select = self.words[:2] == ["stack", "select"]
        creates = is_select and not {"-c", "--create"}.isdisjoint(self.args)
        return creates or self.words[:2] == ["stack", "init"]

    def _read(self, rest: list[str]) -> None:
        valued = (*_STACK, *_FOLDER, *_FILE, *_PATHS, *_GLOBAL_WITH_VALUE)
        paths = []
        while rest and rest[0] != "--":
            arg = rest.pop(0)
            flag, value = _split(arg)
            if flag not in valued or (value is None and not rest):
                self.args.append(arg)
                self.words += [] if arg.startswith("-") else [arg]
                continue
            value = rest.pop(0) if value is None else value
            if flag in _STACK:
                # Whatever its organization and project, the sandbox has one stack of that name.
                self.stack, self.has_stack_flag = value.rpartition("/")[2], True
                self.args += [flag, self.stack]
            elif flag in _FOLDER:
                self.folder = Path(value).absolute()
            elif flag in _FILE:
                self.config_file = Path(value)
            else:
                self.args += [flag, value]
                paths += [len(self.args) - 1] if flag in _PATHS else []
        for index in paths:
            self.args[index] = str(self.folder / self.args[index])
        self.args += rest


def _split(arg: str) -> tuple[str, str | None]:
    """A flag, and its value where that is in the same argument: `--stack=dev`, `-sdev`."""
    if arg.startswith("--"):
        flag, equals, value = arg.partition("=")
        return flag, value if equals else None
    if arg.startswith("-") and len(arg) > 2:
        return arg[:2], arg[2:].removeprefix("=")
    return arg, None
