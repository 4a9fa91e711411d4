"""Jobs in the sandbox: the real wrapper, as real processes, driven through the command line."""

import itertools
import os
import pty
import shutil
import signal
import socket
import sys

import pytest

from pulumi_slicefleet.changes.consent import Consent
from pulumi_slicefleet.changes.guards import guard_destroy
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.resources import CLUSTER
from pulumi_slicefleet.resources.kubernetes import NAMESPACE
from pulumi_slicefleet.resources.made_up_outputs import endpoint_of
from pulumi_slicefleet.spec.teams import namespace_of
from slicefleet.backends.sandbox.cloud import Cloud
from slicefleet.backends.sandbox.conditions import Conditions
from slicefleet.backends.sandbox.jobs.mounts import rewritten
from slicefleet.backends.sandbox.reader import SandboxReader
from slicefleet.backends.sandbox.store import Resource
from slicefleet.jobs import JobRequest, Jobs, Streams
from slicefleet.stacks import load_stack
from tests.sandbox.rehearsal import processes_in, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the wrapper reads /proc")

FOR_EVER = "echo up; sleep 600"
WITH_A_DAEMON = f"(setsid sleep 600 >/dev/null 2>&1 &); {FOR_EVER}"


@pytest.fixture
def job(project, slicefleet):
    """`job("logs", "run", "--tail", 1)`, which must exit with `expect`."""

    def run(verb, *args, expect=0):
        done = slicefleet("job", verb, "dev", "--sandbox", *args)
        assert done.code == expect, done.out + done.err
        return done

    return run


@pytest.fixture
def start(job):
    """Submits a job, and waits until each worker has printed `up`."""

    def run(line=FOR_EVER, *flags, name="run", slices=1):
        job("submit", name, "--slices", slices, *flags, "--", line)
        jobs = Jobs("dev", sandbox=True)
        for index, worker in itertools.product(range(slices), range(2 if slices <= 2 else 1)):
            assert "up" in jobs.logs(name, slice=index, worker=worker, follow=True)

    return run


def causes(job, name="run"):
    return [each["cause"] for each in job("why", name, "--json").json["attempts"]]


def listed(job):
    return {each["name"]: each for each in job("list", "--json").json["jobs"]}


def slices_of(slicefleet):
    report = slicefleet("status", "dev", "--sandbox", "--json").json
    return {each["name"]: each["pools"] for each in report["jobs"]}


def test_each_worker_has_the_code_its_rank_and_the_shared_bucket(job, project, monkeypatch):
    monkeypatch.setenv("A_TOKEN", "mine")
    (code := project.folder / "code").mkdir()
    (code / "word").write_text("hello")
    said = "$(cat word) $OMPI_COMM_WORLD_RANK/$OMPI_COMM_WORLD_SIZE ${A_TOKEN-unset}"
    said += " ${JAX_COORDINATOR_BIND_ADDRESS%:*}"
    line = f'echo "{said}" >>/mnt/checkpoints/all; touch "$OUT"'
    inputs = ("--code", code, "--mount", "checkpoints", "--env", "OUT=/mnt/checkpoints/out")

    done = job("submit", "run", "--slices", 2, *inputs, "--follow", "--", line)

    assert "runs on this machine, with no image, as 4 processes" in done.err
    assert "No Kueue is there" in done.err
    assert done.out.splitlines()[-2:] == ["EXIT_CODE=0", "run succeeded."]
    (file,) = project.sandbox.glob("buckets/*/all")
    wanted = [f"hello {rank}/4 unset 127.0.0.1" for rank in range(4)]
    assert sorted(file.read_text().splitlines()) == wanted
    assert file.with_name("out").exists()
    assert causes(job) == ["finished"]
    wait_for("the supervisor to end", lambda: not processes_in(project.sandbox))


def test_a_job_whose_host_dies_resumes_on_a_free_slice(job, start, slicefleet):
    first = f"echo 'step 7 loss 1'; {FOR_EVER}"
    line = f"if [[ -e /mnt/checkpoints/go ]]; then echo 'step 8 loss 1'; else {first}; fi"
    start(line, "--mount", "checkpoints", slices=2)
    assert slices_of(slicefleet) == {"default/run": ["dev-np-0", "dev-np-1"]}
    job("exec", "run", "--", "touch", "/mnt/checkpoints/go")

    broken = slicefleet("sandbox", "break", "dev", "dev-np-1")

    assert broken.code == 0, broken.err
    job("wait", "run")
    died, finished = job("why", "run", "--json").json["attempts"]
    assert (died["cause"], died["blame"]) == ("dead-host", "infrastructure")
    assert (died["slice"], died["worker"], died["pool"]) == (1, 1, "dev-np-1")
    assert (died["lastStep"], finished["firstStep"], finished["cause"]) == (7, 8, "finished")
    steps = [each for each in job("logs", "run", "--stored").out.splitlines() if "loss" in each]
    assert steps == ["step 7 loss 1", "step 8 loss 1"]
    assert list(slicefleet("status", "dev", "--sandbox", "--json").json["broken"]) == ["dev-np-1"]


def test_with_no_spare_it_waits_until_the_slice_is_repaired(job, start, slicefleet):
    start(slices=4)

    assert "waits for a free slice" in slicefleet("sandbox", "break", "dev", "dev-np-3").out
    waiting = listed(job)["run"]
    assert (waiting["state"], waiting["place"]) == ("queued", 1)
    assert waiting["reason"].startswith("It needs 4 slices, and 3 are free.")
    assert "is broken already" in slicefleet("sandbox", "break", "dev", "dev-np-3").err

    slicefleet("sandbox", "break", "dev", "dev-np-3", "--repair")
    wait_for("it to run", lambda: listed(job)["run"]["state"] == "running")
    assert causes(job) == ["dead-host", "running"]


def test_a_job_waits_for_slices_that_others_hold(job, start, slicefleet):
    slicefleet("sandbox", "occupy", "dev", "dev-np-0")
    start(name="first", slices=3)
    job("submit", "second", "--slices", 2, "--", "true")
    assert listed(job)["second"]["state"] == "queued"
    assert "Give --follow" in job("logs", "second", expect=1).err

    assert slicefleet("sandbox", "release", "dev").out == "Ended 1 pretend job.\n"
    job("wait", "second", "--timeout", "1s", expect=124)
    job("cancel", "first")

    job("wait", "second")


def test_a_failure_of_its_own_ends_the_job_and_names_the_worker(job):
    line = "[[ $SLICEFLEET_WORKER == 1 ]] && { echo oh no; exit 3; }; sleep 600"

    done = job("submit", "run", "--slices", 1, "--follow", "--", line, expect=1)

    assert "Slice 0, worker 1 exited with code 3." in done.out
    assert "slicefleet job why dev run --sandbox" in done.out
    assert "oh no" in job("logs", "run", "--failed").out
    assert causes(job) == ["error"]


@pytest.mark.parametrize(
    ("flags", "attempts", "reason"),
    [((), 3, "3 attempts in a row failed"), (("--max-restarts", 1), 2, "no restart was left of 1")],
)
def test_restarts_end_where_they_would_on_a_cluster(job, flags, attempts, reason):
    job("submit", "run", "--slices", 1, *flags, "--", "exit 42")

    assert reason in job("wait", "run", expect=1).out
    assert len(causes(job)) == attempts


def test_cancel_gives_notice_and_leaves_no_process(job, start, project, slicefleet):
    start(f"trap 'echo saved; exit 0' TERM; {WITH_A_DAEMON} & wait")
    assert len(processes_in(project.sandbox)) > 4

    job("cancel", "run")

    assert processes_in(project.sandbox) == []
    assert "saved" in job("logs", "run").out
    assert (listed(job)["run"]["state"], causes(job)) == ("cancelled", ["cancelled"])
    assert slices_of(slicefleet) == {}
    job("cancel", "run", "--delete")
    assert listed(job) == {}


def test_a_worker_that_ignores_the_notice_is_killed_after_its_grace(job, start, project):
    start(f"trap '' TERM; {FOR_EVER}", "--grace-period", "1s")
    job("cancel", "run")
    assert processes_in(project.sandbox) == []


def test_reset_leaves_no_process(start, project, slicefleet):
    start(WITH_A_DAEMON)
    assert slicefleet("sandbox", "reset", "dev").code == 0
    assert processes_in(project.sandbox) == []


def test_whoever_follows_a_job_is_told_of_a_reset(start, slicefleet):
    start()
    jobs = Jobs("dev", sandbox=True)
    jobs.get("run")
    slicefleet("sandbox", "reset", "dev")
    with pytest.raises(SlicefleetError, match="has been deleted"):
        jobs.wait("run", timeout_seconds=1)


def test_a_teams_job_is_in_its_namespace_and_goes_with_it(job, project, slicefleet):
    project.edit({"teams": {"vision": {"members": ["vision@example.com"], "share": {"np": 2}}}})
    project.edit({"project": {"securityGroup": "gke-security-groups@example.com"}})
    submit = ("submit", "run", "--team", "vision", "--slices", 1, "--", FOR_EVER)
    assert "run `slicefleet up`" in job(*submit, expect=1).err
    cluster = project.store.get(type=CLUSTER).id
    namespace = namespace_of("vision")
    project.store.put(Resource({}, {}, NAMESPACE, namespace, cluster))
    cloud = Cloud(project.store, Conditions(), {"kubeconfig": endpoint_of(cluster)})

    job(*submit)

    wait_for("it to run", lambda: slices_of(slicefleet) == {f"{namespace}/run": ["dev-np-0"]})
    assert listed(job)["run"]["team"] == "vision"
    cloud.delete(NAMESPACE, namespace)
    assert (listed(job), processes_in(project.sandbox)) == ({}, [])


def test_deleting_the_sandboxs_folder_ends_its_jobs(start, project):
    start(WITH_A_DAEMON)
    shutil.rmtree(project.sandbox)
    wait_for("them to end", lambda: not processes_in(project.sandbox))


def test_the_guards_see_it_and_it_goes_with_its_cluster(start, project):
    start(WITH_A_DAEMON)
    site, reader = load_stack("dev").spec.site, SandboxReader(project.store.path)
    with pytest.raises(SlicefleetError, match="run") as refusal:
        guard_destroy(site, reader, None, Consent.parse(()))
    assert refusal.value.exit_code == 3

    Cloud(project.store, Conditions(), {}).delete(CLUSTER, site.cluster_id)

    assert processes_in(project.sandbox) == []


def test_a_job_leaves_a_slice_that_is_deleted(job, start, slicefleet):
    start()
    slicefleet("sandbox", "delete-pool", "dev", "dev-np-0")
    wait_for("it to move", lambda: slices_of(slicefleet) == {"default/run": ["dev-np-1"]})
    assert causes(job) == ["repair", "running"]


def test_the_next_command_takes_over_from_a_supervisor_that_was_killed(job, start, project):
    start()
    before = processes_in(project.sandbox)
    (supervisor,) = (each for each in before if each.ppid() == os.getpid())
    supervisor.send_signal(signal.SIGKILL)

    wait_for("a second attempt", lambda: causes(job) == ["shutdown", "running"])

    assert not set(before) & set(processes_in(project.sandbox))


def test_exec_runs_beside_the_workers_that_have_a_process(job, start):
    start(slices=3)

    everywhere = job("exec", "run", "--all", "--json", "--", "echo $OMPI_COMM_WORLD_RANK").json
    assert [(e["slice"], e["output"]) for e in everywhere["workers"]] == [
        (rank, f"{rank}\n") for rank in range(3)
    ]
    assert job("exec", "run", "--slice", 2, "--", "echo no >&2; exit 5", expect=5).err.endswith(
        "no\n"
    )
    assert "No such file" in job("exec", "run", "--", "no-such-program", "-x", expect=1).err
    refused = job("logs", "run", "--worker", 1, expect=1).err
    assert "the sandbox runs only 3 workers (worker 0 of slices 0 to 2)" in refused


def test_exec_gives_a_terminal(start):
    start()
    (keys, typed), shown = pty.openpty(), bytearray()
    os.write(keys, b"hi\n")
    size = os.terminal_size((91, 17))
    streams = Streams(
        stdout=shown.extend, stderr=shown.extend, stdin=typed, terminal_size=lambda: size
    )

    code = Jobs("dev", sandbox=True).exec("run", 'read word; echo "$word $(stty size)"', streams)

    os.close(keys)
    os.close(typed)
    assert (code, shown.splitlines()[-1]) == (0, b"hi 17 91")


def test_a_port_is_forwarded_only_to_the_worker_that_listens_on_it(project):
    server = (
        "import socket; s = socket.create_server(('127.0.0.1', 0))\n"
        "print('port', s.getsockname()[1])\n"
        "while c := s.accept()[0]: c.sendall(c.recv(9).upper()); c.close()"
    )
    said = []
    jobs = Jobs("dev", sandbox=True, notify=said.append)
    jobs.submit(JobRequest(name="run", slices=1, command=[sys.executable, "-c", server]))
    port = next(int(e[5:]) for e in jobs.logs("run", follow=True) if e.startswith("port "))

    def ask(worker, question):
        with (
            jobs.port_forward("run", port, worker=worker) as local,
            socket.create_connection(("127.0.0.1", local)) as connection,
        ):
            connection.sendall(question)
            return connection.recv(9)

    assert ask(0, b"hi") == b"HI"
    assert ask(1, b"") == b""
    assert "does not listen there" in said[-1]


def test_the_reporter_can_be_imported_and_is_off(job):
    check = "import slicefleet_reporter as r; print('on:', r.Reporter().enabled)"
    done = job("submit", "run", "--slices", 1, "--report", "-f", "--", sys.executable, "-c", check)
    assert "on: False" in done.out.splitlines()


def test_jaxs_collectives_are_kept_on_loopback_and_the_wrappers_hook_still_loads(job, project):
    (jaxlib := project.folder / "code/jaxlib").mkdir(parents=True)
    (jaxlib / "_jax.py").write_text("def make_gloo_tcp_collectives(hostname=None): print(hostname)")
    check = (
        "import sys, jaxlib._jax, colorsys; jaxlib._jax.make_gloo_tcp_collectives(); "
        "print(sys.excepthook.__name__)"
    )
    flags = ("--slices", 1, "--code", jaxlib.parent, "-f")
    lines = job("submit", "run", *flags, "--", sys.executable, "-c", check).out.splitlines()
    assert {"127.0.0.1", "_exit_soon"} <= set(lines)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--max-time", "1h"), "--max-time needs Kueue"),
        (("--secret", "A=b:c"), "--secret needs a Kubernetes Secret"),
        (("--pathways",), "--pathways needs"),
        (("--containers", 2), "--containers needs"),
        (("--local-checkpoints", "/local"), "--local-checkpoints needs"),
    ],
)
def test_what_it_cannot_honour_is_refused(job, flags, said):
    assert said in job("submit", "run", "--slices", 1, *flags, "--", "true", expect=1).err
    assert listed(job) == {}


@pytest.mark.parametrize("verb", ["hold", "release"])
def test_holding_is_kueues(job, verb):
    assert "needs Kueue, and the sandbox has none" in job(verb, "run", expect=1).err


def test_without_a_sandbox_it_says_how_to_make_one(job, project):
    shutil.rmtree(project.sandbox)
    assert "slicefleet up dev --sandbox" in job("list", expect=1).err
    assert not project.sandbox.exists()


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("a=/mnt/data/x,'/mnt/data'", "a=/A/x,'/A'"),
        ("gs://b/x ${OUT:-/mnt/data}", "/B/x ${OUT:-/A}"),
        ("/mnt/data2 /x/mnt/data ${X}/mnt/data gs://b-2", None),
    ],
)
def test_only_whole_paths_are_rewritten(text, wanted):
    assert rewritten(text, {"/mnt/data": "/A", "gs://b": "/B"}) == (wanted or text)


def test_a_pretend_job_with_no_name_takes_nothing_with_it(project, slicefleet):
    before = project.store.find()
    assert slicefleet("sandbox", "occupy", "dev", "--job", "").code == 0
    assert slicefleet("sandbox", "release", "dev").code == 0
    assert [each.id for each in project.store.find()] == [each.id for each in before]
