"""The Pulumi CLI: the one on PATH, else one that is fetched once into the user's cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs

from pulumi_slicefleet.errors import SlicefleetError
from slicefleet.caller import OnEvent, ignore
from slicefleet.events import FetchingPulumi

_CHANNEL = "conda-forge"
_PACKAGES = ("pulumi-core", "pulumi-sdk-python")
_VERSION = "3.125"
_PYTHON_HOST = "pulumi-language-python"


def find_pulumi(tell: OnEvent = ignore) -> tuple[Path, str]:
    """The program, and the PATH on which it finds its Python host."""
    path = os.environ.get("PATH", os.defpath)
    found = shutil.which("pulumi")
    if found is None:
        return fetched_pulumi(tell) / "pulumi", path
    program = Path(found).absolute()
    if shutil.which(_PYTHON_HOST) or (program.resolve().parent / _PYTHON_HOST).exists():
        return program, path
    return program, f"{path}{os.pathsep}{fetched_pulumi(tell)}"


def fetched_pulumi(tell: OnEvent = ignore) -> Path:
    """The folder of its programs."""
    home = platformdirs.user_cache_path("slicefleet") / f"pulumi-{_VERSION}"
    if not home.is_dir():
        try:
            _fetch_once(home, tell)
        except OSError as error:
            raise _not_fetched(f"{error.filename}: {error.strerror}") from None
    return home / "bin"


def _fetch_once(home: Path, tell: OnEvent) -> None:
    """`home` appears whole or not at all, whoever else is fetching or gets killed."""
    from filelock import FileLock

    home.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{home}.lock"):
        if home.is_dir():
            return
        tell(FetchingPulumi(_VERSION, _CHANNEL, home))
        partial = Path(f"{home}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        # In a process of its own, which gives back the memory that the channel's index takes.
        command = [sys.executable, "-P", "-m", __name__, str(partial)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise _not_fetched(done.stderr.strip().rpartition("\n")[2])
        partial.rename(home)


def _not_fetched(why: str) -> SlicefleetError:
    return SlicefleetError(
        f"Pulumi is not on PATH, and could not be fetched from {_CHANNEL} ({why}).",
        "Check the network, or install it: https://www.pulumi.com/docs/install/",
    )


async def _install(prefix: Path) -> None:
    import rattler

    specs = [f"{name} {_VERSION}.*" for name in _PACKAGES]
    virtual = rattler.VirtualPackage.detect()
    solved = await rattler.solve([_CHANNEL], specs, virtual_packages=virtual)
    # They would bring a Python of their own, and the program runs with ours.
    records = [record for record in solved if record.name.normalized in _PACKAGES]
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    import asyncio

    asyncio.run(_install(Path(sys.argv[1])))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
