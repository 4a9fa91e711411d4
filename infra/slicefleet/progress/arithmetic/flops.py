"""A model's FLOPs from its size."""

import math
from dataclasses import dataclass

from pulumi_slicefleet.errors import UsageError
from pulumi_slicefleet.wording import listed
from slicefleet.progress.options import Options

CONVENTIONS = {
    "palm": "PaLM's count: 6N + 12LHQT FLOPs a token",
    "6n": "6N FLOPs a token, without attention",
    "maxtext": "MaxText's count",
    "composer": "the count that Composer logged",
}


@dataclass(frozen=True)
class Model:
    parameters: float
    attention: int = 0
    """Layers x heads x head size x sequence length, or 0 where the shape is not known."""

    @property
    def convention(self) -> str:
        return "palm" if self.attention else "6n"

    @property
    def flops_per_token(self) -> float:
        """Forward and backward, without recomputation (the PaLM paper, appendix B)."""
        return 6 * self.parameters + 12 * self.attention


def model_of(options: Options) -> Model | None:
    shape = {
        "--layers": options.layers,
        "--heads": options.heads,
        "--head-size": options.head_size,
    }
    if not any(shape.values()):
        return Model(options.parameters) if options.parameters else None
    shape["--sequence-length"] = options.sequence_length
    needed = {"--parameters": options.parameters, **shape}
    if missing := [flag for flag, value in needed.items() if not value]:
        raise UsageError(
            "The model's size is given only in part.",
            f"Add {listed(missing)}, or give --parameters alone to leave attention out.",
        )
    return Model(options.parameters or 0, math.prod(filter(None, shape.values())))
