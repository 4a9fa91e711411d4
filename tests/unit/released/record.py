"""Write pins/ afresh, by running the tests that read it on the code of a release.

python -m tests.unit.released.record CHECKOUT [PYTEST ARGUMENTS]
"""

import os
import subprocess
import sys
from pathlib import Path

from tests.conftest import ROOT
from tests.unit.released.pin import RECORD_FROM

TESTS = ["tests/unit/released", "tests/sandbox/upgrade/test_reports.py"]

if __name__ == "__main__":
    checkout = Path(sys.argv[1]).resolve()
    sources = os.pathsep.join(str(checkout / each) for each in ("components", "infra"))
    env = os.environ | {"PYTHONPATH": sources, RECORD_FROM: str(checkout)}
    command = [sys.executable, "-m", "pytest", *TESTS, *sys.argv[2:]]
    sys.exit(subprocess.run(command, cwd=ROOT, env=env).returncode)
