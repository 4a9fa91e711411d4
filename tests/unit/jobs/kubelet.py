"""Starts a JobSet's container on this machine, as Kubernetes would inside an image."""

import os
import signal
import subprocess

from slicefleet.backends.sandbox.jobs.container import expand


def container_of(jobset):
    return pod_of(jobset)["spec"]["containers"][0]


def pod_of(jobset):
    return jobset["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]


def start(container, folder, mounts=(), env=()):
    """`mounts` maps a path in the container to the folder that stands in for it."""
    defined = {}
    for variable in container.get("env", ()):
        value = expand(variable.get("value", "0"), defined)
        for path, local in dict(mounts).items():
            value = value.replace(path, str(local))
        defined[variable["name"]] = value
    return subprocess.Popen(
        [expand(each, defined) for each in (*container["command"], *container["args"])],
        cwd=folder,
        env={"PATH": os.environ["PATH"], **defined, **dict(env)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        # A test run that was started in the background hands on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def run(container, folder, **options):
    """The exit code and the log's lines."""
    process = start(container, folder, **options)
    log = process.communicate(timeout=120)[0]
    return process.returncode, log.split("\n")[:-1]


def own_variables(jobset):
    """Those that the user gave, without the wrapper's."""
    env = container_of(jobset)["env"]
    return [each for each in env if not each["name"].startswith("SLICEFLEET_")]
