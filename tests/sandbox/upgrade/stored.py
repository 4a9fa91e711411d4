"""Projects as a release left them: a stack file, and its sandbox folder file by file.

    python -m tests.sandbox.upgrade.stored CHECKOUT VERSION

brings up each stack file in the folder VERSION with the `.venv` of that checkout, and stores the
result beside it. Nothing here uses today's code, so what is restored is truly an old folder.
"""

import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).parent
NAMES = sorted(str(each.parent.relative_to(HERE)) for each in HERE.glob("*/*/Pulumi.dev.yaml"))
"""Such as `0.1.0/plain`."""

_ARCHIVE = "project.json.gz"
_STACK_FILE = "stacks/Pulumi.dev.yaml"
_CLOUD = ".slicefleet/dev/cloud.db"
_STATE = ".slicefleet/dev/state/.pulumi/stacks/slicefleet/dev.json"
_POOL = "gcp:container/nodePool:NodePool"
# Logs, caches and earlier copies of the state: no run reads them.
_LEFT_OUT = {"home", "history", "backups", "__pycache__", ".bak", ".attrs"}
_OF_ONE_MACHINE = ("sourcePosition", "stackTrace")


def restore(which, project):
    stored = HERE / which
    files = json.loads(gzip.decompress((stored / _ARCHIVE).read_bytes()))
    files[_STACK_FILE] = (stored / "Pulumi.dev.yaml").read_text()
    for name, text in files.items():
        path = project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name == _CLOUD:
            with closing(sqlite3.connect(path)) as database:
                database.executescript(text)
        else:
            path.write_text(
                text.replace("<project>", str(project)).replace("<python>", sys.executable)
            )
            if text.startswith("#!"):
                path.chmod(0o755)


def record(checkout, stored):
    python = str(checkout / ".venv/bin/python")
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder).resolve()
        for name in ("infra", "stacks"):
            (project / name).mkdir()
        for name in ("Pulumi.yaml", "infra/__main__.py"):
            shutil.copyfile(checkout / name, project / name)
        shutil.copyfile(stored / "Pulumi.dev.yaml", project / _STACK_FILE)
        env = {k: v for k, v in os.environ.items() if not k.startswith(("SLICEFLEET_", "PYTHON"))}
        up = [python, "-m", "slicefleet", "up", "dev", "--sandbox", "--yes"]
        subprocess.run(up, cwd=project, env=env, check=True)
        if stored.name == "adopted":
            _unlabel_pools(project)
            subprocess.run(up, cwd=project, env=env, check=True)
        files = {name: _text(project, name) for name in _worth_storing(project)}
    text = json.dumps(files, indent=1, sort_keys=True)
    text = text.replace(str(project), "<project>").replace(python, "<python>")
    for place in (checkout, Path.home(), tempfile.gettempdir()):
        assert f"{place}/" not in text, f"a path under {place} would be stored"
    (stored / _ARCHIVE).write_bytes(gzip.compress(text.encode(), mtime=0))


def _unlabel_pools(project):
    """`adopt` has no sandbox. A pool that lacks our labels counts as one that it took over."""
    with closing(sqlite3.connect(project / _CLOUD)) as database, database:
        unlabelled = "json_remove(inputs, '$.nodeConfig.resourceLabels')"
        database.execute(f"UPDATE resources SET inputs = {unlabelled} WHERE type = ?", [_POOL])
    state = json.loads((project / _STATE).read_text())
    for resource in state["checkpoint"]["latest"]["resources"]:
        if resource["type"] == _POOL:
            for side in ("inputs", "outputs"):
                del resource[side]["nodeConfig"]["resourceLabels"]
    (project / _STATE).write_text(json.dumps(state))


def _worth_storing(project):
    paths = (path.relative_to(project) for path in project.rglob("*") if path.is_file())
    return {str(path) for path in paths if not _LEFT_OUT & {*path.parts, path.suffix}} - {
        _STACK_FILE
    }


def _text(project, name):
    if name == _CLOUD:
        with closing(sqlite3.connect(project / name)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            return "\n".join([*database.iterdump(), f"PRAGMA user_version = {version};"])
    text = (project / name).read_text()
    if name == _STATE:
        state = json.loads(text)
        for resource in state["checkpoint"]["latest"]["resources"]:
            for key in _OF_ONE_MACHINE:
                resource.pop(key, None)
        return json.dumps(state, indent=1)
    return text


if __name__ == "__main__":
    checkout, version = sys.argv[1:]
    for stack_file in sorted((HERE / version).glob("*/Pulumi.dev.yaml")):
        record(Path(checkout).resolve(), stack_file.parent)
