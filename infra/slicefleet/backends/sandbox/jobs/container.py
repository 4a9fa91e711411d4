"""One pod's container, as a process on this machine. The live tests' kubelet uses it too."""

import os
import re
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pulumi_slicefleet.plain_data import Json

_LONGEST_MESSAGE = 4096


def expand(text: str, env: Mapping[str, str]) -> str:
    """As Kubernetes does: `$$` is `$`, and `$(NAME)` is a variable's value if there is one."""
    return re.sub(
        r"\$\$|\$\(([^)]*)\)", lambda m: env.get(m[1], m[0]) if m[1] is not None else "$", text
    )


class Container:
    """A volume is a new folder elsewhere, and the variables that name it are rewritten."""

    _process: subprocess.Popen[str]

    def __init__(
        self, pod: Json, folder: Path, env: Mapping[str, str], log: Callable[[str], object]
    ) -> None:
        self.spec = spec = pod["spec"]["containers"][0]
        self._folder, self._log = folder, log
        self._mounts = {m["mountPath"]: folder / m["name"] for m in spec.get("volumeMounts", ())}
        for each in self._mounts.values():
            each.mkdir(parents=True)
        self.env = {"PATH": os.environ.get("PATH", os.defpath), **env}
        for variable in spec.get("env", ()):
            self.env[variable["name"]] = self._local(self._value(variable, pod))

    def start(self, *, launcher: Sequence[str] = (), cwd: Path | None = None) -> None:
        """`launcher` is a command that is given the container's as its last arguments."""
        words = (*self.spec["command"], *self.spec.get("args", ()))
        self._process = subprocess.Popen(
            [*launcher, *(expand(each, self.env) for each in words)],
            cwd=cwd or self._folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            preexec_fn=_stop_ignoring_interrupts,
        )
        self._reader = threading.Thread(target=self._copy_log, daemon=True)
        self._reader.start()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def has_exited(self) -> bool:
        """What it started may still be running, and writing to its log."""
        return self._process.poll() is not None

    @property
    def exit_code(self) -> int | None:
        """Once its log is whole."""
        if not self.has_exited or self._reader.is_alive():
            return None
        return self.wait()

    def wait(self) -> int:
        """Its exit code, as a shell gives it."""
        code = self._process.wait()
        return 128 - code if code < 0 else code

    @property
    def termination_message(self) -> str:
        file = Path(self._local(self.spec["terminationMessagePath"]))
        is_there = file.is_relative_to(self._folder) and file.exists()
        return file.read_text(errors="replace")[:_LONGEST_MESSAGE] if is_there else ""

    def terminate(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _copy_log(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._log(line)

    def _value(self, variable: Json, pod: Json) -> str:
        if "valueFrom" not in variable:
            return expand(variable.get("value", ""), self.env)
        path = variable["valueFrom"]["fieldRef"]["fieldPath"]
        field, _, key = path.removesuffix("']").partition("['")
        section, name = field.split(".")
        found = pod[section].get(name, "")
        return str(found.get(key, "") if key else found)

    def _local(self, text: str) -> str:
        for path, local in self._mounts.items():
            if text == path or text.startswith(f"{path}/"):
                return f"{local}{text.removeprefix(path)}"
        return text


def _stop_ignoring_interrupts() -> None:
    """A process in the background ignores SIGINT, and bash cannot trap what it finds ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: TID251 (this runs in the child)
