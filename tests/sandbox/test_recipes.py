"""Each recipe, from a fleet of its own. tests/unit/jobs/test_recipes.py runs the `job` commands."""

import pytest

from tests.recipes import RECIPES, recipes_for
from tests.sandbox.test_manual import bash, run_as_shown

pytestmark = pytest.mark.slow

COMMIT = "git -c user.name=test -c user.email=test@example.com commit --no-gpg-sign -m Start"
REBUILT = {
    "Move to a new reservation": {"dev-np-0", "dev-np-1", "dev-np-2", "dev-np-3"},
    "Replace a bad slice": {"dev-np-2"},
}


@pytest.mark.parametrize("title", recipes_for(__file__))
def test_a_recipe_runs_and_rebuilds_only_what_it_says(title, fleet):
    assert bash(fleet, f"git init && git add stacks Pulumi.yaml && {COMMIT}").returncode == 0
    before = fleet.births()

    for stage in RECIPES[title]:
        stage.edit(fleet.stack_file)
        for command in stage.commands_for(__file__):
            run_as_shown(fleet, command)

    after = fleet.births()
    assert {name for name in before if after[name] != before[name]} == REBUILT.get(title, set())
    fleet.assert_converged(16 if title == "Scale up" else 4)
