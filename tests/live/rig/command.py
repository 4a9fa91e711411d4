"""A run of `pulumi`, `slicefleet` or another client, which a test may wait for or kill."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from tests.live.rig.waiting import wait_for

_CHANGES = ("create", "update", "replace", "delete", "import")


class Command:
    """Starts at once, in a process group of its own. Its output goes to `<log>.out` and `.err`."""

    def __init__(
        self,
        args: Sequence[object],
        folder: Path,
        env: Mapping[str, str],
        log: Path,
        check_rig: Callable[[], None],
    ) -> None:
        self.args = [str(arg) for arg in args]
        self.seconds = 0.0
        self._check_rig = check_rig
        self._out, self._err = log.with_suffix(".out"), log.with_suffix(".err")
        self._started = time.monotonic()
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                self.args,
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    @property
    def code(self) -> int | None:
        """The exit code, or None while it runs."""
        return self.process.poll()

    @property
    def out(self) -> str:
        return self._out.read_text()

    @property
    def err(self) -> str:
        return self._err.read_text()

    @property
    def text(self) -> str:
        return self.out + self.err

    @property
    def json(self) -> Any:
        return json.loads(self.out)

    @property
    def steps(self) -> list[tuple[str, str, str]]:
        """The op, type and name of what a Pulumi run with `--json` changed, or would change."""
        if self.out.startswith("{\n"):  # a preview is one document; an update, an event a line
            steps = self.json["steps"]
        else:
            events = (json.loads(line) for line in self.out.splitlines())
            steps = [e["resourcePreEvent"]["metadata"] for e in events if "resourcePreEvent" in e]
        named = ((step["op"], *step["urn"].split("::")[2:]) for step in steps)
        return sorted(
            (op, types.rpartition("$")[2], name) for op, types, name in named if op in _CHANGES
        )

    def wait(self, check: bool = True, seconds: float = 900) -> Self:
        """Wait for the end, and with `check` insist on exit code 0."""

        def ended() -> bool:
            self._check_rig()  # a dead controller would otherwise show as Helm's timeout
            return self.code is not None

        try:
            wait_for(" ".join(self.args), ended, seconds, longest_pause=0.1)
        except BaseException as error:
            error.add_note(self.text[-6000:])
            self.kill()
            raise
        self.seconds = time.monotonic() - self._started
        if check and self.code:
            raise AssertionError(f"{' '.join(self.args)} exited {self.code}:\n{self.text[-6000:]}")
        return self

    def kill(self, number: signal.Signals = signal.SIGKILL) -> None:
        """Signal its process group, as a terminal or a CI runner would."""
        if self.code is None:
            os.killpg(self.process.pid, number)
