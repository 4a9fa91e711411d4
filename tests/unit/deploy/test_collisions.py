"""What a run may take back when it finds that it exists."""

import pytest

from pulumi_slicefleet.resources import NETWORK, RELEASE
from pulumi_slicefleet.resources.components import DELETION_GUARD, FLEET
from slicefleet.engine.collisions import forgotten
from slicefleet.engine.repair import RESTORED
from tests.unit.deploy.fakes import SITE, record, state, urn

FOUND = [
    *(
        record(kind, name, urn=urn(f"{FLEET}${kind}", name))
        for kind, name in ((RELEASE, "kueue"), (NETWORK, "vpc"))
    ),
    record(RELEASE, "the user's own"),
]


@pytest.mark.parametrize(
    ("guards", "taken"),
    [
        ([record(DELETION_GUARD, "fleet")], []),
        ([], [RELEASE]),
        ([record(DELETION_GUARD, "fleet", initErrors=[RESTORED])], [RELEASE, NETWORK]),
    ],
    ids=["the state is whole", "a destroy has begun", "the state was put back"],
)
def test_only_what_the_state_may_have_forgotten_is_taken(guards, taken):
    assert [each["type"] for each in forgotten(FOUND, state(*guards), SITE.cluster_id)] == taken
