import io
import json

import pytest
from rich.console import Console

from pulumi_slicefleet.resources import POOL
from slicefleet.caller import Caller
from slicefleet.commands.deploy.display import Display, picture
from slicefleet.deploy.following import RunFollower
from slicefleet.engine.run import EngineRun
from tests.unit.deploy.fakes import urn


def event(kind, op, name):
    step = {"op": op, "urn": urn(POOL, name), "type": POOL, "new": {"custom": True}}
    return json.dumps({kind: {"metadata": step}})


@pytest.mark.parametrize("width", [80, 120])
def test_640_slices_fit_a_small_terminal_and_the_failed_one_is_named(width):
    names, run = [f"dev-np-{index}" for index in range(640)], EngineRun()
    run.read(event("resourcePreEvent", "create", name) for name in names[4:304])
    run.read(event("resOutputsEvent", "create", name) for name in names[4:203])
    run.read([event("resOpFailedEvent", "create", "dev-np-300")])
    screen = io.StringIO()

    Console(file=screen, width=width).print(picture(run.steps.values(), names, 75, width))

    lines = screen.getvalue().splitlines()
    assert len(lines) <= 24
    assert lines[0] == "1 min 15 s  100 running, 199 done, 1 failed"
    grid = "".join(line for line in lines if set(line) <= set(" ·o#X"))
    assert [grid.count(mark) for mark in "·o#X"] == [340, 100, 199, 1]
    assert "  FAILED NodePool dev-np-300" in screen.getvalue()


def test_off_a_terminal_a_replacement_is_two_plain_lines(capsys):
    run = EngineRun()
    with RunFollower(Caller(Display(aside=False).show)).following() as show:
        for op in ("delete-replaced", "replace", "create-replacement"):
            for kind in ("resourcePreEvent", "resOutputsEvent"):
                run.read([event(kind, op, "[red]\x1b[2J")])
                show(run)

    lines = [line.partition(" (")[0] for line in capsys.readouterr().out.splitlines()]
    assert lines == [f"{verb} NodePool [red]\\x1b[2J" for verb in ("replacing", "replaced")]
