"""A user's project with a sandbox in it, driven through the command line."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from dataclasses import replace
from pathlib import Path

import psutil
from kubernetes.utils import parse_quantity

from pulumi_slicefleet._sdk import export_in
from pulumi_slicefleet.resources import POOL
from slicefleet.backends.sandbox.jobs.processes import kill_marked
from slicefleet.backends.sandbox.store import CLOSED, JOB, Resource, Store
from tests.conftest import ROOT, Outcome
from tests.edits import edited

FOREVER = 86_400
"""A latency at which no pool finishes until a test calls `finish_operations`."""
CHIPS_PER_SLICE = 256


def pools(*indexes):
    return {f"dev-np-{index}" for index in indexes}


def wait_for(what, check, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def processes_in(folder):
    """Those that work below it. This does not go by the mark that the product finds them by."""
    found = psutil.process_iter(["cwd", "cmdline"])
    return [
        each
        for each in found
        if f"{each.info['cwd']}/".replace(" (deleted)", "").startswith(f"{folder}/")
        if each.info["cmdline"]  # one that has exited keeps its folder for a moment longer
    ]


class Running:
    """`slicefleet ARGS`, in a process group of its own as under a shell."""

    def __init__(self, args, folder, env, stdin=subprocess.DEVNULL):
        self.args = [str(arg) for arg in args]
        logs = Path(tempfile.mkdtemp(prefix="log-", dir=folder))
        self._out, self._err = logs / "out", logs / "err"
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "slicefleet", *self.args],
                cwd=folder,
                env=env,
                stdin=stdin,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    @property
    def text(self):
        return self._out.read_text() + self._err.read_text()

    def until(self, what, check):
        """Wait for something that must happen while it runs."""

        def happened():
            is_running = self.process.poll() is None
            found = check()
            assert found or is_running, f"it ended before {what}:\n{self.text}"
            return found

        return wait_for(what, happened)

    def wait(self, expect=0):
        """`expect` is an exit code, or "failure" for plain Pulumi's, which varies by version."""
        try:
            code = self.process.wait(600)
        finally:
            self.process.kill()
        is_right = code > 0 if expect == "failure" else expect in (None, code)
        assert is_right, f"{' '.join(self.args)} exited {code}:\n{self.text[-6000:]}"
        return Outcome(code, self._out.read_text(), self._err.read_text())


class Rehearsal:
    """The shipped dev stack: 4 slices, unprotected."""

    def __init__(self, folder):
        self.folder = folder
        self.stack_file = folder / "stacks" / "Pulumi.dev.yaml"
        self.sandbox = folder / ".slicefleet" / "dev"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("SLICEFLEET_")}
        self._started = []

    @classmethod
    def new(cls, folder):
        for name in ("Pulumi.yaml", "infra/__main__.py", "stacks/Pulumi.dev.yaml"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
        return cls(folder)

    def copy(self, folder):
        shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns("log-*", "history"))
        return Rehearsal(folder)

    def edit(self, edits):
        """Set keys such as "slices.np.count" or "gcp:zone"."""
        self.stack_file.write_text(edited(self.stack_file.read_text(), edits))

    def write_program(self, text):
        (self.folder / "infra/__main__.py").write_text(textwrap.dedent(text))

    def transform(self, path, value, of="-np-"):
        """Have the program set an input, behind the stack file's back, on pools with such names."""
        self.write_program(f"""
            import pulumi
            from pulumi_slicefleet.plain_data import put_at
            from pulumi_slicefleet.program import main

            def change(args):
                if args.type_.endswith(":NodePool") and {of!r} in args.name:
                    assert args.props["nodeConfig"]["machineType"]
                    put_at(args.props, {path!r}, {value!r})
                    return pulumi.ResourceTransformResult(args.props, args.opts)

            pulumi.runtime.register_resource_transform(change)
            main()
        """)

    def occupy(self, *names, job="llama"):
        """Straight in the store, which is quick enough to do while a run is under way."""
        found = [self.slices()[name] for name in names] or list(self.slices().values())
        held = {"pools": [pool.inputs["name"] for pool in found]}
        self.store.put(Resource(held, {}, JOB, job, found[0].cluster))

    def release(self, job="llama"):
        self.store.remove(self.store.get(type=JOB, id=job))

    def jobs(self):
        return {job.id for job in self.store.find(type=JOB)}

    def closed(self):
        return {each.id for each in self.store.find(type=CLOSED)}

    def start(self, *args, env=None, **options):
        self._started.append(Running(args, self.folder, self.env | (env or {}), **options))
        return self._started[-1]

    def stop(self):
        for running in self._started:
            running.process.kill()
            running.process.wait()
        kill_marked(self.sandbox)

    def run(self, *args, expect=0, env=None):
        return self.start(*args, env=env).wait(expect)

    def start_up(self, *flags):
        return self.start("up", "dev", "--sandbox", "--yes", "--json", *flags)

    def up(self, *flags, expect=0):
        return self.start_up(*flags).wait(expect)

    def down(self, *flags, expect=0):
        return self.run("down", "dev", "--sandbox", "--yes", "--json", *flags, expect=expect)

    def pulumi(self, *args, faults=(), **options):
        flags = [flag for fault in faults for flag in ("--fault", fault)]
        return self.run("sandbox", "exec", *flags, "--", "pulumi", *args, **options)

    def plain_up(self, *flags, **options):
        return self.pulumi("up", "--yes", "--skip-preview", "--stack", "dev", *flags, **options)

    @property
    def store(self):
        return Store(self.sandbox / "cloud.db")

    def cloud(self):
        return [each for each in self.store.find() if each.type not in (JOB, CLOSED)]

    def slices(self):
        pools = {pool.inputs["name"]: pool for pool in self.store.find(type=POOL)}
        return {name: pool for name, pool in pools.items() if not name.endswith("-system")}

    def births(self):
        """When each slice was made. One that is recreated has another."""
        return {name: pool.created_at for name, pool in self.slices().items()}

    def with_status(self, status):
        return {name for name, pool in self.slices().items() if pool.status == status}

    def slices_in_quota(self):
        (queue,) = (each for each in self.cloud() if each.inputs.get("kind") == "ClusterQueue")
        flavors = [f for group in queue.inputs["spec"]["resourceGroups"] for f in group["flavors"]]
        chips = sum(
            parse_quantity(each["nominalQuota"]) for f in flavors for each in f["resources"]
        )
        return chips / CHIPS_PER_SLICE

    def change_pool(self, name, **fields):
        self.store.put(replace(self.slices()[name], **fields))

    def finish_operations(self):
        store = self.store
        with store.transaction():
            for resource in store.find(type=POOL):
                store.put(replace(resource, done_at=0))

    def finish(self, running, expect=0):
        """Let a run at the latency FOREVER go on to its end."""
        wait_for("its end", lambda: self.finish_operations() or running.process.poll() is not None)
        return running.wait(expect)

    @property
    def state_file(self):
        return self.sandbox / "state/.pulumi/stacks/slicefleet/dev.json"

    def state(self):
        return export_in(json.loads(self.state_file.read_text()))["deployment"]

    def edit_state(self, change):
        document = json.loads(self.state_file.read_text())
        change(document["checkpoint"]["latest"])
        self.state_file.write_text(json.dumps(document))

    def locks(self):
        return list(self.sandbox.glob("state/.pulumi/locks/**/*.json"))

    def assert_converged(self, count):
        """That many healthy slices, all in the quota; the state and the cloud hold the same."""
        statuses = [pool.status for pool in self.slices().values()]
        assert statuses == ["RUNNING"] * count, statuses
        assert self.slices_in_quota() == count
        state = self.state()
        recorded = [
            (record["type"], record["id"])
            for record in state["resources"]
            if record["type"].startswith(("gcp:", "kubernetes:"))
        ]
        assert sorted(recorded) == sorted((each.type, each.id) for each in self.cloud())
        assert not state.get("pending_operations")
        assert not [record["urn"] for record in state["resources"] if record.get("initErrors")]
        assert not self.locks()
