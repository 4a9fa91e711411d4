"""The live tests' fixtures. docs/testing.md lists what a fleet can do."""

import contextlib
import os

import pytest

from tests.live import lanes
from tests.live.rig import isolation, shared
from tests.live.rig.fleet import Fleet


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: lanes.lane_of(item.nodeid))


def pytest_xdist_make_scheduler(config, log):
    return lanes.Scheduler(config, log)


@pytest.fixture(scope="session", autouse=True)
def _only_inside_the_namespace():
    try:
        isolation.require()
    except isolation.NotIsolatedError as error:
        pytest.exit(str(error), returncode=1)


@pytest.fixture(scope="session", autouse=True)
def _own_share_of_the_processors(worker_id):
    """Linux shares them out by session, and each daemon has one. A lane serves the stand-ins, so
    lanes that shared a session would starve, and their callers would time out."""
    if worker_id != "master":
        os.setsid()


@pytest.fixture(scope="session", autouse=True)
def _go_collects_garbage_seldom():
    """Memory for time. Not in the rig itself, with which the benchmarks measure both."""
    os.environ["GOGC"] = "400"


@pytest.fixture(scope="session")
def _shared_fleet():
    return shared.fleet()


@pytest.fixture
def fleet(_shared_fleet):
    """The dev stack, already up, with four v5litepod-16 slices. Leave its stack and pools alone."""
    yield _shared_fleet
    shared.clear_jobs(_shared_fleet)
    _shared_fleet.check()


@pytest.fixture(scope="session")
def every_kind():
    """The mixed stack, with a slice of each kind that gcloud was recorded making. Read-only."""
    return shared.every_kind()


@pytest.fixture(scope="session")
def company():
    """A fleet with a key, CPU pools, Pathways, file systems and a queued group. Do not edit it."""
    return shared.company()


@contextlib.contextmanager
def _fleets():
    with contextlib.ExitStack() as cleanup:

        def make(stack="dev", edits=None, **options):
            made = Fleet(stack, edits, **options)
            cleanup.callback(made.stop)
            cleanup.callback(made.check)
            return made

        yield make


@pytest.fixture
def new_fleet():
    """`new_fleet("dev", {"slices.np.count": 2})`: a fleet of the test's own, not yet up."""
    with _fleets() as make:
        yield make


@pytest.fixture(scope="module")
def new_module_fleet():
    """The same, for a module's fixture that several tests share."""
    with _fleets() as make:
        yield make
