import itertools
from types import SimpleNamespace

import pytest
from kubernetes.client import ApiException

from pulumi_slicefleet.clients.credentials import SignInError
from pulumi_slicefleet.clients.kubernetes import KubernetesError
from pulumi_slicefleet.errors import UnreachableError
from slicefleet.jobs.read.watching import attempts, forget_failures

BREAK = UnreachableError("No answer.")
NOTICE = "No answer. Trying again until it answers."


@pytest.fixture
def clock(monkeypatch):
    made = SimpleNamespace(now=0.0, waits=[])

    def sleep(seconds):
        made.waits.append(seconds)
        made.now += seconds

    ours = SimpleNamespace(monotonic=lambda: made.now, sleep=sleep)
    monkeypatch.setattr("slicefleet.jobs.read.watching.time", ours)
    monkeypatch.setattr("tenacity.time", ours)
    return made


def answered(code):
    return KubernetesError("watch", ApiException(status=code, reason="No"))


def test_each_break_in_a_row_waits_longer_and_only_the_second_is_said(clock):
    said = []
    for attempt in itertools.islice(attempts(said.append), 18):
        with attempt:
            raise BREAK
    assert clock.waits == [*range(1, 16), 15, 15]
    assert said == [NOTICE]


@pytest.mark.parametrize(
    ("third", "waits"),
    [
        ("succeeds", [1, 2, 1, 2]),
        ("carries something", [1, 2, 1, 2, 3]),
        ("lasts long", [1, 2, 1, 2, 3]),
    ],
)
def test_a_sound_connection_starts_the_count_again(clock, third, waits):
    said = []
    for number, attempt in enumerate(itertools.islice(attempts(said.append), 6), 1):
        with attempt:
            if number == 3 and third == "succeeds":
                continue
            if number == 3 and third == "carries something":
                forget_failures(attempt.retry_state)
            if number == 3 and third == "lasts long":
                clock.now += 121
            raise BREAK
    assert clock.waits == waits
    assert said == [NOTICE, NOTICE]


def test_the_last_wait_ends_at_the_deadline(clock):
    for attempt in attempts(lambda _: None, deadline=4.5):
        with attempt:
            raise answered(503)
    assert clock.waits == [1, 2, 1.5]


@pytest.mark.parametrize(
    "error", [answered(403), SignInError("Signed out."), KeyboardInterrupt(), ValueError()]
)
def test_what_will_not_pass_is_raised_at_once(clock, error):
    def watch():
        for attempt in attempts(lambda _: None, deadline=60):
            with attempt:
                raise error

    with pytest.raises(type(error)):
        watch()
    assert clock.waits == []
