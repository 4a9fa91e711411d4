"""Ask the real providers what a change would do, as the engine asks them."""

import json
from collections.abc import Iterator
from typing import Any, Literal

import grpc
from google.protobuf import json_format
from pulumi.runtime.proto import provider_pb2 as proto

from tests.live.rig import parts
from tests.live.rig.fleet import Fleet
from tests.live.rig.gcp_plugin import BETA_NODE_CONFIG, NODE_POOL, Bridge, Provider

Resource = dict[str, Any]
Verdict = Literal["same", "update", "replace"]

_SECRET = "4dabf18193072939515e22adb298388d"  # the key by which Pulumi marks one
_PROVIDER = "pulumi:providers:"
_KUBERNETES = f"{_PROVIDER}kubernetes"


class Providers:
    """Both providers, configured for a fleet that is up."""

    def __init__(self, fleet: Fleet) -> None:
        self.state = [resource for resource in fleet.state() if resource.get("custom")]
        for pool in (each for each in self.state if each["type"] == NODE_POOL):
            for name in BETA_NODE_CONFIG:  # the provider was never sent these
                pool["inputs"]["nodeConfig"].pop(name, None)
        env, config = fleet.environment(), fleet.config
        self._google = Bridge(env)
        self._kubernetes = Provider([parts.BIN / "pulumi-resource-kubernetes", "127.0.0.1:1"], env)
        site = {"project": config["gcp:project"], "zone": config["gcp:zone"]}
        self._google.call("Configure", proto.ConfigureRequest(args=site))
        (inputs,) = (each["inputs"] for each in self.state if each["type"] == _KUBERNETES)
        settings = _without_engines_own(inputs) | {"kubeconfig": inputs["kubeconfig"]["value"]}
        variables = {f"kubernetes:config:{key}": value for key, value in settings.items()}
        request = proto.ConfigureRequest(variables=variables, acceptSecrets=True)
        self._kubernetes.call("Configure", request)

    def read(self, kind: str, identifier: str) -> None:
        """Add a Google resource to `state`."""
        urn = f"urn:pulumi:rig::slicefleet::{kind}::read"
        found = json_format.MessageToDict(
            self._google.call("Read", proto.ReadRequest(id=identifier, urn=urn))
        )
        # The bridge's alias for `id`, which is no input.
        found["inputs"] = {k: v for k, v in found["inputs"].items() if v != identifier}
        self.state.append({"type": kind, "urn": urn, "outputs": found["properties"], **found})

    def verdict(self, resource: Resource, inputs: dict[str, Any]) -> Verdict:
        """What the engine would do, were these the resource's inputs."""
        request = proto.DiffRequest(**self._change(resource, inputs))
        diff = self._call("Diff", resource, request)
        kinds = (proto.PropertyDiff.Kind.Name(each.kind) for each in diff.detailedDiff.values())
        asked = set(diff.diffs) & set(resource.get("replaceOnChanges", []))
        if diff.replaces or asked or any(kind.endswith("REPLACE") for kind in kinds):
            return "replace"
        return "update" if diff.changes == proto.DiffResponse.DIFF_SOME else "same"

    def refusal(self, resource: Resource, inputs: dict[str, Any]) -> str:
        """Really make a change that should fail, and return the error. A replacement is only
        created, as it is for a resource that is retained."""
        change = self._change(resource, inputs)
        if self.verdict(resource, inputs) == "replace":
            create = proto.CreateRequest(urn=change["urn"], properties=change["news"])
            method, request = "Create", create
        else:
            method, request = "Update", proto.UpdateRequest(**change)
        try:
            self._call(method, resource, request)
        except grpc.RpcError as error:
            return error.details()
        raise AssertionError(f"{method} of {resource['urn']} was not refused")

    def unknown_inputs(self) -> set[str]:
        """The inputs in the state that Google's provider has no field for, and so ignores."""
        schema = json.loads(self._google.call("GetSchema", proto.GetSchemaRequest()).schema)

        def unknown(value: Any, shape: dict[str, Any], path: str) -> Iterator[str]:
            if isinstance(value, dict) and _SECRET in value:
                value = value["value"]
            shape = schema["types"].get(shape.get("$ref", "").removeprefix("#/types/"), shape)
            if isinstance(value, list):
                for item in value:
                    yield from unknown(item, shape["items"], path)
            elif isinstance(value, dict) and "properties" in shape:
                for key in value.keys() - {"__defaults"}:
                    if key in shape["properties"]:
                        yield from unknown(value[key], shape["properties"][key], f"{path}{key}.")
                    else:
                        yield path + key

        found = set()
        for resource in self.state:
            if token := self._google.tokens.get(resource["type"]):
                shape = {"properties": schema["resources"][token]["inputProperties"]}
                found.update(unknown(resource["inputs"], shape, ""))
        return found

    def stop(self) -> None:
        self._google.stop()
        self._kubernetes.stop()

    def _change(self, resource: Resource, inputs: dict[str, Any]) -> dict[str, Any]:
        """The fields that a Diff and an Update share, once the provider has checked `inputs`."""
        urn, old = resource["urn"], _without_engines_own(resource["inputs"])
        request = proto.CheckRequest(urn=urn, olds=old, news=_without_engines_own(inputs))
        checked = self._call("Check", resource, request)
        if checked.failures:  # not an assertion, which an expected failure would take for its own
            raise ValueError(f"the provider does not take these inputs: {checked.failures}")
        return {
            "id": resource["id"],
            "urn": urn,
            "olds": resource["outputs"],
            "old_inputs": old,
            "news": checked.inputs,
            "ignoreChanges": resource.get("ignoreChanges", []),
        }

    def _call(self, method: str, resource: Resource, request: Any) -> Any:
        kind = resource["type"].removeprefix(_PROVIDER)
        provider = self._google if kind.startswith("gcp") else self._kubernetes
        return provider.call(method if kind == resource["type"] else f"{method}Config", request)


def _without_engines_own(inputs: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in inputs.items() if key != "__internal"}
