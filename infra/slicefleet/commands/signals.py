"""What Ctrl-C and SIGTERM do while Pulumi runs."""

import contextlib
import signal
import subprocess
from collections.abc import Callable, Iterable, Iterator

from slicefleet.caller import ignore
from slicefleet.stop import Stop


class StopOnSignals(Stop):
    """Between runs nothing is under way, and a signal ends the program as it usually does."""

    def while_the_engine_runs(self) -> contextlib.AbstractContextManager[None]:
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
            numbers.append(signal.SIGHUP)
        return _handling(numbers, lambda _: self.request())


def exit_code_of(process: "subprocess.Popen[bytes]") -> int:
    """Wait for a Pulumi that has the terminal."""
    # The terminal sends Ctrl-C to Pulumi too, which would take ours for a second one.
    with _handling([signal.SIGINT], ignore), _handling([signal.SIGTERM], process.send_signal):
        code = process.wait()
    return code if code >= 0 else 128 - code


@contextlib.contextmanager
def _handling(numbers: Iterable[int], handle: Callable[[int], None]) -> Iterator[None]:
    before = {each: signal.signal(each, lambda number, _: handle(number)) for each in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
