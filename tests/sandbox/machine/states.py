"""Saving, restoring and losing the stack's state, and what that leaves outside it."""

import json
import shutil

from pulumi_slicefleet.resources import CLUSTER
from tests.sandbox.machine.cloud import name_of

FIRST_STATE = "state-0.json"
"""Exported once the project was brought up."""

_STACK = ("--stack", "dev")


def records_in(state):
    """Of what lives in the cloud."""
    resources = state.get("resources") or ()
    return [each for each in resources if each["type"].startswith(("gcp:", "kubernetes:"))]


def clusters_in(state):
    """By name, with any that a killed run was making."""
    pending = [each["resource"] for each in state.get("pending_operations") or ()]
    records = [*records_in(state), *pending]
    return {each["inputs"]["name"] for each in records if each["type"] == CLUSTER}


class States:
    def __init__(self, project, cloud):
        self._project, self._cloud = project, cloud
        self._exports = 0
        self._given_up = []
        self.saved = [project.folder / FIRST_STATE]
        self.strays = set()
        """The type and ID of what existed when a state without it was put in place."""

    def now(self):
        if not self._project.state_file.exists():
            return {}
        checkpoint = json.loads(self._project.state_file.read_text())["checkpoint"]
        return checkpoint.get("latest") or checkpoint.get("Latest") or {}  # as an import spells it

    @property
    def is_at_rest(self):
        """Else an import would be refused, or would drop what a killed run was making."""
        state = self.now()
        return bool(state) and not (self._project.locks() or state.get("pending_operations"))

    def is_foreign(self, name):
        """Whether that cluster exists, and the state has no record of it."""
        return name in self._cloud.clusters() and name not in clusters_in(self.now())

    def save(self):
        self.saved.append(self._export())

    def restore(self, file):
        self._given_up.append(self._export())
        if self._project.locks():
            self._project.pulumi("cancel", "--yes", *_STACK)
        self._pulumi("import", file)
        self._note_strays()

    def lose(self):
        self._given_up.append(self._export())
        shutil.rmtree(self._project.sandbox / "state")
        self._note_strays()

    def newest_with(self, cluster):
        """None if every state that was given up lacks it."""
        files = reversed(self._given_up)
        states = ((file, json.loads(file.read_text())["deployment"]) for file in files)
        return next((file for file, state in states if cluster in clusters_in(state)), None)

    def forget_strays_taken_over(self):
        self.strays &= self._unrecorded()

    def _note_strays(self):
        self.strays = self._unrecorded()

    def _unrecorded(self):
        state = self.now()
        recorded = {(each["type"], each.get("id")) for each in records_in(state)}
        known = clusters_in(state)
        # What is inside a cluster is keyed without it, and another cluster may have its twin.
        inside = (each for each in self._cloud.resources() if each.cluster)
        outside = (each for each in self._cloud.resources() if not each.cluster)
        reachable = [*outside, *(each for each in inside if name_of(each.cluster) in known)]
        return {(each.type, each.id) for each in reachable} - recorded

    def _export(self):
        self._exports += 1
        file = self._project.folder / f"state-{self._exports}.json"
        self._pulumi("export", file)
        return file

    def _pulumi(self, verb, file):
        self._project.pulumi("stack", verb, "--file", file, "--disable-integrity-checking", *_STACK)
