"""What is amiss with a live fleet, and could be put right only by recreating nodes."""

from collections.abc import Iterator

from pulumi_slicefleet.changes.refusals import pool_names
from pulumi_slicefleet.changes.standing import Standing
from pulumi_slicefleet.spec.site import Site


def warnings_about(site: Site, standing: Standing) -> Iterator[str]:
    if (live := standing.cluster) is None:
        return
    if live.has_dns_cache:
        yield (
            "This cluster has NodeLocal DNSCache, with which Google says that Pods on the host "
            "network cannot reach cluster DNS. `slicefleet job submit` applies Google's "
            "workaround; give other TPU jobs `dnsPolicy: None`, and the address of the Service "
            "kube-system/kube-dns-upstream in `dnsConfig.nameservers`. To turn it off, which "
            f"recreates every node, run `gcloud container clusters update {site.name} --location "
            f"{site.region} --project {site.project} --update-addons NodeLocalDNS=DISABLED`."
        )
    public = [
        name
        for name, pool in live.pools.items()
        if pool.has_public_nodes and pool.group and not pool.is_adopted and name in standing.slices
    ]
    if public and live.has_private_nodes:
        yield (
            f"The nodes of {pool_names(public)} have public addresses. "
            "`slicefleet up STACK --recreate POOL` builds a slice again with private ones."
        )
