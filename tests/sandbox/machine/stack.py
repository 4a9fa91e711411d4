"""The stack file and the program, and the slices that they ask for."""

import copy
import itertools
from dataclasses import dataclass, replace

import yaml

from pulumi_slicefleet.plain_data import value_at
from tests.edits import set_path

TOPOLOGIES = {"v5e-16": "4x4", "v5e-32": "4x8"}
SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
TRANSFORMS = {
    "serviceAccount": "other@my-project.iam.gserviceaccount.com",
    "oauthScopes": ["https://www.googleapis.com/auth/devstorage.read_only"],
    "minCpuPlatform": "AMD Milan",
}
"""What a transform may set in the slices' `nodeConfig`. Google replaces a pool over each."""

_PROGRAM = """\
import pulumi

from pulumi_slicefleet.program import main


def transform(args):
    if args.type_ != "gcp:container/nodePool:NodePool" or args.name.endswith("-system"):
        return None
    node = {{**args.props["nodeConfig"], **{change!r}}}
    return pulumi.ResourceTransformResult({{**args.props, "nodeConfig": node}}, args.opts)


{register}main()
"""


@dataclass(frozen=True)
class Stack:
    keys: dict
    """The `slicefleet:` keys."""
    transform: str | None = None

    def get(self, path, default=None):
        found = value_at(self.keys, path)
        return default if found is None else found

    def edited(self, edits):
        keys = copy.deepcopy(self.keys)
        for path, value in edits.items():
            set_path(keys, path, copy.deepcopy(value))
        return replace(self, keys=keys)

    def write(self, project):
        config = {"gcp:project": "my-project", "gcp:zone": "us-central2-b"}
        config |= {f"slicefleet:{key}": value for key, value in self.keys.items()}
        project.stack_file.write_text(yaml.safe_dump({"config": config}))
        register = "pulumi.runtime.register_resource_transform(transform)\n" * bool(self.transform)
        program = _PROGRAM.format(change=self._transformed, register=register)
        (project.folder / "infra" / "__main__.py").write_text(program)

    @property
    def name(self):
        return self.keys["name"]

    @property
    def groups(self):
        return self.keys["slices"]

    @property
    def system_machine(self):
        return self.get("cluster.systemPool.machineType", "e2-standard-16")

    def indexes(self, group):
        keys = self.groups[group]
        kept = (index for index in itertools.count() if index not in keys.get("without", ()))
        return list(itertools.islice(kept, keys["count"]))

    def slices(self):
        """By name, each as `settings_of` would give it."""
        return {
            f"{self.name}-{group}-{index}": self._settings(keys, index)
            for group, keys in self.groups.items()
            for index in self.indexes(group)
        }

    @property
    def _transformed(self):
        return {self.transform: TRANSFORMS[self.transform]} if self.transform else {}

    def _settings(self, keys, index):
        keys = keys | keys.get("overrides", {}).get(str(index), {})
        return {
            "topology": TOPOLOGIES[keys["type"]],
            "spot": keys.get("capacity") == "spot",
            "reservations": [keys["reservation"]] if "reservation" in keys else [],
            "maxPodsPerNode": keys.get("maxPodsPerNode", 32),
            "diskSizeGb": keys.get("diskSizeGb", 100),
            "labels": keys.get("labels", {}),
            "serviceAccount": f"{self.name}-nodes@my-project.iam.gserviceaccount.com",
            "oauthScopes": SCOPES,
            "minCpuPlatform": None,
        } | self._transformed


def settings_of(inputs):
    """Of a pool, from the provider's inputs."""
    node = inputs.get("nodeConfig", {})
    return {
        "topology": value_at(inputs, "placementPolicy.tpuTopology"),
        "spot": bool(node.get("spot")),
        "reservations": value_at(node, "reservationAffinity.values") or [],
        "maxPodsPerNode": inputs.get("maxPodsPerNode"),
        "diskSizeGb": node.get("diskSizeGb"),
        # The manual says that this label stands in for a last one that was taken away.
        "labels": {}
        if node.get("labels") in (None, {"slicefleet/labels": "none"})
        else node["labels"],
    } | {name: node.get(name) for name in TRANSFORMS}


def first_stack(is_protected):
    slices = {"np": {"type": "v5e-16", "count": 3}}
    return Stack({"name": "dev", "slices": slices, "cluster": {"deletionProtection": is_protected}})
