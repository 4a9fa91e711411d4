"""Metrics that Cloud Logging counts from trainers' output. The patterns are RE2."""

from dataclasses import dataclass

from pulumi_slicefleet.spec.links import cluster_log_filter
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.trainers import (
    MAXTEXT_SECONDS,
    SHOWS_WORK,
    TRAINERS,
    for_cloud_logging,
    lines_of,
)

JOB_LABEL = "jobset"
JOB_EXTRACTOR = 'EXTRACT(labels."k8s-pod/jobset_sigs_k8s_io/jobset-name")'

# Every host prints every step, and each pod would be a series of its own.
_FIRST_HOST = (
    'labels."k8s-pod/jobset_sigs_k8s_io/job-index"="0" '
    'labels."k8s-pod/batch_kubernetes_io/job-completion-index"="0"'
)
# GKE may take a line with a glog prefix apart, and an extractor reads only one field.
_TEXT, _JSON = "textPayload", "jsonPayload.message"

_STEP_SECONDS = for_cloud_logging(MAXTEXT_SECONDS)
# A bare progress bar counts: it is all that some trainers print for hundreds of steps.
_ANY_STEP = for_cloud_logging("|".join(line.pattern for line in lines_of(*SHOWS_WORK)))
_ANY_LOSS = for_cloud_logging("|".join(dict.fromkeys(trainer.loss for trainer in TRAINERS)))
_NAN_LOSS = f"(?i)(?:{_ANY_LOSS})-?(?:nan|inf)(?:[^a-z]|$)"


@dataclass(frozen=True)
class LogMetric:
    key: str
    description: str
    pattern: str
    fields: tuple[str, ...] = (_TEXT, _JSON)
    is_timing: bool = False
    """A distribution of the seconds in the pattern's group. Otherwise lines are counted."""

    def name(self, site: Site) -> str:
        return f"slicefleet-{site.name}-{self.key}".replace("-", "_")

    def log_filter(self, site: Site) -> str:
        matches = " OR ".join(f'{field}=~"{self.pattern}"' for field in self.fields)
        return f"{cluster_log_filter(site)} {_FIRST_HOST} ({matches})"

    @property
    def value_extractor(self) -> str | None:
        return f'REGEXP_EXTRACT({self.fields[0]}, "{self.pattern}")' if self.is_timing else None


STEPS = LogMetric("steps", "Lines that show a training step.", _ANY_STEP)
NAN_LOSS = LogMetric("nan-loss", "Steps whose loss is nan or inf.", _NAN_LOSS)
STEP_TIMES = (
    LogMetric("step-seconds", "MaxText's step time.", _STEP_SECONDS, (_TEXT,), is_timing=True),
    LogMetric(
        "step-seconds-json",
        "MaxText's step time, from structured entries.",
        _STEP_SECONDS,
        (_JSON,),
        is_timing=True,
    ),
)
LOG_METRICS = (STEPS, NAN_LOSS, *STEP_TIMES)
