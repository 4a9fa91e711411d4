"""DNS copes with the largest job, the controllers fit their nodes, and cached images stay fresh."""

from collections.abc import Iterator

from pulumi_slicefleet.checks.keys import size_key
from pulumi_slicefleet.findings import Finding
from pulumi_slicefleet.pools.from_specs import SYSTEM_POOL
from pulumi_slicefleet.pools.model import slices_by_shape
from pulumi_slicefleet.sizing.dns import KUBE_DNS_ENDPOINTS, KUBE_DNS_UNLIMITED_SINCE, dns_replicas
from pulumi_slicefleet.sizing.machines import machine_size, room_for_pods
from pulumi_slicefleet.sizing.system_pool import (
    controller_requests,
    nodes_to_hold,
    system_load,
    system_nodes,
)
from pulumi_slicefleet.spec.addons import JobSetSpec, KueueSpec
from pulumi_slicefleet.spec.fields import is_older
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.wording import counted

_MOST_PODS_PER_SERVICE = 10_000
OLDEST_KUEUE = "0.15.0"
"""The first to serve the v1beta2 API, in which the queues and the config are written."""


def dns(spec: FleetSpec) -> Iterator[Finding]:
    slices = slices_by_shape(spec.shapes, spec.pools())
    largest_job = max((shape.vms * count for shape, count in slices.items()), default=0)
    version, mode = spec.cluster.version, ("dns", "mode")
    unlimited = bool(version and not is_older(version, KUBE_DNS_UNLIMITED_SINCE))
    installed = "" if spec.dns.install else " with `install: true`"

    if spec.dns.mode == "kube-dns" and largest_job > KUBE_DNS_ENDPOINTS and not unlimited:
        yield Finding(
            "error",
            "kube-dns-limit",
            mode,
            f"A job on every slice of one type has {largest_job:,} Pods, and before GKE "
            f"{KUBE_DNS_UNLIMITED_SINCE} kube-dns knows only {KUBE_DNS_ENDPOINTS:,} of them.",
            f"Use `mode: coredns`{installed}, or set `cluster.version` to "
            f'"{KUBE_DNS_UNLIMITED_SINCE}".',
            involves=(("cluster", "version"),),
        )
    if spec.dns.mode == "coredns" and spec.dns.install and unlimited:
        message = f"From GKE {KUBE_DNS_UNLIMITED_SINCE}, kube-dns is itself CoreDNS, with no limit."
        yield Finding("note", "coredns-needless", mode, message, "You can use `mode: kube-dns`.")
    if largest_job > _MOST_PODS_PER_SERVICE:
        yield Finding(
            "warning",
            "service-limit",
            size_key(spec),
            f"A job on every slice of one type has {largest_job:,} Pods behind one Service, and "
            f"GKE supports {_MOST_PODS_PER_SERVICE:,}.",
            "Keep each job below that.",
        )
    if (replicas := spec.dns.replicas) and replicas < (advised := dns_replicas(spec.tpu_vms)):
        message = f"{counted(replicas, 'replica')} is few for {spec.tpu_vms:,} VMs."
        fix = f"Leave it out to get {advised}."
        if not spec.dns.install:
            fix = f"Scale the Deployment kube-system/coredns to {advised}, and say so here."
        yield Finding("warning", "few-dns-replicas", ("dns", "replicas"), message, fix)


def controllers_fit(spec: FleetSpec) -> Iterator[Finding]:
    machine_type, key = spec.cluster.system_pool.machine_type, (*SYSTEM_POOL, "machineType")
    machine = machine_size(machine_type)
    if machine is None:
        message = f"The size of {machine_type} is not known here, so nothing was checked to fit."
        fix = f"Make sure that the pool holds {system_load(spec)}."
        yield Finding("warning", "unknown-machine", key, message, fix)
        return

    room = room_for_pods(machine)
    too_large = {
        name: asks for name, asks in controller_requests(spec).items() if not asks.fits(room)
    }
    for name, asks in too_large.items():
        yield Finding(
            "error",
            "controller-too-large",
            key,
            f"With {spec.tpu_vms:,} TPU VMs, {name} asks for {asks}; one {machine_type} node has "
            f"{room} for Pods.",
            "Use a larger machine type.",
            involves=((name, "values"),),
        )
    if too_large:
        return
    if not (room.millicpu and room.memory_mib):
        message = f"GKE's own Pods leave no room on a {machine_type} node."
        yield Finding("error", "controller-too-large", key, message, "Use a larger machine type.")
    elif (needed := nodes_to_hold(load := system_load(spec), room)) > (nodes := system_nodes(spec)):
        yield Finding(
            "error",
            "system-pool-too-small",
            (*SYSTEM_POOL, "count"),
            f"DNS and the controllers ask for {load}; {counted(nodes, 'node')} of {machine_type} "
            f"cannot hold that.",
            f"Use {needed} or more, or leave `count` out.",
            involves=(key,),
        )


def charts(spec: FleetSpec) -> Iterator[Finding]:
    for name, chart, tested in (
        ("kueue", spec.kueue, KueueSpec().version),
        ("jobset", spec.jobset, JobSetSpec().version),
    ):
        if not chart.install:
            if spec.cluster_plan.came_with_controllers:
                continue
            needs = (
                "Kueue with the JobSet integration, and with cpu, memory and ephemeral-storage "
                "in `resources.excludeResourcePrefixes`"
                if name == "kueue"
                else "JobSet"
            )
            message = f"The cluster must already have {needs}."
            yield Finding("note", "not-installed", (name, "install"), message, "Install it first.")
        elif name == "kueue" and is_older(chart.version, OLDEST_KUEUE):
            message = f"Kueue before {OLDEST_KUEUE} lacks the v1beta2 API that the queues use."
            yield Finding("error", "version-too-old", (name, "version"), message, f"Use {tested}.")
        elif chart.version != tested:
            message = f"slicefleet is tested with {name} {tested}."
            fix = "Read the release notes of each version in between."
            yield Finding("note", "untested-version", (name, "version"), message, fix)


def cached_images(spec: FleetSpec) -> Iterator[Finding]:
    for name, cache in sorted(spec.image_cache.items()):
        if "@" not in cache.image:
            yield Finding(
                "warning",
                "image-tag",
                ("imageCache", name, "image"),
                "A bare tag goes stale: when it is pushed again, nodes keep the old image.",
                "Pin it by digest (IMAGE@sha256:...), or use a new tag for each push.",
            )


RULES = (dns, controllers_fit, charts, cached_images)
