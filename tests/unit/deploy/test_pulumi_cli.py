import subprocess
import threading
from pathlib import Path

import pytest

from pulumi_slicefleet.errors import SlicefleetError
from slicefleet.engine.pulumi_cli import find_pulumi


@pytest.fixture
def fetches(tmp_path, monkeypatch):
    """Exit codes for the fetches to come. Each leaves a program behind, whole or not."""
    codes = []

    def run(command, **_):
        (Path(command[-1]) / "bin").mkdir(parents=True)
        (Path(command[-1]) / "bin/pulumi").touch()
        return subprocess.CompletedProcess(command, codes.pop(0), "", "Traceback\nno route")

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(subprocess, "run", run)
    return codes


def test_the_pulumi_on_path_is_used_as_it_is(fetches, tmp_path):
    for name in ("pulumi", "pulumi-language-python"):
        (tmp_path / name).touch(0o755)

    assert find_pulumi() == (tmp_path / "pulumi", str(tmp_path))


def test_several_at_once_fetch_it_once(fetches):
    fetches += [0, 0]
    found = []
    threads = [threading.Thread(target=lambda: found.append(find_pulumi()[0])) for _ in range(4)]

    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert fetches == [0]
    assert [program.exists() for program in found] == [True] * 4


def test_a_failed_fetch_says_why_and_is_not_taken_for_a_whole_one(fetches):
    fetches += [1, 0]

    with pytest.raises(SlicefleetError, match=r"\(no route\)"):
        find_pulumi()
    find_pulumi()

    assert fetches == []
