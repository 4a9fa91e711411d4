"""What it costs to read an image or a bucket from another region.

The rates are rough list prices for transfer inside Google Cloud: enough to tell cents from
hundreds of dollars, and no quote.
"""

import re

from pulumi_slicefleet.spec.images import ImageName
from pulumi_slicefleet.wording import counted

TYPICAL_IMAGE_GIB = 5.0

_CONTINENTS = {"northamerica": "us", "eu": "europe"}
# cloud.google.com/storage/docs/locations. Reading one from either of its regions is free.
_DUAL_REGIONS = {
    "asia1": ("asia-northeast1", "asia-northeast2"),
    "eur4": ("europe-north1", "europe-west4"),
    "eur5": ("europe-west1", "europe-west2"),
    "eur7": ("europe-west2", "europe-west3"),
    "eur8": ("europe-west3", "europe-west6"),
    "nam4": ("us-central1", "us-east1"),
}


def usd_per_gib(location: str, region: str) -> float:
    regions = _DUAL_REGIONS.get(location, (re.sub("-[a-z]$", "", location),))  # or a zone's
    if region in regions:
        return 0.0
    ends = {_continent(regions[0]), _continent(region)}
    if ends <= {"us", "europe"}:
        return 0.02 if len(ends) == 1 else 0.05
    return 0.08


def image_warning(image: str, region: str, vms: int) -> str | None:
    """None for an image that is near, or in a registry whose place its name does not tell."""
    if (location := ImageName.parse(image).location) is None:
        return None
    # A registry's multi-region, unlike a bucket's, serves its own continent for nothing.
    if location == region or ("-" not in location and _continent(location) == _continent(region)):
        return None
    gib = TYPICAL_IMAGE_GIB
    return (
        f"The image is in {location} and the cluster in {region}. Pulling {gib:g} GiB to "
        f"{counted(vms, 'VM')} costs about ${gib * vms * usd_per_gib(location, region):,.2f} of "
        "egress, and again for each new image or new node."
    )


def bucket_warning(name: str, location: str | None, region: str, vms: int) -> str | None:
    rate = usd_per_gib(location.lower(), region) if location else 0
    if not rate:
        return None
    return (
        f"The bucket {name} is in {location} and the cluster in {region}. Reading it costs about "
        f"${rate * 1024:,.0f} a TiB of egress, every epoch, and ${rate * vms:,.2f} for each GiB "
        f"that every VM reads ({counted(vms, 'VM')})."
    )


def _continent(location: str) -> str:
    area = location.partition("-")[0]
    return _CONTINENTS.get(area, area)
