"""Regional quota, against what the run adds."""

from collections.abc import Iterator, Mapping

from pulumi_slicefleet.checks.keys import size_key
from pulumi_slicefleet.clients.google import Google
from pulumi_slicefleet.errors import UnreachableError
from pulumi_slicefleet.findings import Finding, Key, Level
from pulumi_slicefleet.sizing.quota import (
    ADDRESS_QUOTA,
    CPU_QUOTA,
    DISK_QUOTA,
    chip_quota,
    quota_of,
)
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.links import fleet_links
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.spec.tpu import GENERATIONS
from slicefleet.preflight.additions import Additions
from slicefleet.preflight.apis import COMPUTE
from slicefleet.preflight.unread import unread

_V4, _V5E, _V5P, _V6E, _TPU7X = (GENERATIONS[n] for n in ("v4", "v5e", "v5p", "v6e", "tpu7x"))

# Those that Compute Engine reports with a region, use included.
_REGION_METRICS = {
    DISK_QUOTA: "SSD_TOTAL_GB",
    ADDRESS_QUOTA: "IN_USE_ADDRESSES",
    _V4.quota: "TPU_PODSLICE_V4",
    _V4.spot_quota: "PREEMPTIBLE_TPU_PODSLICE_V4",
    _V5E.quota: "TPU_LITE_PODSLICE_V5",
    _V5E.spot_quota: "PREEMPTIBLE_TPU_LITE_PODSLICE_V5",
}
# Newer ones, of which Service Usage tells only the limit: the metric, and its TPU family.
_SERVICE_METRICS = {
    _V5P.quota: ("tpu_v5p", None),
    _V5P.spot_quota: ("preemptible_tpu_v5p", None),
    _V6E.quota: ("tpus_per_tpu_family", "ct6e"),
    _V6E.spot_quota: ("preemptible_tpu_v6e", None),
    _TPU7X.quota: ("tpus_per_tpu_family", "tpu7x"),
}
_ON_PERSISTENT_DISK = (_V4, _V5E, _V5P)


def check(google: Google, spec: FleetSpec, run: Additions) -> Iterator[Finding]:
    needed = quota_of([*run.built, *run.grown]) - quota_of(run.released)
    if not needed:
        return
    try:
        reported = _region_quotas(google, spec.site)
    except UnreachableError as error:
        yield unread(size_key(spec), error)
        return

    held = quota_of([*run.unchanged, *run.released])
    for name, amount in needed.items():
        key = _key(name, run)
        try:
            limit, used = reported.get(_metric(name, run)) or (
                _service_limit(google, spec.site, name),
                held[name],
            )
        except UnreachableError as error:
            yield unread(key, error)
            continue
        if 0 <= limit < used + amount:
            yield Finding(
                _level(name, run),
                "quota-exceeded",
                key,
                f"This run needs {amount:,} more of the quota `{name}` in {spec.site.region}, "
                f"where {max(0, limit - used):,} of {limit:,} is free.",
                f"Ask for a limit of {used + amount:,} at {fleet_links(spec.site)['quotas']}",
            )


def _key(name: str, run: Additions) -> Key:
    takers = [pool for pool in run.built if chip_quota(pool) == name] or run.built
    if name == CPU_QUOTA or not takers:
        return run.grown[0].section
    return (*takers[0].section, "count")


def _level(name: str, run: Additions) -> Level:
    """A warning where Google's guide names a quota that these machines may not draw on.

    Private nodes have no external address, and the newer TPU machines boot from Hyperdisk.
    """
    on_hyperdisk = any(pool.shape.generation not in _ON_PERSISTENT_DISK for pool in run.built)
    return "warning" if name == ADDRESS_QUOTA or (name == DISK_QUOTA and on_hyperdisk) else "error"


def _metric(name: str, run: Additions) -> str:
    if name != CPU_QUOTA:
        return _REGION_METRICS.get(name, "")
    family = run.grown[0].settings.machine_type.partition("-")[0]
    return "CPUS" if family in ("e2", "n1") else f"{family.upper()}_CPUS"


def _region_quotas(google: Google, site: Site) -> Mapping[str, tuple[int, int]]:
    """Each metric's limit, which is negative if it has none, and its use."""
    request = (
        google.service("compute", "v1").regions().get(project=site.project, region=site.region)
    )
    region = google.call(request, f"read the quota in {site.region}")
    return {
        each["metric"]: (int(each.get("limit", 0)), int(each.get("usage", 0)))
        for each in region.get("quotas", ())
    }


def _service_limit(google: Google, site: Site, name: str) -> int:
    doing = f"read the quota `{name}` in {site.region}"
    if name in _SERVICE_METRICS:
        metric, family = _SERVICE_METRICS[name]
        metrics = google.service("serviceusage", "v1beta1").services().consumerQuotaMetrics()
        path = f"projects/{site.project}/services/{COMPUTE}/consumerQuotaMetrics"
        answer = google.call(metrics.get(name=f"{path}/{COMPUTE}%2F{metric}"), doing)
        ours = {"region": site.region, "tpu_family": family}
        # Google lists the most specific bucket last.
        fitting = [
            int(bucket.get("effectiveLimit", 0))
            for limit in answer.get("consumerQuotaLimits", ())
            if "{region}" in limit["unit"]
            for bucket in limit.get("quotaBuckets", ())
            if all(ours.get(k) == v.lower() for k, v in bucket.get("dimensions", {}).items())
        ]
        if fitting:
            return fitting[-1]
    raise UnreachableError(
        f"Could not {doing}: Google does not report it.", f"See {fleet_links(site)['quotas']}"
    )
