"""Training jobs on a fleet.

jobs = Jobs("prod")
jobs.submit(JobRequest(name="run-1", slices=4, command="python3 train.py steps=100"))
print(jobs.wait("run-1").state)
"""

from slicefleet.backends.job_services import Streams
from slicefleet.jobs.api import Jobs, Submission
from slicefleet.jobs.errors import NoSuchJobError, WaitTimeoutError
from slicefleet.jobs.request import JobRequest, Mount, SecretKey
from slicefleet.jobs.state import Job, State, WorkerResult

__all__ = [
    "Job",
    "JobRequest",
    "Jobs",
    "Mount",
    "NoSuchJobError",
    "SecretKey",
    "State",
    "Streams",
    "Submission",
    "WaitTimeoutError",
    "WorkerResult",
]
