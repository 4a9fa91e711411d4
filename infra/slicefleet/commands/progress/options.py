"""The flags that `progress` and `job progress` share."""

import math
from pathlib import Path
from typing import Annotated

import typer

_SCALES = {"K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12}
_LARGEST = 1e15


def _number(text: str) -> float:
    digits = text.strip().upper().replace("_", "")
    scale = _SCALES.get(digits[-1:])
    try:
        return float(digits[:-1]) * scale if scale else float(digits)
    except ValueError:
        return math.nan


def _amount(text: str) -> float:
    if not 1e-6 < (value := _number(text)) < _LARGEST:
        raise typer.BadParameter("give a positive number with no commas, such as 197 or 2.65B.")
    return value


def _amount_option(panel: str, help: str) -> object:
    return typer.Option(parser=_amount, metavar="NUMBER", help=help, rich_help_panel=panel)


def _count_option(panel: str | None, help: str) -> object:
    return typer.Option(parser=_count, metavar="N", help=help, rich_help_panel=panel)


def _count(text: str) -> int:
    value = round(_number(text), 3)
    if not (1 <= value < _LARGEST and value.is_integer()):
        raise typer.BadParameter("give a whole number with no commas, 1 or more.")
    return int(value)


HARDWARE, MODEL = "Hardware, for MFU and cost", "Model size, to count FLOPs"

StepsOption = Annotated[
    int | None, _count_option(None, "Steps in the whole run, if the log does not say.")
]
PatternOption = Annotated[
    str | None,
    typer.Option(
        metavar="REGEX",
        help="Read another trainer's lines, by the named groups step (required), loss, seconds "
        "and total.",
    ),
]
PlotOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Also draw loss and step time to a .png, .svg or .pdf."),
]
ExplainOption = Annotated[bool, typer.Option("--explain", help="Say what each logged field means.")]
SlicesOption = Annotated[int | None, _count_option(HARDWARE, "Slices that the job runs on.")]
DevicesOption = Annotated[int | None, _count_option(HARDWARE, "Devices in the whole job.")]
PeakTflopsOption = Annotated[float | None, _amount_option(HARDWARE, "Peak TFLOP/s of one device.")]
UsdPerHourOption = Annotated[
    float | None, _amount_option(HARDWARE, "What the whole job costs an hour.")
]
ParametersOption = Annotated[
    float | None, _amount_option(MODEL, "Parameters that a token uses, such as 2.65B.")
]
LayersOption = Annotated[int | None, _count_option(MODEL, "Layers.")]
HeadsOption = Annotated[int | None, _count_option(MODEL, "Attention heads in a layer.")]
HeadSizeOption = Annotated[int | None, _count_option(MODEL, "The size of one head.")]
SequenceLengthOption = Annotated[int | None, _count_option(MODEL, "Tokens in a sequence.")]
BatchSizeOption = Annotated[
    int | None, _count_option(MODEL, "Sequences in a step, if the log gives no throughput.")
]
