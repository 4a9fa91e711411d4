import zipfile

from hatchling.builders.wheel import WheelBuilder

from tests.conftest import ROOT


def test_the_wheel_holds_two_typed_packages_with_their_data(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    packages = {name.partition("/")[0] for name in names if ".dist-info/" not in name}
    assert packages == {"pulumi_slicefleet", "slicefleet"}
    assert names >= {
        "pulumi_slicefleet/py.typed",
        "slicefleet/py.typed",
        "slicefleet/jobs/container/wrapper.sh",
        "slicefleet/scaffold/workflows/slicefleet-plan.yml",
    }
