"""One `up` or `down`: how it is asked for, and what it answers."""

import json
import re
from dataclasses import dataclass

FOREIGN = "belongs to a state"


@dataclass(frozen=True)
class Command:
    verb: str = "up"
    consent: tuple[str, ...] = ()
    batch: int | None = None
    drain: str | None = None
    recreate: str | None = None
    retry_for: str | None = None
    faults: tuple[tuple[str, str], ...] = ()
    """Kinds, each with its pool."""

    @property
    def flags(self):
        options = [
            ("--allow-loss", ",".join(self.consent)),
            ("--batch", self.batch),
            ("--drain", self.drain),
            ("--recreate", self.recreate),
            ("--retry-for", self.retry_for),
            *(("--fault", f"{kind}:{pool}") for kind, pool in self.faults),
        ]
        return [str(word) for option in options if option[1] for word in option]

    def __str__(self):
        return " ".join([self.verb, *self.flags])


@dataclass(frozen=True)
class Answer:
    code: int
    message: str
    fix: str

    @classmethod
    def of(cls, outcome):
        try:
            report = outcome.json
        except json.JSONDecodeError:
            return cls(outcome.code, outcome.err[-300:], "")
        error = report.get("error", {})
        failed = sorted(f"{each['name']}: {each['reason']}" for each in report.get("failed", ()))
        message = "; ".join(filter(None, [error.get("message"), *failed]))
        return cls(outcome.code, message, error.get("fix", ""))

    @property
    def asks_for(self):
        asked = re.search(r"--allow-loss ([\w:,-]+)", self.fix) if self.code == 3 else None
        return tuple(asked[1].split(",")) if asked else ()

    def __str__(self):
        said = " ".join(self.message.split())[:240] if self.code > 0 else ""
        return f"exit {self.code} {said}".strip()
