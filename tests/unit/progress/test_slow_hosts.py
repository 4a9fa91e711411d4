import pytest

from slicefleet.progress.watch import measure
from tests.unit.progress.logs import step_line


def log(seconds, hosts=4, steps=40):
    return [
        step_line(n, seconds(host, n), prefix=f"[pod/run-slice-job-0-{host}-x7k2p/jax-tpu] ")
        for n in range(steps)
        for host in range(hosts)
    ]


@pytest.mark.parametrize("order", [list, lambda lines: sorted(lines, key=lambda line: line[:25])])
@pytest.mark.parametrize("hosts", [2, 8])
def test_a_steadily_slower_host_is_named(hosts, order, progress):
    lines = order(log(lambda host, n: 1.3 if host == 1 else 1, hosts))
    assert progress(lines, "--json").json["slowHosts"] == [
        {"host": "run-slice-job-0-1", "stepSeconds": 1.3, "usualStepSeconds": 1}
    ]
    assert "run-slice-job-0-1 is steadily slower" in measure(lines).notes[0]


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param(log(lambda host, n: 1 + host / 50), id="a small difference"),
        pytest.param(log(lambda host, n: 9 if host == 1 and n % 5 == 0 else 1), id="pauses"),
        pytest.param(log(lambda host, n: 2 if n % 4 == host else 1), id="each in turn"),
        pytest.param(log(lambda host, n: 2 if host == 1 and n < 15 else 1), id="it got better"),
        pytest.param(log(lambda host, n: 1 + host, steps=6), id="too few steps"),
        pytest.param(
            log(lambda host, n: 1, steps=20) + log(lambda host, n: 2, hosts=1)[20:],
            id="one log goes on after the run slowed",
        ),
    ],
)
def test_no_host_is_named_without_cause(lines):
    assert measure(lines).slow_hosts == []
