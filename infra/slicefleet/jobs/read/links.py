"""Where a job is in the Google Cloud console, and the query that finds its logs."""

import json
from urllib.parse import quote

from pulumi_slicefleet.spec.job_labels import pod_prefix
from pulumi_slicefleet.spec.links import console_link
from pulumi_slicefleet.spec.names import JOB_NAMESPACE
from pulumi_slicefleet.spec.site import Site


def log_query(site: Site, *terms: str) -> str:
    """Lines of a query must all hold."""
    place = {
        "project_id": site.project,
        "location": site.region,
        "cluster_name": site.name,
        "namespace_name": JOB_NAMESPACE,
    }
    here = (f"resource.labels.{key}={json.dumps(value)}" for key, value in place.items())
    return "\n".join(['resource.type="k8s_container"', *here, *terms])


def pods_named(pattern: str) -> str:
    """A term of a query. Jobs' names hold nothing that is special in a pattern."""
    return f'resource.labels.pod_name=~"^{pattern}[a-z0-9]{{5}}$"'


def console_url(site: Site, job: str) -> str:
    path = f"{site.region}/{site.name}/{JOB_NAMESPACE}/{job}"
    return console_link(site, f"kubernetes/service/{path}/details")


def logs_url(site: Site, job: str) -> str:
    query = quote(log_query(site, pods_named(pod_prefix(job, 0, 0))), safe="")
    return console_link(site, f"logs/query;query={query};duration=P1D")
