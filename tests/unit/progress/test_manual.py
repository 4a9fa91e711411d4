import io

import pytest

from tests.manual import commands_for
from tests.unit.progress.logs import AT_39, step_line

TRAIN = [
    step_line(step, 0.281 if step > 2 else 9, loss=2 + 8 / (1 + step / 20)) for step in range(100)
]
OWN = [f"iter {step}/500: error 0.31 in 1.5 s" for step in range(1, 41)]


@pytest.mark.parametrize("command", commands_for(__file__), ids=lambda each: each.args[1])
def test_a_command_prints_what_the_manual_shows(command, slicefleet, tmp_path, monkeypatch):
    for name, lines in {"train.log": TRAIN, "mpt.log": AT_39, "own.log": OWN}.items():
        (tmp_path / name).write_text("\n".join([*lines, ""]))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(TRAIN).encode())))
    done = slicefleet(*command.args)
    assert (done.code, command.not_in(done.out)) == (0, []), done.out + done.err
    assert done.out.startswith("running: step")
