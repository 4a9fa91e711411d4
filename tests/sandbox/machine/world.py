"""The project that one sequence plays on. Every command that runs in it is judged."""

import json
import time

from tests.sandbox.machine.cloud import Cloud
from tests.sandbox.machine.command import FOREIGN, Answer
from tests.sandbox.machine.invariants import judge
from tests.sandbox.machine.record import Record
from tests.sandbox.machine.states import States
from tests.sandbox.machine.steering import Steering
from tests.sandbox.rehearsal import FOREVER


class World:
    def __init__(self, project, stack):
        self._project = project
        self.cloud = Cloud(project.sandbox / "cloud.db")
        self.states = States(project, self.cloud)
        self.stack = self._last_applied = stack
        self.earlier = []
        self.settled = stack
        """What the last command brought up, if nothing has disturbed that since."""
        self.asked_for = ()
        """The consent that the last command wanted."""
        self.story = []
        self.commands = 0
        self._steerings = []

    def tell(self, line):
        self.story.append(line)

    def write(self, stack, why):
        self.tell(why)
        if self.stack not in self.earlier:
            self.earlier.append(self.stack)
        self.stack = stack
        stack.write(self._project)

    def edit(self, edits):
        self.write(self.stack.edited(edits), f"edit {json.dumps(edits)}")

    def restore(self, file):
        self.tell(f"import {file.name}")
        self.settled = None
        self.states.restore(file)

    def run(self, command, meanwhile=None, *, is_slow=False):
        """`meanwhile` gets the `Steering`. If `is_slow`, no pool's step ends until it returns."""
        self.tell(str(command))
        self.commands += 1
        record = self._record(command, meanwhile, is_slow)
        answer = record.answer
        self.tell(f"  -> {answer}")
        judge(record)

        self.settled, self.asked_for = None, answer.asks_for
        if (command.verb, answer.code) == ("up", 0):
            self.settled = self._last_applied = record.stack
        # The way back that the refusal names.
        if FOREIGN in answer.message and (newest := self.states.newest_with(record.stack.name)):
            self.restore(newest)
        return answer

    def close(self):
        for steering in self._steerings:
            steering.clean_up()

    def _record(self, command, meanwhile, is_slow):
        stack, is_foreign = self.stack, self.states.is_foreign(self.stack.name)
        self.cloud.forget_writes()
        started_at, before = time.time(), self.cloud.store.find()

        flags = [*command.flags, *(("--latency", FOREVER) if is_slow else ())]
        running = self._project.start(command.verb, "dev", "--sandbox", "--yes", "--json", *flags)
        self._steerings.append(steering := Steering(running, self._project, self.cloud))
        if meanwhile:
            meanwhile(steering)
        answer = Answer.of(steering.finish())
        if answer.code == 0:
            self.states.forget_strays_taken_over()

        return Record(
            command=command,
            stack=stack,
            last_applied=self._last_applied,
            is_repeat=stack == self.settled,
            is_foreign=is_foreign,
            started_at=started_at,
            before=before,
            writes=self.cloud.writes(),
            stopped_by=steering.stopped_by,
            answer=answer,
            output=running.text,
            after=self.cloud.resources(),
            closed=self.cloud.closed(),
            state=self.states.now(),
            strays=set(self.states.strays),
        )
