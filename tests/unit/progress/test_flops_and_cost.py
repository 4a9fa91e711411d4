import pytest

from pulumi_slicefleet.errors import UsageError
from pulumi_slicefleet.spec.fleet import FleetSpec
from slicefleet.progress.options import Options
from slicefleet.progress.watch import measure
from tests.unit.progress.logs import AT_39, composer, maxtext

MPT_3B = ["--parameters", "2651837440", "--sequence-length", 2048, "--accelerator", "A100"]
ATTENTION = ["--layers", 32, "--heads", 20, "--head-size", 128]
RUN = ["Config param steps: 3610", *maxtext(range(10))]  # an hour to go


def figures(outcome):
    report = outcome.json
    return (
        round(report["tflopsPerDevice"], 1),
        round(100 * report["mfu"], 1),
        report["mfuConvention"],
    )


def test_mpt_3b_gives_the_published_figures(progress):
    assert figures(progress(AT_39, "--json", *MPT_3B, *ATTENTION)) == (179.0, 57.4, "palm")


def test_parameters_alone_count_no_attention_and_say_so(progress):
    assert figures(progress(AT_39, "--json", *MPT_3B)) == (158.9, 50.9, "6n")
    assert "without attention" in progress(AT_39, *MPT_3B).out


def test_the_batch_size_stands_in_for_a_throughput_that_is_not_logged(progress):
    log = [f"completed step: {n}, seconds: 10.0, loss: 1.0" for n in range(9)]
    flags = ["--json", *MPT_3B, *ATTENTION, "--devices", 8]
    assert figures(progress(log, *flags, "--batch-size", 320)) == (146.8, 47.1, "palm")
    assert "--batch-size" in progress(log, *flags).json["notes"][0]


@pytest.mark.parametrize(("unit", "each"), [("sample", 320), ("token", 320 * 2048)])
def test_composers_counts_stand_in_until_it_logs_a_throughput(unit, each, progress):
    log = []
    for before in range(10):
        counts = {"time/batch": before, f"time/{unit}": before * each}
        clock = {"time/train": f"{0.0081 + 0.0025 * before:.4f}"}  # 9 seconds a batch
        log += composer(f"[batch={before + 1}/10]", counts | clock)
    flags = ["--json", *MPT_3B, *ATTENTION]
    assert figures(progress(log, *flags, "--devices", 8)) == (163.2, 52.3, "palm")
    assert progress(log, *flags).json["notes"][0].endswith(" Add --devices.")


def test_composers_own_mfu_is_used_where_it_logs_one():
    run = measure(
        composer("[batch=2/9]", {"throughput/batches_per_sec": 1, "throughput/device/mfu": 0.41})
    )
    assert (run.mfu, run.mfu_convention) == (0.41, "composer")


def test_a_chip_of_two_devices_halves_the_peak_and_the_price():
    run = measure(RUN, Options(accelerator="tpu7x-128", slices=2))
    assert (run.devices, run.peak_tflops_per_device, run.usd_to_finish) == (256, 2307 / 2, 128 * 12)


def test_an_impossible_mfu_is_questioned():
    assert "peak" in measure(RUN, Options(peak_tflops=50)).notes[0]


def fleet(**groups):
    return FleetSpec(project_id="my-project", zone="europe-west4-b", name="train", slices=groups)


def test_a_stack_gives_the_type_and_its_regions_price():
    options = {"fleet": fleet(np={"type": "v5e-256", "count": 4})}
    whole = measure(RUN, Options(**options))
    assert (whole.mfu, whole.usd_to_finish) == (0.5, pytest.approx(1024 * 1.56))
    assert "--slices" in whole.notes[0]
    for part in (
        measure(RUN, Options(**options, slices=1)),
        measure(["Num_devices: 256, shape", *RUN], Options(**options)),
    ):
        assert (part.usd_to_finish, part.notes) == (pytest.approx(256 * 1.56), [])


def test_a_stack_of_several_types_needs_to_be_told_which():
    mixed = fleet(
        a={"type": "v5e-16", "count": 1}, b={"type": "v6e-16", "count": 1, "capacity": "spot"}
    )
    with pytest.raises(UsageError, match="--accelerator"):
        measure(RUN, Options(fleet=mixed))
    assert measure(RUN, Options(fleet=mixed, accelerator="v6e")).usd_per_hour == pytest.approx(
        16 * 1.037, abs=0.01
    )


def test_a_stated_price_wins():
    assert (
        measure(RUN, Options(accelerator="v5e-256", slices=1, usd_per_hour=70)).usd_to_finish == 70
    )
