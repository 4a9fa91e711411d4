"""From pydantic's errors to findings that name the fix."""

import typing
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from pulumi_slicefleet import provider_types
from pulumi_slicefleet.findings import Finding, Key
from pulumi_slicefleet.spec.base import InvalidValueError, Spec
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.wording import closest, quoted, suggestion

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

_NO_NODE_COUNT = "A slice's nodes follow from its `type`. `count` is the number of slices."
_NO_AUTO_UPGRADE = (
    "GKE refuses to turn auto-upgrade off under a release channel. A maintenance exclusion holds "
    "upgrades instead: `cluster.maintenance.holdUpgrades`, which is on by default."
)
# Settings that people know from xpk, gcloud and Terraform, by the section in which they try them.
_ELSEWHERE = {
    "slices": {
        **dict.fromkeys(
            ("nodeCount", "numNodes", "nodes", "initialNodeCount", "staticNodeCount", "vms"),
            _NO_NODE_COUNT,
        ),
        "spot": "Write `capacity: spot`. A slice is either spot or on a reservation, never both.",
        "preemptible": "Write `capacity: spot`.",
        "flexStart": "Write `capacity: flex-start`.",
        "numSlices": "Did you mean `count`?",
        "topology": "Put it in the type, as in `type: v5p-4x4x8`.",
        "machineType": "The machine follows from `type`.",
        "autoscaling": "A slice has one size. `capacity: flex-start` makes it come and go whole.",
        "autoUpgrade": _NO_AUTO_UPGRADE,
        "type": "An override changes anything but the type: add a group for another type.",
    },
    "cpuPools": {"nodeCount": "Did you mean `count`?", "autoscaling": "Write `min` and `max`."},
    "cluster": {"autoUpgrade": _NO_AUTO_UPGRADE, "nodeCount": "Did you mean `systemPool.count`?"},
    "": {"zone": "Did you mean `gcp:zone`?", "region": "The region follows from `gcp:zone`."},
}
_EXAMPLES = {
    "gcp:project": "my-project",
    "gcp:zone": "us-central1-a",
    "name": "train",
    "slices": "{np: {type: v5litepod-256, count: 4}}",
    "type": "v5litepod-256",
    "count": "4",
    "share": "{np: 4}",
    "teams": "{evals: {members: [evals@example.com]}}",
}
_EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text",
    "tuple": "a list",
    "list": "a list",
    "dict": "a mapping of keys to values",
    "mapping": "a mapping of keys to values",
    "model": "a mapping of keys to values",
}


def explain_all(errors: Iterable["ErrorDetails"]) -> Iterator[Finding]:
    for error in errors:
        yield explain(error)
        if isinstance(cause := error.get("ctx", {}).get("error"), InvalidValueError):
            yield from (explain({**error, "ctx": {"error": each}}) for each in cause.others)


def explain(error: "ErrorDetails") -> Finding:
    key = tuple(str(part) for part in error["loc"] if part != "[key]")
    context, kind = error.get("ctx", {}), error["type"]
    if isinstance(cause := context.get("error"), InvalidValueError):
        return Finding("error", cause.code, (*key, *cause.at), cause.message, cause.fix)
    if kind == "extra_forbidden":
        return Finding("error", "unknown-key", key, "There is no such key.", _known_key(key))
    if kind == "missing":
        return Finding("error", "missing-key", key, "This key is required.", _add_it(key))

    value = quoted(error["input"])
    if key == ("project",) and isinstance(error["input"], str):
        message, fix = f"{value} is not a mapping.", "The project's ID goes in `gcp:project`."
    elif expected := _EXPECTED.get(kind.partition("_")[0]):
        message, fix = f"{value} is not {expected}.", f"Write {expected}{_with_keys(key)}."
        if kind.startswith(("dict", "mapping")) and key[-1:] and key[-1] in _EXAMPLES:
            fix = f"Write it like `{_EXAMPLES[key[-1]]}`."
    elif kind == "too_short" and not error["input"]:
        message, fix = "This is empty.", "Give at least one."
    elif "ge" in context:
        message, fix = f"{value} is too small.", f"Use {context['ge']:,} or more."
    elif "le" in context:
        message, fix = f"{value} is too large.", f"Use {context['le']:,} or less."
    else:
        message, fix = f"{value} is refused.", f"{error['msg']}."
    return Finding("error", "invalid-value", key, message, fix)


def meant_key(key: Key) -> Key | None:
    """The key that an unknown one is probably a misspelling of."""
    match = closest(key[-1].partition(":")[0], keys_below(key[:-1]))
    return (*key[:-1], match) if match else None


def keys_below(key: Key) -> list[str]:
    """The keys that the spec allows directly below `key`; none where they are the user's own."""
    annotation: Any = FleetSpec
    for part in key:
        if _is_spec(annotation):
            annotation = _core(_annotations(annotation).get(part))
        else:
            annotation = _core(next(iter(typing.get_args(annotation)[-1:]), None))
    return list(_annotations(annotation)) if _is_spec(annotation) else []


def _known_key(key: Key) -> str:
    if hint := _ELSEWHERE.get(key[0] if key[1:] else "", {}).get(key[-1]):
        return hint
    if len(key) == 1 and "." in key[0]:
        return "`pulumi config set` needs `--path` to set a nested key. Remove this one, and retry."
    if ":" in key[-1] and (meant := meant_key(key)):
        if len(key) == 1:
            return f"Only one colon may be in a key. Write the rest below `slicefleet:{meant[0]}`."
        return f"Put a space after the colon: `{meant[-1]}: {key[-1].partition(':')[2]}`."
    return _in_raw(key) or suggestion(key[-1], keys_below(key[:-1]))


def _in_raw(key: Key) -> str | None:
    """Only for what is no misspelling of a key, since the provider's types are slow to load."""
    if "raw" not in keys_below(key[:-1]) or meant_key(key):
        return None
    path = provider_types.path_to("Cluster" if key[0] == "cluster" else "NodePool", key[-1])
    if path is None:
        return None
    example = "".join(f"{{{name}: " for name in path) + "..." + "}" * len(path)
    return f"It is an input of the provider. Write `raw: {example}`."


def _add_it(key: Key) -> str:
    name = f"slicefleet:{key[0]}" if len(key) == 1 and ":" not in key[0] else key[-1]
    example = _EXAMPLES.get(key[-1])
    return f"Add it, as in `{name}: {example}`." if example else f"Add `{name}`."


def _with_keys(key: Key) -> str:
    keys = keys_below(key)
    return f", from: {', '.join(keys)}" if keys else ""


def _is_spec(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Spec)


def _annotations(spec: type[Spec]) -> dict[str, Any]:
    return {
        str(field.validation_alias or name): field.annotation
        for name, field in spec.model_fields.items()
    }


def _core(annotation: Any) -> Any:
    """The spec or mapping inside `X | None`, `Annotated[X, ...]` and the like."""
    if _is_spec(annotation) or typing.get_origin(annotation) is Mapping:
        return annotation
    if typing.get_origin(annotation) is tuple:
        return Mapping[int, typing.get_args(annotation)[0]]  # type: ignore[misc]
    return next(filter(None, map(_core, typing.get_args(annotation))), None)
