"""`slicefleet progress`."""

import contextlib
import sys
from collections.abc import Iterator
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import Annotated, cast

import typer

from pulumi_slicefleet.errors import SlicefleetError, UsageError
from slicefleet.commands.options import JsonOption
from slicefleet.commands.progress import options as flags
from slicefleet.progress.options import Options


def progress(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A log or an export of one; - is standard input.")
    ],
    steps: flags.StepsOption = None,
    pattern: flags.PatternOption = None,
    as_json: JsonOption = False,
    plot: flags.PlotOption = None,
    explain: flags.ExplainOption = False,
    stack: Annotated[
        str | None,
        typer.Option(
            "--stack",
            metavar="STACK",
            help="Take the slice type and its price from this stack.",
            rich_help_panel=flags.HARDWARE,
        ),
    ] = None,
    accelerator: Annotated[
        str | None,
        typer.Option(
            metavar="TYPE",
            help="A slice type (v5e-256), a TPU generation (v5e), a100 or h100.",
            rich_help_panel=flags.HARDWARE,
        ),
    ] = None,
    slices: flags.SlicesOption = None,
    devices: flags.DevicesOption = None,
    peak_tflops: flags.PeakTflopsOption = None,
    usd_per_hour: flags.UsdPerHourOption = None,
    parameters: flags.ParametersOption = None,
    layers: flags.LayersOption = None,
    heads: flags.HeadsOption = None,
    head_size: flags.HeadSizeOption = None,
    sequence_length: flags.SequenceLengthOption = None,
    batch_size: flags.BatchSizeOption = None,
) -> None:
    """Read a trainer's log: how fast the run goes, and when it ends."""
    from slicefleet.commands.progress.live import report
    from slicefleet.progress.reading.decoding import decode
    from slicefleet.progress.reading.exports import read_lines
    from slicefleet.stacks import load_stack

    options = Options(
        steps=steps,
        pattern=pattern,
        accelerator=accelerator,
        slices=slices,
        devices=devices,
        peak_tflops=peak_tflops,
        usd_per_hour=usd_per_hour,
        fleet=None if stack is None else load_stack(stack).spec,
        parameters=parameters,
        layers=layers,
        heads=heads,
        head_size=head_size,
        sequence_length=sequence_length,
        batch_size=batch_size,
    )
    with _opened(file) as stream:
        find_lines = partial(read_lines, decode(stream))
        report(find_lines, options, as_json=as_json, plot=plot, explain=explain)


@contextlib.contextmanager
def _opened(file: str) -> Iterator[BufferedIOBase]:
    if file == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError(
                "Nothing is piped in.", "Name a file, or run `tail -f LOG | slicefleet progress -`."
            )
        yield cast(BufferedIOBase, sys.stdin.buffer)
        return
    try:
        stream = Path(file).open("rb")  # noqa: SIM115
    except OSError as error:
        raise SlicefleetError(
            f"{file} cannot be read: {error.strerror}.", "Name a log file, or - for standard input."
        ) from None
    with stream:
        yield stream
