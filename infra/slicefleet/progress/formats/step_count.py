"""How many steps a training command asks for."""

import re
from collections.abc import Sequence

_VALUE = r"""["']?([^\s"';&|)]*)"""
_STEPS = re.compile(
    rf"""(?<![^\s"'])(?:(?:--)?steps=|--steps\s+|--(?:max|num|train|num[-_]train)[-_]steps[=\s]+"""
    rf"""|(?P<composer>(?:--)?max_duration=|--max_duration\s+)){_VALUE}"""
)
_COUNT = re.compile(r"[1-9](?:_?\d){0,11}")


def steps_in_command(command: str | Sequence[str]) -> int | None:
    """MaxText's `steps=100`, Composer's `max_duration=100ba`, or a flag such as `--max-steps 100`.

    The last one wins, as it does for the trainer. A value that only the shell knows gives None.
    """
    found = list(_STEPS.finditer(command if isinstance(command, str) else " ".join(command)))
    if not found:
        return None
    composer, value = found[-1].groups()
    if composer:  # in any other unit, or in none, it does not count steps
        value = value.removesuffix("ba") if value.endswith("ba") else ""
    return int(value) if _COUNT.fullmatch(value) else None
