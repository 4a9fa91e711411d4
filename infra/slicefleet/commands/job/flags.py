"""From the text of `job`'s flags to values."""

import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pulumi_slicefleet.errors import SlicefleetError, UsageError
from pulumi_slicefleet.wording import quoted, suggestion
from slicefleet.jobs.build.resolve import MAX_TEXT_BYTES
from slicefleet.jobs.request import Mount, SecretKey
from slicefleet.jobs.state import State
from slicefleet.text_files import read_text

_MAX_PATCH_BYTES = 200_000


def command(words: Sequence[str]) -> str | Sequence[str]:
    """One argument is a line for bash, and several are a program and its arguments."""
    return words if len(words) > 1 else "".join(words)


def exit_codes(texts: Iterable[str]) -> list[int]:
    """`1,3-5`."""
    codes: list[int] = []
    for item in _items(texts):
        found = re.fullmatch(r"([0-9]{1,3})(?:-([0-9]{1,3}))?", item)
        span = found and range(int(found[1]), int(found[2] or found[1]) + 1)
        if not span:
            raise UsageError(f"{quoted(item)} is not an exit code.", "Write them like 1,3-5.")
        codes += span
    return codes


def states(texts: Iterable[str]) -> list[State]:
    names = [state.value for state in State]
    wanted = [item.lower() for item in _items(texts)]
    for item in wanted:
        if item not in names:
            raise UsageError(f"{quoted(item)} is not a job's state.", suggestion(item, names))
    return [State(item) for item in wanted]


def _items(texts: Iterable[str]) -> list[str]:
    return [item.strip() for text in texts for item in text.split(",") if item.strip()]


def mount(text: str) -> Mount:
    """`BUCKET[:PATH][:ro]`. Docker's `:rw` is taken too, and is the default."""
    bucket, _, path = re.sub(":r[ow]$", "", text).removeprefix("gs://").partition(":")
    return Mount(bucket.rstrip("/"), path or None, read_only=text.endswith(":ro"))


def labels(pairs: Iterable[str]) -> dict[str, str]:
    for pair in (pairs := list(pairs)):
        if "=" not in pair:
            raise UsageError(f"--label {quoted(pair)} has no `=`.", "Write it like team=evals.")
    return dict(pair.split("=", 1) for pair in pairs)


def patch(file: Path) -> list[dict[str, Any]]:
    """A JSON Patch, in JSON or YAML."""
    import yaml

    text = read_text(file, _MAX_PATCH_BYTES)
    fix = "Write a list like [{op: add, path: /metadata/labels/team, value: evals}]."
    try:
        # YAML takes no tab for indentation, and JSON does.
        is_json = re.match(r'\s*\[\s*\{\s*"', text)
        if not is_json and any(isinstance(each, yaml.AliasEvent) for each in yaml.parse(text)):
            raise SlicefleetError(f"{file} has a YAML alias.", "Write the value out.")
        read = json.loads(text) if is_json else yaml.safe_load(text)
        operations = json.loads(json.dumps(read, default=str, allow_nan=False))  # a date is text
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        reason = " ".join(str(error).split())[:200]
        raise SlicefleetError(f"{file} cannot be read: {reason}", fix) from None
    if not (isinstance(operations, list) and all(isinstance(each, dict) for each in operations)):
        raise SlicefleetError(f"{file} is not a list of JSON Patch operations.", fix)
    return operations


def environment(
    files: Iterable[Path], pairs: Iterable[str], secrets: Iterable[str]
) -> dict[str, str | SecretKey]:
    """Later files win over earlier ones, `--env` over files, and `--secret` over all."""
    env: dict[str, str | SecretKey] = {}
    for file in files:
        env.update(_env_file(file))
    for pair in pairs:
        name, equals, value = pair.partition("=")
        env[name] = value if equals else _from_this_shell(name, "--env")
    for secret in secrets:
        name, equals, reference = secret.partition("=")
        if not equals:
            raise UsageError("--secret needs a `=`.", "Write it like HF_TOKEN=my-secret:token.")
        secret_name, colon, key = reference.partition(":")
        env[name] = SecretKey(secret_name, key if colon else name)
    return env


def _env_file(file: Path) -> Iterator[tuple[str, str]]:
    from dotenv.parser import parse_stream

    # Twice the limit, as UTF-16 takes two bytes for one.
    for entry in parse_stream(io.StringIO(read_text(file, 2 * MAX_TEXT_BYTES))):
        text = entry.original.string
        blank_lines = text[: len(text) - len(text.lstrip())].count("\n")
        place = f"{file}:{entry.original.line + blank_lines}"
        if entry.error:
            # The line is not shown: such files hold tokens.
            raise SlicefleetError(
                f"{place}: this line is not NAME=VALUE.",
                "Close its quotes, or start a comment with #.",
            )
        if entry.key is not None:
            value = entry.value
            yield entry.key, _from_this_shell(entry.key, place) if value is None else value


def _from_this_shell(name: str, place: str) -> str:
    if (value := os.environ.get(name)) is None:
        raise SlicefleetError(
            f"{place}: {quoted(name, 24)} has no value, and is not set in this shell.",
            "Write NAME=VALUE.",
        )
    return value
