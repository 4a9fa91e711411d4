"""Only ignored inputs keep the provider from replacing what was adopted, so it is asked first."""

from collections.abc import Iterable

from pulumi_slicefleet.changes.table import CLUSTER, POOL
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.wording import listed
from slicefleet.deploy.events import Run


def require_kept(preview: Run, cluster: str, pools: Iterable[str]) -> None:
    at_risk = {(CLUSTER, cluster), *((POOL, name) for name in pools)}
    lost = [
        step.name
        for step in preview.steps.values()
        if step.op in ("replace", "delete") and (step.type, step.name) in at_risk
    ]
    if lost:
        raise SlicefleetError(
            f"Nothing was changed: the provider would replace the adopted {listed(lost)}, "
            "though no edit asks for that.",
            "`pulumi preview --diff` shows on which input. Do not run plain `pulumi up`.",
        )
    if not preview.ok:
        raise SlicefleetError(
            "Nothing was changed: the preview that protects adopted slices failed: "
            f"{listed([*preview.errors.values(), *preview.problems], 3)}",
            "Put that right, and run the same command again.",
        )
