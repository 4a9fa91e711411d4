"""The patches of pauses, retries and timeouts: all that the fakes know of the product's insides."""


def skip_pauses(monkeypatch):
    monkeypatch.setattr("googleapiclient.http.random.random", lambda: 0.0)
    monkeypatch.setattr("urllib3.util.Retry.get_backoff_time", lambda _: 0.0)
    monkeypatch.setattr("slicefleet.jobs.read.watching.PAUSE_SECONDS", 0.01)


def never_retry_kubernetes(monkeypatch):
    monkeypatch.setattr("pulumi_slicefleet.clients.kubernetes.RETRIES", 0)


def shorten_googles_timeout(monkeypatch):
    monkeypatch.setattr("pulumi_slicefleet.clients.google.TIMEOUT_SECONDS", 0.05)


def speed_up_reporter(monkeypatch, *, shortest_interval, longest_pause):
    monkeypatch.setattr("slicefleet.reporter.SHORTEST_INTERVAL", shortest_interval)
    monkeypatch.setattr("slicefleet.reporter._LONGEST_PAUSE", longest_pause)
