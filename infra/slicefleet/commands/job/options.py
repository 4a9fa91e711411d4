"""Arguments that several of `job`'s commands take."""

from typing import Annotated

import typer

from slicefleet.jobs.request import FIRST

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The job's name.")]
ForceOption = Annotated[
    bool, typer.Option("--force", help="Even if someone else submitted that job.")
]
SliceOption = Annotated[int, typer.Option("--slice", min=0, metavar="N", help="From 0.")]
WorkerOption = Annotated[int, typer.Option(min=0, metavar="N", help="In that slice, from 0.")]
TeamOption = Annotated[
    str | None,
    typer.Option("--team", metavar="TEAM", help="One of the stack's teams, or `default`."),
]


def is_given(context: typer.Context, parameter: str) -> bool:
    source = context.get_parameter_source(parameter)
    return not (source and source.name == "DEFAULT")


def index(context: typer.Context, parameter: str) -> int:
    """A slice's or a worker's, as `Jobs` takes it."""
    return int(context.params[parameter]) if is_given(context, parameter) else FIRST
