"""The peak speed, number and price of a job's devices, from flags or from a stack."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pulumi_slicefleet.errors import UsageError
from pulumi_slicefleet.sizing.cost import chip_price, slices_usd_per_hour
from pulumi_slicefleet.spec.base import InvalidValueError
from pulumi_slicefleet.spec.shapes import Shape, parse_shape
from pulumi_slicefleet.spec.tpu import GENERATIONS, Generation
from pulumi_slicefleet.wording import listed
from slicefleet.progress.options import Options

if TYPE_CHECKING:
    from pulumi_slicefleet.spec.fleet import FleetSpec

# Dense bf16 TFLOP/s of the SXM parts, from NVIDIA's data sheets.
_GPUS = {"a100": 312.0, "h100": 989.0}
_TPUS = {name: each for each in GENERATIONS.values() for name in (each.name, each.type_prefix)}


@dataclass(frozen=True)
class Hardware:
    peak_tflops: float | None = None
    """Of one device, which on some TPUs is half a chip."""
    devices: int | None = None
    fleet_devices: int | None = None
    """All that the stack has of this type: the job's size, if nothing else tells it."""
    usd_per_device_hour: float | None = None


def hardware_of(options: Options) -> Hardware:
    name = (options.accelerator or "").strip().lower()
    generation = _TPUS.get(name)
    shape = _parsed(name) if name and not generation and name not in _GPUS else None
    if options.fleet and not shape:
        shape = _only_shape(options.fleet, name)
    generation = shape.generation if shape else generation
    if options.slices and not shape:
        raise UsageError(
            "--slices needs a slice type.", "Add --stack, or --accelerator with a size: v5e-256."
        )
    if generation is None:
        return Hardware(options.peak_tflops or _GPUS.get(name), options.devices)

    per_chip = generation.devices_per_chip
    per_slice = shape.chips * per_chip if shape else 0
    slices, usd_per_chip_hour = _in_fleet(options.fleet, generation, shape)
    return Hardware(
        peak_tflops=options.peak_tflops or generation.peak_tflops_per_chip / per_chip,
        devices=options.devices or (options.slices or 0) * per_slice or None,
        fleet_devices=slices * per_slice or None,
        usd_per_device_hour=usd_per_chip_hour and usd_per_chip_hour / per_chip,
    )


def _parsed(name: str) -> Shape:
    try:
        return parse_shape(name)
    except InvalidValueError as error:
        raise UsageError(
            f"--accelerator: {error.message}",
            f"{error.fix} For other hardware use {' or '.join(_GPUS)}, or give --peak-tflops.",
        ) from None


def _only_shape(fleet: "FleetSpec", name: str) -> Shape:
    shapes = [each for each in fleet.shapes if not name or each.generation == _TPUS.get(name)]
    if len(shapes) != 1:
        types = listed([each.name for each in fleet.shapes]) or "no slices"
        raise UsageError(
            f"The stack has {types}.",
            "Give --accelerator one of its types, or leave --stack out.",
        )
    return shapes[0]


def _in_fleet(
    fleet: "FleetSpec | None", generation: Generation, shape: Shape | None
) -> tuple[int, float | None]:
    """The stack's slices of this shape and a chip's mean price in them; else the list price."""
    pools = [pool for pool in fleet.pools() if pool.shape == shape] if fleet else []
    if pools and shape:
        usd = slices_usd_per_hour(pools)
        return len(pools), usd and usd / len(pools) / shape.chips
    price = chip_price(generation.name, fleet.site.region if fleet else None)
    return 0, price.usd_per_chip_hour if price else None
