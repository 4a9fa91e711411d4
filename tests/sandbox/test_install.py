"""slicefleet as a new user gets it, away from this checkout. Only its dependencies are borrowed."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.conftest import ROOT
from tests.sandbox.rehearsal import Rehearsal

pytestmark = pytest.mark.slow


def wheel(folder):
    (built,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    return built


def git_url(folder):
    for name in ("components", "infra"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for args in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Release"]):
        subprocess.run(["git", *args], cwd=folder, check=True, capture_output=True)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_init_and_a_rehearsal_work_once_it_is_installed(source, tmp_path):
    home, project = tmp_path / "venv", Rehearsal(tmp_path / "fleet")
    project.folder.mkdir()
    venv.create(home, symlinks=True)
    packages = home / f"lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
    # Named in a .pth file, a folder's own .pth files are not read: so the checkout is not found.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def run(program, *args):
        command = [home / "bin" / program, *args]
        done = subprocess.run(
            command, cwd=project.folder, env=project.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    alone = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")
    run("python", "-m", "pip", "install", *alone, source(tmp_path / "source"))
    run("slicefleet", "init")
    run("slicefleet", "up", "dev", "--sandbox", "--yes")

    project.assert_converged(4)
    found = run("python", "-c", "import pulumi_slicefleet as p; print(p.__file__)")
    assert found.startswith(str(packages))
    assert str(tmp_path / "source") in (project.folder / "requirements.txt").read_text()
