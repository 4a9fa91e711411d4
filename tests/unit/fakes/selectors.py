"""Kubernetes' label and field selectors."""

import re

from tests.unit.fakes.server import UnexpectedCallError

_KEY, _VALUE = r"(?P<key>[\w./-]+)", r"[\w.-]*"
_EQUALITY = re.compile(rf"{_KEY}(?:==?|(?P<negated>!=))(?P<values>{_VALUE})")
_MEMBERSHIP = re.compile(rf"{_KEY} (?P<negated>not)?in \((?P<values>{_VALUE}(?:,{_VALUE})*)\)")
_PRESENCE = re.compile(rf"(?P<negated>!)?{_KEY}")


def select(things, query, fields):
    """Those that the query's selectors match. `fields` are the ones that their kind offers."""
    by_label = _parse(query.get("labelSelector"), _EQUALITY, _MEMBERSHIP, _PRESENCE)
    by_field = _parse(query.get("fieldSelector"), _EQUALITY)
    if unknown := {key for key, _ in by_field} - set(fields):
        raise UnexpectedCallError(f"This kind cannot be selected by {sorted(unknown)}.")
    return [
        thing
        for thing in things
        if all(holds(thing["metadata"].get("labels", {}).get(key)) for key, holds in by_label)
        and all(holds(field_at(thing, key)) for key, holds in by_field)
    ]


def field_at(thing, path):
    """The value at a path such as `spec.nodeName`, or "" if there is none."""
    for key in path.split("."):
        thing = thing.get(key, {})
    return thing or ""


def _parse(selector, *forms):
    """Each term's key, and a test of the value found there, which is None if there is none."""
    terms = re.split(r",(?![^(]*\))", selector) if selector else ()
    return [_term(text, forms) for text in terms]


def _term(text, forms):
    found = next(filter(None, (form.fullmatch(text) for form in forms)), None)
    if found is None:
        raise UnexpectedCallError(f"{text!r} is not a term of such a selector.")
    wanted = not found["negated"]
    if found.re is _PRESENCE:
        return found["key"], lambda value: (value is not None) == wanted
    values = found["values"].split(",")
    return found["key"], lambda value: (value in values) == wanted
