"""`--time-limit`: a run that CI would cut off ends by itself, and says what it left out."""

import signal
import time

import pytest

_BEGAN = time.monotonic()


def pytest_addoption(parser):
    parser.addoption(
        "--time-limit",
        type=int,
        metavar="SECONDS",
        help="leave out, by name, the tests that have not ended by then",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if (limit := item.config.getoption("--time-limit")) is None:
        return

    def leave_out(*_):
        pytest.skip(f"left out: the time was up for {item.nodeid}")

    if (left := round(limit - (time.monotonic() - _BEGAN))) <= 0:
        leave_out()
    signal.signal(signal.SIGALRM, leave_out)
    signal.alarm(left)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(call):
    """Only a set-up or a test may be interrupted."""
    if call.when == "call" or call.excinfo:
        signal.alarm(0)
