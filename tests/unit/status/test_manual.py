from tests.manual import commands_for
from tests.unit.observe import things


def test_the_manual_shows_real_output(cloud, kube, slicefleet, tmp_path, monkeypatch):
    pools = things.slices(63)
    reason = "[GCE_STOCKOUT]: The zone does not have enough resources."
    pools[53] |= {"status": "ERROR", "conditions": [{"message": reason}]}
    pools[60] |= {"status": "PROVISIONING"}
    things.build(cloud, pools)
    things.run_job(cloud, "pretrain", range(32))
    things.run_job(cloud, "eval", [40, 41, 44, 45])
    kube.get("nodes", "dev-np-47-vm0")["shown"] = "NotReady"
    things.stack_file(tmp_path, np={"count": 64})
    (tmp_path / "Pulumi.yaml").write_text("name: slicefleet")
    monkeypatch.chdir(tmp_path)

    (command,) = commands_for(__file__)
    printed = slicefleet(*command.args).out

    assert printed.splitlines() == command.shown, printed
