"""The edits of a stack file. Each gives dotted keys that change it, and leave it valid."""

from tests.sandbox.machine.stack import TOPOLOGIES

_MAIN_GROUPS = ("np", "train")
_CAPACITIES = ((None, None), ("spot", None), (None, "first"), (None, "second"))


def count(stack, dice):
    group = _group(stack, dice)
    counts = (0, 1, 2, 2, 3, 3, 4) if group in _MAIN_GROUPS else (0, 1, 2)
    return _other(stack, dice, f"slices.{group}.count", counts)


def without(stack, dice):
    """A swap, a drop, or the end of either."""
    group = _group(stack, dice)
    key, indexes = f"slices.{group}", stack.indexes(group)
    listed = stack.get(f"{key}.without", [])
    ways = ["swap", "drop"] * bool(indexes) + ["clear", "clear"] * bool(listed)
    way = dice.pick(ways or ["ahead"])
    if way == "clear":
        return {f"{key}.without": None}
    edits = {f"{key}.without": sorted([*listed, dice.pick(indexes or [0])])}
    return edits | ({f"{key}.count": len(indexes) - 1} if way == "drop" else {})


def indexes(stack, dice):
    """`count` and `without` at once, whatever they were."""
    key = f"slices.{_group(stack, dice)}"
    listed = dice.pick((None, None, [0], [1], [0, 1], [0, 1, 2]))
    return {f"{key}.count": dice.pick((1, 2, 3)), f"{key}.without": listed}


def capacity(stack, dice):
    key = f"slices.{_group(stack, dice)}"
    keys = (f"{key}.capacity", f"{key}.reservation")
    return dict(zip(keys, dice.other(_CAPACITIES, tuple(map(stack.get, keys))), strict=True))


def slice_type(stack, dice):
    return _other(stack, dice, f"slices.{_group(stack, dice)}.type", TOPOLOGIES)


def disk(stack, dice):
    return _other(stack, dice, f"slices.{_group(stack, dice)}.diskSizeGb", (None, 50, 200))


def labels(stack, dice):
    choices = (None, {"team": "a"}, {"team": "b"})
    return _other(stack, dice, f"slices.{_group(stack, dice)}.labels", choices)


def overrides(stack, dice):
    choices = (None, {"0": {"diskSizeGb": 150}}, {"1": {"maxPodsPerNode": 16}})
    return _other(stack, dice, f"slices.{_group(stack, dice)}.overrides", choices)


def group_name(stack, _):
    old, new = _MAIN_GROUPS if "np" in stack.groups else reversed(_MAIN_GROUPS)
    return {f"slices.{old}": None, f"slices.{new}": stack.groups[old]}


def second_group(stack, _):
    return {"slices.eval": None if "eval" in stack.groups else {"type": "v5e-16", "count": 1}}


def fleet_name(stack, dice):
    return _other(stack, dice, "name", ("dev", "dev2", "dev3"))


def protection(stack, dice):
    return _other(stack, dice, "cluster.deletionProtection", (True, False))


def system_pool(stack, dice):
    choices = (None, {"count": 4}, {"machineType": "e2-standard-32"})
    return _other(stack, dice, "cluster.systemPool", choices)


def image_cache(stack, dice):
    choices = (None, {"a": {"image": "busybox:1.36"}}, {"a": {"image": "busybox:1.37"}})
    return _other(stack, dice, "imageCache", choices)


def max_removed(stack, dice):
    return _other(stack, dice, "cluster.maxRemovedSlices", (None, 1, 1, 2))


def _group(stack, dice):
    return dice.weighted({name: 3 if name in _MAIN_GROUPS else 1 for name in sorted(stack.groups)})


def _other(stack, dice, key, choices):
    return {key: dice.other(choices, stack.get(key))}
