"""`check`, `render` and `plan`, each beside its baseline: medians of whole processes.

python -m benchmarks.offline [RUNS]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
PROD = ROOT / "stacks/Pulumi.prod.yaml"
SLICEFLEET = [sys.executable, "-m", "slicefleet"]
LOADED_SDK_MODULES = """
import sys
from pulumi_slicefleet.testing import record_stack
record_stack(sys.argv[1])
print(*(name for name, module in list(sys.modules.items())
        if name.startswith(("pulumi_gcp.", "pulumi_kubernetes.")) and type(module) is type(sys)))
"""


def sdk_import() -> list[str]:
    """A process that only imports the SDK modules that rendering prod really loads."""
    command = [sys.executable, "-c", LOADED_SDK_MODULES, str(PROD)]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    program = (
        "import importlib, sys\nfor name in sys.argv[1:]: importlib.import_module(name).__dict__"
    )
    return [sys.executable, "-c", program, "pulumi", *modules]


def overlapping(path: Path, override: str) -> str:
    """2,000 slices and 1,999 overrides, which all cover slice 0. `N` is where each ends."""
    overrides = (f'"0-{last}": {override.replace("N", str(last))}' for last in range(1, 2000))
    path.write_text(
        "config:\n  gcp:project: my-project\n  gcp:zone: us-central1-a\n  slicefleet:name: dev\n"
        "  slicefleet:slices:\n"
        f"    np: {{type: v5e-4, count: 2000, overrides: {{{', '.join(overrides)}}}}}\n"
    )
    return str(path)


def medians(commands: dict[str, tuple[list[str], int]], runs: int) -> dict[str, float]:
    """Interleaved, so that a busy moment costs every command alike."""
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, (command, exit_code) in commands.items():
            start = time.perf_counter()
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            seconds[name].append(time.perf_counter() - start)
            if done.returncode != exit_code:
                sys.exit(f"{name} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return {name: statistics.median(each) for name, each in seconds.items()}


def main(folder: Path, runs: int) -> None:
    def variant(name: str, count: int, tpu_type: str = "v5litepod-256", more: str = "") -> str:
        text = PROD.read_text().replace("count: 64", f"count: {count}")
        (folder / name).write_text(text.replace("v5litepod-256", tpu_type) + more)
        return str(folder / name)

    small, large = (variant(f"{n}.yaml", n, "v5litepod-16") for n in (64, 640))
    refused = {
        "a file of 2 MB": variant("large.yaml", 64, more="#" * 2_000_000),
        "2,001 slices": variant("many.yaml", 2001),
        "51 levels, after 90,000 values": variant(
            "deep.yaml", 64, more=f"a: [{'1, ' * 90_000}]\nb: {'[' * 50}{']' * 50}\n"
        ),
        "1,999 overrides that disagree": overlapping(folder / "clash.yaml", "{labels: {a: vN}}"),
    }
    overrides = overlapping(folder / "overrides.yaml", "{labels: {lN: x}}")
    took = medians(
        {
            "python": ([sys.executable, "-c", "import pydantic.main, typer, yaml"], 0),
            "import": (sdk_import(), 0),
            "plan": ([*SLICEFLEET, "plan", str(PROD), "--from", variant("4.yaml", 4)], 0),
            **{
                f"{command} {size}": ([*SLICEFLEET, command, stack], 0)
                for command in ("check", "render")
                for size, stack in {"prod": str(PROD), "64": small, "640": large}.items()
            },
            "check overrides": ([*SLICEFLEET, "check", overrides], 0),
            **{name: ([*SLICEFLEET, "check", stack], 1) for name, stack in refused.items()},
        },
        runs,
    )
    rows = [
        ("check prod", "check prod", "python", "importing pydantic, Typer and PyYAML", "0.5 s"),
        ("render prod", "render prod", "import", "importing the SDK modules it uses", "1.3 x"),
        ("plan, 4 to 64", "plan", "render prod", "render prod", "1.5 x"),
        ("check, 640 small slices", "check 640", "check 64", "64 of them", "10 x"),
        ("render, 640 small slices", "render 640", "render 64", "64 of them", "10 x"),
        (
            "check, 1,999 overlapping overrides",
            "check overrides",
            "check prod",
            "check prod",
            "1 s",
        ),
        *((f"refusing {name}", name, "check prod", "check prod", "1 s") for name in refused),
    ]
    print("| Command | Time | Baseline | Ratio | Target |\n|---|--:|---|--:|--:|")
    for title, ours, base, baseline, target in rows:
        print(
            f"| {title} | {took[ours]:.2f} s | {baseline}, {took[base]:.2f} s "
            f"| {took[ours] / took[base]:.2f} | {target} |"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 5)
