"""The exit codes and JSON fields of the commands that need no cloud."""

import pytest

from tests.edits import edited
from tests.unit.released.pin import assert_kept, assert_report_kept, fields

STACK = """
config:
  gcp:project: my-project
  gcp:zone: us-central2-b
  slicefleet:name: dev
  slicefleet:slices:
    np: {type: v5litepod-16, count: 2}
    less: {type: v5litepod-16, count: 2}
  slicefleet:jobs: {image: example.com/trainer:1}
"""
STEP = (
    "completed step: {}, seconds: 2.000, TFLOP/s/device: 98.500, Tokens/s/device: 1000.000, "
    "total_weights: 4096, loss: 2.500\n"
)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    stacks = {
        "dev": {},
        "grown": {"slices.np.count": 3, "slices.less.count": 1},
        "lossy": {"slices.np.type": "v5litepod-32"},
        "bad": {"slices.np.count": -1},
    }
    for name, edits in stacks.items():
        (tmp_path / f"{name}.yaml").write_text(edited(STACK, edits))
    (tmp_path / "train.log").write_text("".join(map(STEP.format, range(30))))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "line", "code"),
    [
        ("check", "check dev.yaml --json", 0),
        ("check-refused", "check bad.yaml --json", 1),
        ("render-refused", "render bad.yaml", 1),
        ("plan", "plan grown.yaml --from dev.yaml --json", 0),
        ("plan-needs-consent", "plan lossy.yaml --from dev.yaml --json", 3),
        ("init", "init --dir new --json", 0),
        ("progress", "progress train.log --steps 100 --usd-per-hour 10 --explain --json", 0),
        ("job-submit-dry-run", "job submit dev.yaml run --slices 2 --dry-run --json -- true", 0),
        ("up-refused", "up bad.yaml --sandbox --yes --json", 1),
        ("down-misused", "down dev.yaml --latency 1 --json", 2),
        ("error", "status missing.yaml --sandbox --json", 1),
        ("error-of-use", "check dev.yaml --no-such-flag --json", 2),
    ],
)
def test_a_report_keeps_its_exit_code_and_fields(slicefleet, name, line, code):
    assert_report_kept(name, slicefleet(*line.split()), code)


def test_render_keeps_its_fields(slicefleet):
    # What is in `inputs` is the providers' interface, and not ours.
    resources = slicefleet("render", "dev.yaml").json
    assert_kept(
        "reports/render", fields([each | {"inputs": each["inputs"].clear()} for each in resources])
    )
