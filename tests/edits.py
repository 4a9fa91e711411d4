"""Editing a stack by dotted keys."""

import yaml


def set_path(node, path, value):
    """None removes the key."""
    *parents, last = path.split(".")
    for parent in parents:
        node = node.setdefault(parent, {})
    if value is None:
        node.pop(last, None)
    else:
        node[last] = value


def edited(text, edits):
    """A stack file's text, with keys such as "slices.np.count" or "gcp:zone" set."""
    document = yaml.safe_load(text)
    for key, value in edits.items():
        set_path(document["config"], key if ":" in key else f"slicefleet:{key}", value)
    return yaml.safe_dump(document, sort_keys=False)
