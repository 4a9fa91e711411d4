"""One job, on two slices of three, through a schedule of faults."""

import random
import shlex
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from tests.live.researcher import Researcher, xpk_workload
from tests.live.rig import shared
from tests.live.rig.fleet import Fleet
from tests.live.rig.hosts import Hosts
from tests.live.rig.kubernetes.client import is_true
from tests.live.rig.kubernetes.kubelet import Kubelet
from tests.live.rig.kubernetes.stages import LOCAL_IMAGE
from tests.live.rig.waiting import wait_for

KINDS = ("dead host", "maintenance", "spot preemption", "repair")
SECONDS_UNNOTICED, SECONDS_TO_REPAIR, SECONDS_OF_TRAINING = 5, 45, 10
STEP_SECONDS = 0.5
_PATIENCE = 240
_TRAINER = Path(__file__).with_name("trainer.py")


@dataclass(frozen=True)
class Fault:
    kind: str
    slice: int
    worker: int


@dataclass(frozen=True)
class Recovery:
    fault: Fault
    survived: bool
    """With no person. Otherwise the job had ended, and was submitted again at once."""
    to_a_step: float
    """Seconds from the fault to the next attempt's first step."""
    to_start: float
    """From the later of the node's marking and the last survivor's exit, until all run again."""


def schedule(seed: int, count: int) -> list[Fault]:
    dice = random.Random(seed)
    kinds = [KINDS[index % len(KINDS)] for index in range(count)]
    dice.shuffle(kinds)
    return [Fault(kind, dice.randrange(2), dice.randrange(2)) for kind in kinds]


class Trial:
    def __init__(self, tool: str) -> None:
        self._tool = tool
        edits = {"slices.np": {"type": "v4-16", "count": 3}, "recovery.install": tool != "xpk"}
        self._fleet = fleet = Fleet("dev", edits)
        fleet.up()
        self.kubelet = Kubelet(fleet.cluster)
        self._hosts, self._folder = Hosts(fleet, self.kubelet), fleet.folder / "training"
        self._folder.mkdir()
        self._repair: threading.Timer | None = None
        self.recoveries: list[Recovery] = []
        self.goodput = 0.0

    def run(self, faults: list[Fault]) -> None:
        self._submit()
        wait_for("the first step", self._progress, _PATIENCE)
        began, first = time.monotonic(), self._progress()[1]
        for fault in faults:
            self._train()
            self.recoveries.append(self._befall(fault))
            print(self._tool, self.recoveries[-1], file=sys.stderr, flush=True)
        self._train()
        self.goodput = (self._progress()[1] - first) * STEP_SECONDS / (time.monotonic() - began)

    def stop(self) -> None:
        if self._repair:
            self._repair.cancel()
        self.kubelet.stop()
        self._fleet.stop()

    def _submit(self) -> None:
        line = shlex.join([sys.executable, "-S", str(_TRAINER), str(self._folder)])
        if self._tool != "xpk":
            Researcher(self._fleet, 2, LOCAL_IMAGE).submit("train", 2, command=[line])
            return
        size = ("--tpu-type", "v4-16", "--num-slices", 2, "--docker-image", LOCAL_IMAGE)
        with xpk_workload(self._fleet, self._fleet.folder) as xpk:
            xpk("create", "--workload", "train", *size, "--max-restarts", 1000, "--command", line)

    def _train(self) -> None:
        """A little, and on until the last fault's slice is back: each fault finds one to spare."""
        time.sleep(SECONDS_OF_TRAINING)
        if self._repair:
            self._repair.join()
            time.sleep(3)
        # It may be restarting once more by now, and that must not pass for the next recovery.
        last = self._progress()
        wait_for("another step", lambda: self._progress() != last, _PATIENCE)

    def _befall(self, fault: Fault) -> Recovery:
        hosts, pods = self._hosts, self._fleet.cluster.pods.wait_ready("train", 4)
        prefix = f"train-slice-job-{fault.slice}-{fault.worker}-"
        node = next(p for p in pods if p["metadata"]["name"].startswith(prefix))["spec"]["nodeName"]
        pool, attempt, began = hosts.pool_of(node), self._progress()[0], time.time()
        self._repair = threading.Timer(SECONDS_TO_REPAIR, hosts.repair, [pool])
        self._repair.start()
        marked = self._strike(fault.kind, node, pool)
        survived, started = True, None

        def has_resumed() -> bool:
            nonlocal survived, started
            self.kubelet.check()
            jobset = self._fleet.kube.get("jobsets", "train")
            if is_true(jobset, "Completed") or is_true(jobset, "Failed"):
                survived = False
                shared.clear_jobs(self._fleet)
                self._submit()
            if self._progress()[0] == attempt:
                return False
            started = float(self._progress()[0])
            return True

        wait_for("the next attempt's first step", has_resumed, _PATIENCE)
        old = {pod["metadata"]["name"] for pod in pods}
        exits = [at for at, pod, _ in self.kubelet.exits if pod in old]
        return Recovery(fault, survived, time.time() - began, started - max([marked, *exits]))

    def _strike(self, kind: str, node: str, pool: str) -> float:
        """Returns when the cluster first showed it."""
        hosts = self._hosts
        if kind == "maintenance":
            return hosts.begin_maintenance(node)
        if kind == "spot preemption":
            return hosts.preempt(node)
        if kind == "repair":
            hosts.delete_nodes(pool)
            return time.time()
        hosts.die(node)
        time.sleep(SECONDS_UNNOTICED)
        return hosts.mark_unreachable(node)

    def _progress(self) -> tuple[str, int] | None:
        """The attempt, named for when all its workers met, and its last step."""
        file = self._folder / "step"
        attempt, step = file.read_text().split() if file.exists() else (None, 0)
        return (attempt, int(step)) if attempt else None
