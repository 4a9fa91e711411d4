"""The pods' log files, searched with the few kinds of Cloud Logging term that `job logs` sends."""

import json
import re
from collections.abc import Iterator, Sequence

from pulumi_slicefleet.plain_data import Json, value_at
from slicefleet.backends.sandbox.jobs import log_files
from slicefleet.backends.sandbox.jobs.records import Records

_TERM = re.compile(r'([\w.]+)(=~|!~|>=|=)(".*")')
_OF_THE_SITE = re.compile(r"resource\.(type|labels\.(project_id|location|cluster_name))")

_Term = tuple[str, str, str]


def entries(records: Records, cluster: str, query: str, *, newest_first: bool) -> Iterator[Json]:
    terms = [term for term in map(_term, query.splitlines()) if not _OF_THE_SITE.fullmatch(term[0])]
    of_pods = [term for term in terms if term[0].startswith("resource.")]
    of_lines = [term for term in terms if term not in of_pods]
    found = []
    for pod in (pod for job in records.jobs(cluster=cluster) for pod in job.pods):
        labels = {
            "namespace_name": pod["metadata"]["namespace"],
            "pod_name": pod["metadata"]["name"],
            "container_name": pod["spec"]["containers"][0]["name"],
        }
        source: Json = {"resource": {"labels": labels}}
        if _matches(source, of_pods):
            for line in log_files.read(records.folders.log(pod["metadata"]["uid"])):
                time, _, text = line.partition(" ")
                if _matches(entry := source | {"timestamp": time, "textPayload": text}, of_lines):
                    found.append(entry)
    return iter(sorted(found, key=lambda each: each["timestamp"], reverse=newest_first))


def _term(line: str) -> _Term:
    if (found := _TERM.fullmatch(line)) is None:
        raise ValueError(f"The sandbox cannot search its logs for {line}")
    return found[1], found[2], json.loads(found[3])


def _matches(entry: Json, terms: Sequence[_Term]) -> bool:
    return all(_holds(value_at(entry, field) or "", test, text) for field, test, text in terms)


def _holds(value: str, test: str, text: str) -> bool:
    if test == "=":
        return value == text
    if test == ">=":  # of times, which sort as text once a whole second has lost its Z
        return value >= text.removesuffix("Z")
    return bool(re.search(text, value)) == (test == "=~")
