"""From what the log said and what the user added, to speed, ETA and cost."""

import dataclasses
import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pulumi_slicefleet.trainers import TQDM
from pulumi_slicefleet.wording import counted, listed
from slicefleet.progress.arithmetic.flops import Model
from slicefleet.progress.arithmetic.hardware import Hardware
from slicefleet.progress.arithmetic.run import TrainingRun
from slicefleet.progress.events import TrainingStep
from slicefleet.progress.options import Options
from slicefleet.progress.report import Progress, State

_HOSTS_NAMED = 3


@dataclass(frozen=True)
class _Speed:
    seconds: float | None
    tokens: float | None
    tokens_per_device: float | None
    tflops: float | None
    mfu: float | None
    convention: str | None


def summarize(
    run: TrainingRun,
    settings: Mapping[str, int],
    options: Options,
    hardware: Hardware,
    model: Model | None,
) -> Progress | None:
    """None until the log has shown a step."""
    attempt, step = run.attempt, run.latest
    if step is None:
        return None
    whole_run = options.steps or settings.get("steps")
    total = (whole_run or settings.get("steps_by_end_of_epoch")) if step.numbered else None
    # A trainer that gives a step the number of its total counts from 1, whatever we took it for.
    done = step.number if step.number == total else step.done
    devices = hardware.devices or settings.get("devices") or hardware.fleet_devices
    steady = attempt.steady_steps()
    timed = steady or attempt.early_steps() or run.only_step()
    speed = _speed(timed, options, model, devices, hardware.peak_tflops)

    ended_well = attempt.exit_code == 0 and not options.cut_short
    state: State = "running" if steady or not step.numbered else "warming-up"
    if attempt.diverged_at is not None:
        state = "diverged"
    elif (
        ended_well
        or attempt.has_ended
        or (attempt.latest and total and whole_run and done >= total)
    ):
        state = "finished"

    eta = with_pauses = None
    source: Literal["steps", "trainer"] | None = None
    if state == "finished":
        eta, source = 0.0, "steps"
    elif state == "running" and attempt.exit_code is None and not options.cut_short:
        if total and speed.seconds:
            eta, source = (total - done) * speed.seconds, "steps"
            with_pauses = _product(total - done, attempt.mean_seconds())
        elif step.seconds_left:
            eta, source = step.seconds_left, "trainer"

    usd_per_hour = options.usd_per_hour or _product(hardware.usd_per_device_hour, devices)
    losses = [step.loss for step in attempt.recent if step.loss is not None]
    progress = Progress(
        state=state,
        trainer=step.trainer,
        step=step.number if step.numbered else None,
        steps_done=done if step.numbered else None,
        total_steps=total,
        step_seconds=speed.seconds,
        eta_seconds=eta,
        eta_source=source,
        eta_with_pauses_seconds=with_pauses,
        tokens_per_second=speed.tokens,
        tokens_per_second_per_device=speed.tokens_per_device,
        tflops_per_device=speed.tflops,
        mfu=speed.mfu,
        mfu_convention=speed.convention,
        flops_per_token=model.flops_per_token if model else None,
        peak_tflops_per_device=hardware.peak_tflops,
        devices=devices,
        loss=losses[-1] if losses and attempt.diverged_at is None else None,
        diverged_at_step=attempt.diverged_at if step.numbered else None,
        restarts=run.restarts,
        exit_code=attempt.exit_code,
        usd_per_hour=usd_per_hour,
        usd_to_finish=_product(usd_per_hour, eta, 1 / 3_600),
        notes=[],
        timed_steps=len(timed),
        slow_hosts=attempt.host_times.slow_hosts(),
    )
    assumed = bool(devices) and not (hardware.devices or settings.get("devices"))
    notes = [*_notes(progress, options, assumed), *_notes_on_hosts(progress)]
    if total and not whole_run:
        notes.append(
            "The total and the ETA are for the end of this epoch. For the run, add --steps."
        )
    if progress.timed_steps == 1 and not timed[0].averaged:
        notes.append("The speed is from one step, which may not be typical.")
    if step.trainer == TQDM.name and not losses:
        notes.append(
            "The steps are those of a progress bar with no loss, which may not be training."
        )
    return dataclasses.replace(progress, notes=notes)


def _speed(
    steps: list[TrainingStep],
    options: Options,
    model: Model | None,
    devices: int | None,
    peak: float | None,
) -> _Speed:
    def median(field: str) -> float | None:
        values = [value for step in steps if (value := getattr(step, field)) is not None]
        return statistics.median(values) if values else None

    seconds = median("seconds")
    samples = median("samples_per_second") or _ratio(options.batch_size, seconds)
    per_device = median("tokens_per_second_per_device")
    tokens = (
        median("tokens_per_second")
        or _product(per_device, devices)
        or _product(samples, options.sequence_length)
    )
    per_device = per_device or _ratio(tokens, devices)
    if model and per_device:
        tflops = model.flops_per_token * per_device / 1e12
        return _Speed(seconds, tokens, per_device, tflops, _ratio(tflops, peak), model.convention)
    logged = median("tflops_per_device")
    mfu = _ratio(logged, peak) or median("mfu")
    convention = steps[-1].trainer if logged or mfu else None
    return _Speed(seconds, tokens, per_device, logged, mfu, convention)


def _notes(progress: Progress, options: Options, whole_fleet_assumed: bool) -> list[str]:
    notes = []
    if options.cut_short:
        notes.append("The job failed or was cancelled.")
    if progress.exit_code:
        notes.append(f"The trainer exited with code {progress.exit_code}.")
    if progress.total_steps and (progress.steps_done or 0) > progress.total_steps:
        notes.append("The log goes past the last step. Check --steps.")
    if progress.mfu and progress.mfu > 1:
        notes.append("No device runs above its peak. Check the accelerator and the model's size.")
    if (
        progress.flops_per_token
        and progress.step_seconds
        and not progress.tokens_per_second_per_device
    ):
        known = {
            "--sequence-length": progress.tokens_per_second or options.sequence_length,
            "--batch-size": progress.tokens_per_second or options.batch_size,
            "--devices": progress.devices,
        }
        notes.append(
            "The model's size is not used, since the log gives no tokens a second per device. "
            f"Add {listed([flag for flag, value in known.items() if not value])}."
        )
    if whole_fleet_assumed:
        notes.append("The job is taken to use every slice of its type. If not, add --slices.")
    return notes


def _notes_on_hosts(progress: Progress) -> list[str]:
    notes = [
        f"{each.host} is steadily slower than the other hosts: {each.step_seconds:,.3f} s a step, "
        f"against {each.usual_step_seconds:,.3f} s."
        for each in progress.slow_hosts[:_HOSTS_NAMED]
    ]
    if more := len(progress.slow_hosts[_HOSTS_NAMED:]):
        notes.append(f"--json names {counted(more, 'more slow host')}.")
    return notes


def _product(*factors: float | None) -> float | None:
    known = [factor for factor in factors if factor is not None]
    return math.prod(known) if len(known) == len(factors) else None


def _ratio(amount: float | None, divisor: float | None) -> float | None:
    return amount / divisor if amount and divisor else None
