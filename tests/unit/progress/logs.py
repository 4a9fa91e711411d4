"""Made-up logs in the trainers' formats."""

from datetime import UTC, datetime, timedelta


def step_line(step, seconds=1.0, loss=2.5, prefix=""):
    return (
        f"{prefix}completed step: {step}, seconds: {seconds:.3f}, TFLOP/s/device: 98.500, "
        f"Tokens/s/device: 1000.000, total_weights: 4096, loss: {loss:.3f}"
    )


def maxtext(steps, **fields):
    return [step_line(step, **fields) for step in steps]


def composer(header, fields):
    return [f"{header}:", *(f"\t Train {key}: {value}" for key, value in fields.items())]


def timestamp(seconds):
    moment = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%f123Z")


# A step of Composer on 8 devices, at 39 samples a second.
RATES = {"throughput/samples_per_sec": 39.0, "throughput/device/samples_per_sec": 4.875}
AT_39 = composer("[batch=20/100]", {"time/batch": 19, "time/sample": 19 * 320, **RATES})
