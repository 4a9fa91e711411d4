"""Write the stack file, and then the state. Wherever that stops, it can be run again."""

from pathlib import Path

from pulumi_slicefleet._sdk import Record, is_custom
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.observe.adopted import record_in
from pulumi_slicefleet.resources import CLUSTER, POOL
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.stackfile.project import find_project
from pulumi_slicefleet.wording import listed
from slicefleet.adopt.records import adopted_records, filled_in, unread
from slicefleet.backends.google.backend import GoogleBackend
from slicefleet.caller import Caller
from slicefleet.engine.process import AT_ONCE, PARALLEL, PulumiError
from slicefleet.engine.recovery import Recovery
from slicefleet.scaffold.files import stack_path
from slicefleet.stacks import Stack, load_stack
from slicefleet.stop import StoppedError


def begun_before(folder: Path, stack: str, site: Site) -> Stack | None:
    """The stack, if an earlier `adopt` of this cluster wrote it. Refuses any other of its name."""
    path, project = stack_path(folder, stack), find_project(folder)
    if path.exists():
        found = load_stack(str(path.absolute()))
        if not _has_adopted(found, site):
            raise SlicefleetError(
                f"{found.path} exists and is not this cluster's. Nothing was written.",
                "Name another stack with --stack.",
            )
        return found
    for name in project.stack_names() if project else ():
        if _has_adopted(load_stack(str(stack_path(folder, name).absolute())), site):
            raise SlicefleetError(
                f"The stack {name} has already adopted {site.name}, and two would undo each other.",
                f"Go on with `--stack {name}`.",
            )
    return None


def _has_adopted(stack: Stack, site: Site) -> bool:
    record = record_in(stack.config.values or {})
    return record is not None and record.cluster == site.cluster_id


def import_into_state(stack: Stack, caller: Caller) -> int:
    """Returns how many resources it imported."""
    backend = GoogleBackend(stack, caller, is_new=True)
    try:
        backend.engine.call("stack", "select", "--create")
    except PulumiError as error:
        raise SlicefleetError(
            f"{stack.path} is written, and nothing is imported yet. {error.message}",
            "Choose where the state lives with `pulumi login gs://BUCKET`, set "
            "PULUMI_CONFIG_PASSPHRASE, and run this again.",
        ) from None
    return Recovery(backend).past_a_dead_lock(lambda: _import(backend))


def _import(backend: GoogleBackend) -> int:
    site, state = backend.stack.spec.site, backend.engine.read_state()
    records = _records(backend)
    ids = {record["id"] for record in records if record["type"] in (CLUSTER, POOL)}
    held = {
        record.get("id")
        for record in state.resources
        if is_custom(record) and not record["type"].startswith("pulumi:")
    }
    if state.pending or held - ids:
        if site.cluster_id in held:
            return 0  # An `up` has run since, and the state is its to keep.
        raise SlicefleetError(
            f"The backend already has a stack {backend.stack.name}, with other resources in it. "
            "They were left alone.",
            f"Delete {backend.stack.path}, and name another stack with --stack.",
        )

    backend.engine.write_state(state.with_resources(unread(records)))
    run = backend.engine.operate(["refresh", *AT_ONCE, *PARALLEL])
    if run.is_interrupted:
        raise StoppedError
    state = backend.engine.read_state()
    missing = sorted(ids - {record.get("id") for record in state.resources})
    if missing or not run.ok:
        reasons = [*run.errors.values(), *run.problems] or [f"no {each}" for each in missing]
        raise SlicefleetError(
            f"Could not read {site.name} into the state: {listed(reasons, 3)}",
            "Nothing in the cloud was changed. Put that right, and run this again.",
        )
    backend.engine.write_state(state.with_resources(filled_in(records, state)))
    return len(ids)


def _records(backend: GoogleBackend) -> list[Record]:
    stack = backend.stack
    assert stack.project
    live = backend.reader.cluster(stack.spec.site)
    if live is None or not live.is_adopted:
        raise SlicefleetError(
            f"{stack.spec.site.cluster_id} is not the cluster that {stack.path} was written for.",
            "Delete that file, and run this again.",
        )
    pools = [name for name, pool in live.pools.items() if pool.is_adopted]
    return adopted_records(stack, stack.project.name, pools)
