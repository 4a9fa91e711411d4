"""Run every rule, and gather what they find."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from pulumi_slicefleet.checks import (
    addons,
    addresses,
    adopted,
    budget,
    cluster,
    cpu_pools,
    groups,
    kueue_configuration,
    names,
    project,
    raw,
    rules,
    slices,
    storage,
    teams,
    volumes,
)
from pulumi_slicefleet.findings import Finding, InvalidStackError, Key, errors_in
from pulumi_slicefleet.sizing.totals import Totals, totals_of
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.stackfile.config import StackConfig
from pulumi_slicefleet.stackfile.parse import parse
from pulumi_slicefleet.wording import listed

_RULES: Sequence[Callable[[FleetSpec], Iterator[Finding]]] = (
    *names.RULES,
    *addresses.RULES,
    *slices.RULES,
    *cluster.RULES,
    *addons.RULES,
    *kueue_configuration.RULES,
    *adopted.RULES,
    *budget.RULES,
    *groups.RULES,
    *project.RULES,
    *storage.RULES,
    *volumes.RULES,
    *cpu_pools.RULES,
    *rules.RULES,
    *teams.RULES,
    *raw.RULES,
)
_LEVELS = ("error", "warning", "note")


@dataclass(frozen=True)
class Report:
    findings: Sequence[Finding]
    """Errors first."""
    spec: FleetSpec | None
    """None if the stack could not be read whole. It may still break a rule."""

    @property
    def ok(self) -> bool:
        return not errors_in(self.findings)

    @property
    def totals(self) -> Totals | None:
        return totals_of(self.spec) if self.spec else None

    def valid_spec(self) -> FleetSpec:
        if self.spec is None or not self.ok:
            raise InvalidStackError(self.findings)
        return self.spec


def check_spec(spec: FleetSpec) -> Report:
    return Report(_ordered([finding for rule in _RULES for finding in rule(spec)]), spec)


def check_config(config: StackConfig) -> Report:
    """What `slicefleet check` reports, and the program refuses by."""
    findings, spec = list(config.findings), None
    if config.values is not None:
        parsed = parse(config.values, config.secrets)
        findings += [_minding_esc(each, config.environments) for each in parsed.findings]
        if parsed.spec:
            judged = check_spec(parsed.spec).findings
            findings += [each for each in judged if _is_sound(each, parsed.broken)]
        spec = None if parsed.broken else parsed.spec
    return Report(_ordered([config.locate(finding) for finding in findings]), spec)


def _minding_esc(finding: Finding, environments: Sequence[str]) -> Finding:
    if finding.code != "missing-key" or not environments:
        return finding
    return replace(
        finding,
        message=f"{finding.message} It may be in the Pulumi ESC environment "
        f"{listed(environments)}, which only commands that reach the cloud can open.",
        fix=f"{finding.fix} `check`, `plan` and the sandbox need it in this file.",
    )


def _is_sound(finding: Finding, broken: set[Key]) -> bool:
    """False for a finding about a stand-in or a default that took a refused value's place."""
    if broken and finding.level == "note":
        return False
    keys = (finding.key, *finding.involves)
    return not any(key[:end] in broken for key in keys for end in range(1, len(key) + 1))


def _ordered(findings: list[Finding]) -> list[Finding]:
    return sorted(
        dict.fromkeys(findings), key=lambda each: (_LEVELS.index(each.level), each.line or 0)
    )
