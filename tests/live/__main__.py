"""`python -m tests.live [PYTEST_ARGS]` runs the live tests inside the rig's namespace."""

import argparse
import sys
from pathlib import Path

from tests.live import lanes
from tests.live.rig import resident
from tests.live.rig.launch import launch


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m tests.live", description=__doc__, allow_abbrev=False
    )
    parser.add_argument("--serve", metavar="SOCKET", help="keep one rig up, listening there")
    parser.add_argument("--enter", metavar="SOCKET", help="run pytest in the rig listening there")
    options, rest = parser.parse_known_args()
    plugins = ["-p", "no:cacheprovider", "-p", "tests.live.time_limit"]
    args = ["-o", "testpaths=tests/live", *plugins, *rest]
    if options.serve:
        return launch(["-m", resident.__name__, str(Path(options.serve).resolve())])
    if options.enter:
        return resident.enter(options.enter, args)
    in_lanes = [f"--numprocesses={lanes.AT_ONCE}", "--no-loadscope-reorder"]
    return launch(["-m", "pytest", *in_lanes, *args])


sys.exit(main())
