"""A sandbox as an earlier commit left it: its state, and its stand-in cloud.

    python -m tests.sandbox.upgrade.snapshot

makes it again. Do that only to add resources to it: a stack that users have must never be replaced.
"""

import gzip
import json
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

from slicefleet.backends.sandbox.store import Resource
from tests.sandbox.rehearsal import Rehearsal

STACK_FILE = Path(__file__).with_name("Pulumi.dev.yaml")
SNAPSHOT = Path(__file__).with_name("snapshot.json.gz")

_OF_ONE_MACHINE = ("sourcePosition", "stackTrace")


def restore(rehearsal):
    snapshot = json.loads(gzip.decompress(SNAPSHOT.read_bytes()))
    shutil.copy(STACK_FILE, rehearsal.stack_file)
    exported = rehearsal.folder / "exported.json"
    exported.write_text(json.dumps(snapshot["state"]))
    rehearsal.pulumi("stack", "import", "--stack", "dev", "--file", exported.name)
    store = rehearsal.store
    for resource in snapshot["cloud"]:
        store.put(Resource(**resource))


def make():
    with tempfile.TemporaryDirectory() as folder:
        rehearsal = Rehearsal.new(Path(folder))
        shutil.copy(STACK_FILE, rehearsal.stack_file)
        rehearsal.up()
        state = rehearsal.pulumi("stack", "export", "--stack", "dev").json
        cloud = [asdict(resource) for resource in rehearsal.cloud()]
    state["deployment"].pop("metadata", None)
    for record in state["deployment"]["resources"]:
        for name in _OF_ONE_MACHINE:
            record.pop(name, None)
    text = json.dumps({"state": state, "cloud": cloud}, indent=1, sort_keys=True)
    SNAPSHOT.write_bytes(gzip.compress(text.encode(), mtime=0))
    print(f"{SNAPSHOT.name}: {len(cloud)} resources, {SNAPSHOT.stat().st_size:,} bytes")


if __name__ == "__main__":
    make()
