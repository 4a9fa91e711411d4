"""A plan as text, Markdown and JSON."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.plain_data import grouped
from pulumi_slicefleet.resources import CLUSTER
from pulumi_slicefleet.spec.names import COMMON
from pulumi_slicefleet.wording import counted, index_ranges, listed
from slicefleet.plan.markdown_text import code, prose
from slicefleet.plan.model import Plan
from slicefleet.plan.steps import PlannedStep

_COLORS = {"update": "yellow", "create": "green"}
_RECREATING = ("replace", "recreate-nodes")
_REACHING_NODES = ("recreate-nodes", "unknown")
_MOST_LINES_OF_A_KIND = 3
_MOST_CAUSES = 4

_Figure = tuple[str, str, str, str]
"""A name, its value before and after, and the difference."""


def as_json(plan: Plan) -> dict[str, object]:
    refusal = plan.refusal
    return {
        "ok": refusal is None,
        "steps": [{**asdict(step), "why": step.why} for step in plan.steps],
        "slices": {
            "added": [pool.name for pool in plan.slices_with("create")],
            "removed": [pool.name for pool in plan.slices_with("delete")],
            "recreated": [pool.name for pool in plan.slices_with(*_RECREATING)],
        },
        "allowLoss": plan.allow_loss,
        "error": {"message": refusal.message, "fix": refusal.fix} if refusal else None,
        "totals": {"before": plan.totals[0].as_json(), "after": plan.totals[1].as_json()},
        "quota": [
            {"name": name, "before": before, "after": after}
            for name, (before, after) in plan.quota.items()
        ],
        "teams": [
            {"name": each.team, "type": each.type, "before": each.before, "after": each.after}
            for each in plan.shares
        ],
        "caution": plan.caution,
        "notes": list(plan.notes),
    }


def text(plan: Plan, source: str) -> Iterator[tuple[str, str | None]]:
    """Each line, and its colour."""
    yield f"{plan.stack}, from {source}: {_headline(plan)}", None
    if plan.steps:
        yield "", None
    for op, what, causes in _lines(plan):
        yield f"  {op:<15}{what}", _COLORS.get(op, "red")
        for cause in causes:
            yield f"  {'':<15}{cause}", None
    if figures := list(_figures(plan)):
        yield "", None
        width = max(len(name) for name, *_ in figures)
        for name, before, after, change in figures:
            yield f"  {name:<{width}}  {before} -> {after} ({change})", None
    for note in plan.notes:
        yield f"\nnote: {note}", None
    if plan.caution:
        yield f"\ncaution: {plan.caution}", "red"
    if plan.refusal:
        yield f"\n{_verdict(plan)} {plan.refusal.fix}", "red"


def markdown(plan: Plan, source: str) -> str:
    """Whatever may come from a stack file goes through `code` or `prose`."""
    parts = [f"### {code(plan.stack)}: {_headline(plan)}", f"Compared with {code(source)}."]
    if plan.caution:
        parts.append(f"> [!CAUTION]\n> {plan.caution}")
    if plan.refusal:
        parts.append(f"> [!CAUTION]\n> {_verdict(plan)} {prose(plan.refusal.fix)}")
    if plan.steps:
        parts.append("\n".join(_markdown_steps(plan)))
    if figures := list(_figures(plan)):
        rows = [("", "Before", "After", "Change"), ("---", "--:", "--:", "--:"), *figures]
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    parts += [f"**Note:** {prose(note)}" for note in plan.notes]
    return "\n\n".join(parts)


def _markdown_steps(plan: Plan) -> Iterator[str]:
    for op, what, causes in _lines(plan):
        yield f"- **{op}** {prose(what)}"
        for cause in causes:
            yield f"  - {code(cause) if ' -> ' in cause else prose(cause)}"


def markdown_failure(stack: str, error: SlicefleetError) -> str:
    """A message's first line is a sentence. Any others are a list, with each fix indented."""
    first, *others = error.message.split("\n")
    items = (
        f"{'  ' if line.startswith('  fix: ') else ''}- {prose(line.removeprefix('  - '))}"
        for line in others
        if line.strip()
    )
    heading = f"### {code(stack)}: cannot be planned"
    return "\n\n".join(filter(None, [heading, prose(first), "\n".join(items), prose(error.fix)]))


def _headline(plan: Plan) -> str:
    if not plan.steps:
        return "no changes"
    changes = [
        f"{counted(len(pools), 'slice')} {verb}"
        for verb, ops in (
            ("recreated", _RECREATING),
            ("removed", ["delete"]),
            ("added", ["create"]),
            ("updated in place", ["update"]),
        )
        if (pools := plan.slices_with(*ops))
    ]
    if any(step.type == CLUSTER and step.op in _REACHING_NODES for step in plan.steps):
        changes.append("every node may be recreated")
    return ("a new stack, " if plan.is_new else "") + (listed(changes) or "no slice is touched")


def _verdict(plan: Plan) -> str:
    if plan.allow_loss:
        return "This needs consent: capacity that is let go may not come back."
    return "This can never apply to the live cluster."


def _lines(plan: Plan) -> Iterator[tuple[str, str, list[str]]]:
    """Op, what and causes, with alike steps on one line."""

    def likeness(step: PlannedStep) -> tuple[str, str | None, tuple[str, ...]]:
        return step.op, step.name.rpartition("-")[0] if plan.slice_of(step) else None, step.causes

    # New slices matter more to a reader than the resizing that follows from them.
    in_order = sorted(plan.steps, key=lambda each: each.op == "update" and not plan.slice_of(each))
    for (op, prefix, causes), steps in grouped(in_order, likeness).items():
        pools = [pool for step in steps if (pool := plan.slice_of(step))]
        if pools:
            indexes = index_ranges(pool.index for pool in pools)
            name = pools[0].name if len(pools) == 1 else f"{prefix}-[{indexes}]"
            vms = counted(sum(pool.shape.vms for pool in pools), "VM")
            what = f"{counted(len(pools), 'slice')} of {pools[0].shape.name}, {vms}: {name}"
        elif len(steps) <= _MOST_LINES_OF_A_KIND:
            what = listed([f"{step.kind} {step.name}" for step in steps])
        else:
            kinds = Counter(step.kind for step in steps)
            what = ", ".join(kind if n == 1 else f"{n} x {kind}" for kind, n in kinds.items())
        # One line each, whatever a Helm value's key holds.
        shown = [" ".join(cause.split()) for cause in causes[:_MOST_CAUSES] if cause != "new"]
        if unshown := len(causes[_MOST_CAUSES:]):
            shown.append(f"and {unshown:,} more, which `--json` lists")
        yield op, what, shown


def _figures(plan: Plan) -> Iterator[_Figure]:
    before, after = plan.totals
    counts = {
        "Slices": (before.slices, after.slices),
        "TPU VMs": (before.vms, after.vms),
        "Chips": (before.chips, after.chips),
    }
    yield from _changed(counts)
    old, new = before.usd_per_hour, after.usd_per_hour
    if old != new:
        change = "unknown" if old is None or new is None else f"{new - old:+,.2f}"
        yield "Dollars an hour", _dollars(old), _dollars(new), change
    old, new = before.overhead_usd_per_hour, after.overhead_usd_per_hour
    if plan.has_more_than_slices and old != new:
        yield "Other dollars an hour", _dollars(old), _dollars(new), f"{new - old:+,.2f}"
    yield from _changed({f"Quota: {name}": sides for name, sides in plan.quota.items()})
    if any(each.before != each.after for each in plan.shares):
        for each in plan.shares:  # the unchanged too, so that they add up
            whose = "Common" if each.team == COMMON else f"Share of {each.team}"
            yield _count(f"{whose}: {each.type}", each.before, each.after)


def _changed(counts: dict[str, tuple[int, int]]) -> Iterator[_Figure]:
    return (_count(name, old, new) for name, (old, new) in counts.items() if old != new)


def _count(name: str, old: int, new: int) -> _Figure:
    return name, f"{old:,}", f"{new:,}", f"{new - old:+,}"


def _dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"{amount:,.2f}"
