"""The files in pins/: what the last release offered, and how today's code is held to them."""

import json
import os
from pathlib import Path

import slicefleet

FOLDER = Path(__file__).with_name("pins")
RECORD_FROM = "RECORD_PINS_FROM"
"""record.py sets it to the checkout whose code the tests then run."""

_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


def released(name, describe):
    """The data in a pin. `describe` is called only to record it."""
    path = FOLDER / f"{name}.json"
    if _is_recording():
        path.write_text(json.dumps(describe(), indent=1) + "\n")
    return json.loads(path.read_text())


def assert_kept(name, facts):
    """Each line of the pin must still be among the facts. More may come."""
    path, facts = FOLDER / f"{name}.txt", set(facts)
    if _is_recording():
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"{fact}\n" for fact in sorted(facts)))
    pinned = path.read_text().splitlines()
    assert pinned, f"{path.name} pins nothing"
    gone = lost(pinned, facts)
    assert not gone, "\n".join([f"{name} has lost:", *gone])


def assert_report_kept(name, outcome, code=0):
    """A command's exit code, and the fields of the JSON that it printed."""
    assert outcome.code == code, outcome.err
    assert_kept(f"reports/{name}", fields(outcome.json))


def lost(pinned, facts):
    # A field that was null or empty is pinned with no type, so it may gain any content.
    prefixes = {fact[:at] for fact in facts for at, mark in enumerate(fact) if mark in ":.["}
    return [line for line in pinned if line not in facts and line not in prefixes]


def fields(value, path=""):
    """Such as `pools[].name: string`."""
    if value and isinstance(value, dict):
        for key, item in value.items():
            yield from fields(item, f"{path}.{key}" if path else key)
    elif value and isinstance(value, list):
        for item in value:
            yield from fields(item, f"{path}[]")
    elif type(value) in _JSON_TYPES:
        yield f"{path}: {_JSON_TYPES[type(value)]}"
    else:
        yield path


def _is_recording():
    checkout = os.environ.get(RECORD_FROM)
    if checkout:
        assert Path(slicefleet.__file__).is_relative_to(checkout), "this is not the release's code"
    return bool(checkout)
