"""The exit codes and JSON fields of the commands that need the engine or its sandbox."""

import json

from tests.sandbox.upgrade import stored
from tests.unit.released.pin import assert_kept, assert_report_kept, fields


def test_up_keeps_its_fields(four_slices):
    report = json.loads((four_slices.folder / "report.json").read_text())
    assert_kept("reports/up", fields(report))


def test_up_keeps_its_fields_when_a_slice_fails(fleet):
    fleet.edit({"slices.np.count": 5})
    assert_report_kept("up-failed", fleet.up("--fault=stockout:dev-np-4", expect=None), 1)


def test_down_keeps_its_fields(fleet):
    assert_report_kept("down", fleet.down("--preview"))


def test_a_busy_fleet_keeps_the_fields_of_status_and_of_a_refusal(fleet, slicefleet, monkeypatch):
    monkeypatch.chdir(fleet.folder)
    monkeypatch.delenv("SLICEFLEET_SANDBOX", raising=False)
    slicefleet("sandbox", "occupy", "dev", "dev-np-3")
    fleet.edit({"slices.np.count": 3})

    status = slicefleet("status", "dev", "--sandbox", "--fail-on-drift", "--json")

    assert_report_kept("status", status, 1)
    assert_report_kept("up-needs-consent", fleet.up(expect=None), 3)


def test_status_reads_a_released_sandbox(tmp_path, slicefleet, monkeypatch):
    stored.restore("0.1.0/plain", tmp_path)
    monkeypatch.setenv("SLICEFLEET_SANDBOX", str(tmp_path / ".slicefleet"))

    status = slicefleet("status", tmp_path / "stacks/Pulumi.dev.yaml", "--sandbox", "--json")

    assert [pool["status"] for pool in status.json["pools"]] == ["RUNNING"] * 7
    assert status.json["drift"] == []
    assert_report_kept("status-with-images", status)
