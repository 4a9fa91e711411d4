"""The options that set how the stand-in cloud behaves."""

from typing import Annotated

import typer

LatencyOption = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="In the sandbox: how long a pool takes. None by default."),
]
FaultOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KIND:POOL",
        help="In the sandbox, for this run: stockout, deadline, rejected or busy. Repeatable.",
    ),
]
