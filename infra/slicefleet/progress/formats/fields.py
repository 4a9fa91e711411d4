"""What each logged field means, for `--explain`."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from pulumi_slicefleet.trainers import MAXTEXT, TQDM, TRAINERS, TRANSFORMERS, TUNIX
from slicefleet.progress.events import Trainer

MOST_FIELDS = 500

# The first pattern that fits a field explains it.
MEANINGS: dict[Trainer, dict[str, str]] = {
    "maxtext": {
        "completed step": "The step just done, counted from 0, or from 1 in post-training.",
        "seconds": "The host's time since the step before. The first three or four are false.",
        "live slice count": "Slices that take part in an elastic run at this step.",
        "TFLOP/s/device": "The model's FLOPs for a step over its seconds, on one device.",
        "TFLOP/s": "The older name of TFLOP/s/device: also for one device, not the whole job.",
        "Tokens/s/device": "Tokens a second on one device, padding included.",
        "total_weights": "Tokens in the global batch that are not padding.",
        "loss": "The training loss, auxiliary terms included. nan or inf means divergence.",
        "lm_loss": "The language-model part of the loss: cross-entropy per token.",
        "perplexity": "The exponential of the cross-entropy.",
        "moe_lb_loss": "The penalty on uneven use of a mixture's experts.",
        "mtp_loss": "The loss of multi-token prediction.",
        "main_model_loss": "The loss without multi-token prediction.",
    },
    "composer": {
        "time/epoch": "Epochs completed.",
        "time/*_in_epoch": "The same count, since this epoch began.",
        "time/batch": "Batches completed before this one.",
        "time/sample": "Sequences trained on before this batch.",
        "time/token": "Tokens trained on before this batch.",
        "time/train": "Time spent training, in hours by default: 0.0081 is 29 seconds.",
        "time/val": "Time spent evaluating, in hours by default.",
        "time/total": "Training and evaluation time together, in hours by default.",
        "time/remaining_estimate": "Composer's own estimate of the time left, in hours by default.",
        "throughput/device/mfu": "Model FLOP/s over the device's peak, as a fraction.",
        "throughput/device/*": "The whole job's rate divided by the number of devices.",
        "throughput/batches_per_sec": "Steps a second: a rolling mean, once its window is full.",
        "throughput/samples_per_sec": "Sequences a second over all devices: a rolling mean.",
        "throughput/tokens_per_sec": "Tokens a second over all devices: a rolling mean.",
        "throughput/flops_per_sec": "Model FLOP/s over all devices. Divide by 1e12 for TFLOP/s.",
        "memory/*allocated_mem": "GB of device memory held by tensors.",
        "memory/*inactive_mem": "GB that is unused, but that the allocator cannot release.",
        "memory/*active_mem": "GB in use, with freed tensors that an operation still needs.",
        "memory/*reserved_mem": "GB that the allocator holds, in use or not.",
        "memory/alloc_retries": "Allocations that failed and flushed the cache. They are slow.",
        "trainer/device_train_microbatch_size": "Sequences that a device takes in one pass.",
        "trainer/grad_accum": "Passes whose gradients add up to one step.",
        "loss/train*": "The training loss of this batch. nan or inf means divergence.",
        "metrics/train/*CrossEntropy": "Cross-entropy per token.",
        "metrics/train/*Perplexity": "The exponential of the cross-entropy.",
        "metrics/train/*Accuracy": "The share of predictions that were right.",
        "metrics/train/*": "A metric that the model computes on the training batch.",
        "lr-*": "The learning rate of this parameter group. Under 0.00005 it prints as 0.0000.",
    },
}
_OF_ANY_TRAINER = {
    "step": "The step just done, as the trainer numbers it.",
    "loss": "The training loss. nan or inf means divergence.",
    "seconds": "The time that this step took.",
    "total": "Steps in the whole run.",
}
_PRINTED_WITH = {MAXTEXT.name: TUNIX.name, TRANSFORMERS.name: TQDM.name}


class SeenFields:
    """The fields that a log has shown, each with its latest value."""

    def __init__(self) -> None:
        self.values: dict[str, float] = {}

    def add(self, fields: Mapping[str, float]) -> None:
        if len(self.values) < MOST_FIELDS:
            self.values.update(fields)
        else:
            self.values.update({key: fields[key] for key in fields.keys() & self.values.keys()})


def meaning(trainer: Trainer, name: str) -> str | None:
    formats = (each for each in TRAINERS if each.name in (trainer, _PRINTED_WITH.get(trainer)))
    known = [
        *MEANINGS.get(trainer, {}).items(),
        *((figure.name, figure.meaning) for each in formats for figure in each.figures),
        *_OF_ANY_TRAINER.items(),
    ]
    return next((text for pattern, text in known if fnmatchcase(name, pattern)), None)
