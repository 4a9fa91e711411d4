"""Growing from 4 slices to 64 in the sandbox at zero latency, and a run that changes nothing.

    python -m benchmarks.sandbox [--slices 64] [--repeat 3]

The baseline is the same engine running a program that only imports the same SDKs. Linux only.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.meter import Usage, metered
from tests.sandbox.rehearsal import Rehearsal

UP = ("up", "dev", "--sandbox", "--yes", "--json")
_SAMPLE_SECONDS = 0.1
TARGETS = {"grow": "25 s and 1,000 MB at 64", "no change": "15 s at 64", "baseline": "none"}
BARE_PROGRAM = """\
import pulumi_gcp as gcp, pulumi_kubernetes as k8s
gcp.compute.Network, gcp.container.NodePool, gcp.projects.IAMMember, gcp.serviceaccount.Account
k8s.apps.v1.Deployment, k8s.helm.v3.Release
"""


def measured(
    rehearsal: Rehearsal, args: Sequence[str], env: dict[str, str] | None = None
) -> tuple[Usage, str]:
    """What `slicefleet ARGS` used, and what it printed."""
    report = rehearsal.folder / "usage.json"
    done = subprocess.run(
        metered([sys.executable, "-m", "slicefleet", *args], report, _SAMPLE_SECONDS),
        cwd=rehearsal.folder,
        env=rehearsal.env | (env or {}),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        sys.exit(f"`slicefleet {args[0]}` exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return Usage.read(report), done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, default=64)
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()

    samples: dict[str, list[Usage]] = {name: [] for name in TARGETS}
    with tempfile.TemporaryDirectory() as name:
        base, bare = Rehearsal.new(Path(name, "base")), Rehearsal.new(Path(name, "bare"))
        base.up()
        (bare.folder / "infra/__main__.py").write_text(BARE_PROGRAM)
        bare.plain_up()
        for attempt in range(options.repeat):
            rehearsal = base.copy(Path(name, str(attempt)))
            rehearsal.edit({"slices.np.count": options.slices})
            samples["grow"].append(measured(rehearsal, UP)[0])
            samples["no change"].append(measured(rehearsal, UP)[0])
            rehearsal.assert_converged(options.slices)
            plain = ("sandbox", "exec", "--", "pulumi", "up", "-y", "-f", "-s", "dev")
            samples["baseline"].append(measured(bare, plain)[0])
        version = base.pulumi("version").out.strip()

    print(f"4 to {options.slices} slices, Pulumi {version}, medians of {options.repeat}")
    for name, taken in samples.items():
        seconds = statistics.median(each.seconds for each in taken)
        megabytes = statistics.median(each.peak_mb for each in taken)
        print(f"{name:<10} {seconds:5.1f} s {megabytes:6,.0f} MB   target: {TARGETS[name]}")


if __name__ == "__main__":
    main()
