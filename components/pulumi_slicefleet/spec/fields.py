"""Field types that specs share. Each accepts what people write and refuses with a fix."""

import ipaddress
import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from pulumi_slicefleet.spec.base import InvalidValueError
from pulumi_slicefleet.spec.images import ImageName
from pulumi_slicefleet.spec.outputs import or_output
from pulumi_slicefleet.wording import quoted, suggestion


def _whole_number(value: object) -> object:
    if isinstance(value, bool):
        raise InvalidValueError(f"{str(value).lower()} is not a number.", "Write a whole number.")
    if isinstance(value, str) and re.fullmatch(r"0[0-9]+", value.strip()):
        # Unquoted, Pulumi reads 010 as eight. Quoted, it must not quietly mean ten.
        raise InvalidValueError(f"{quoted(value)} has a leading zero.", "Leave the zero out.")
    return value


def _text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        raise InvalidValueError(
            f"YAML reads this as the number {value}, which may have lost digits.",
            "Put it in quotes.",
        )
    return "" if value is None else value


WholeNumber = Annotated[int, BeforeValidator(_whole_number)]
Text = Annotated[str, BeforeValidator(_text)]


def matching(pattern: str, what: str, fix: str, code: str = "invalid-value") -> AfterValidator:
    """Accept text that matches `pattern`, space around it aside."""

    def validate(value: str) -> str:
        if not re.fullmatch(pattern, value.strip(), re.ASCII):
            raise InvalidValueError(f"{quoted(value)} is not {what}.", fix, code=code)
        return value.strip()

    return AfterValidator(validate)


def one_of(*choices: str) -> BeforeValidator:
    """Accept any of `choices`, in any letter case, with `-` and `_` alike."""

    def folded(text: str) -> str:
        return text.strip().lower().replace("_", "-")

    def validate(value: object) -> str:
        for choice in choices:
            if folded(str(value)) == folded(choice):
                return choice
        raise InvalidValueError(
            f"{quoted(value)} is not one of the choices.", suggestion(str(value), choices)
        )

    return BeforeValidator(validate)


def _or_single(value: object) -> object:
    return value if isinstance(value, list | tuple | set | range | dict) else [value]


def _blank_is_empty(value: object) -> object:
    return {} if value is None else value


def _last_part(value: object) -> object:
    is_a_path = isinstance(value, str) and re.search(r"(^|/)projects/[^/]+/", value)
    return str(value).rpartition("/")[2] if is_a_path else value


BlankIsEmpty = BeforeValidator(_blank_is_empty)

# `pulumi config set --path key value` writes a lone value where a list of one was meant.
ListOrSingle = BeforeValidator(_or_single)


def _cidr(value: str) -> str:
    try:
        network = ipaddress.IPv4Network(value.strip(), strict=False)
    except ValueError:
        raise InvalidValueError(
            f"{quoted(value)} is not an IPv4 range.", "Write it like 10.10.0.0/18."
        ) from None
    if str(network.network_address) != value.strip().partition("/")[0]:
        raise InvalidValueError(
            f"{value} does not start on a /{network.prefixlen} boundary.",
            f"Did you mean `{network}`?",
        )
    return str(network)


def _image(value: str) -> str:
    ImageName.parse(value)
    return value.strip()


def _version_text(value: object) -> object:
    # Unquoted, 1.30 arrives as the number 1.3. GKE has had no one-digit minor since 2018.
    if isinstance(value, float) and round(value, 2) == value:
        return f"{value:.2f}"
    return _text(value)


def _dropping(prefix: str) -> Callable[[Any], Any]:
    return lambda value: value.strip().removeprefix(prefix) if isinstance(value, str) else value


NAME_PATTERN = r"[a-z]([-a-z0-9]*[a-z0-9])?"
OBJECT_NAME_PATTERN = r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?"
PROJECT_PATTERN = r"([a-z][-a-z0-9.]*:)?[a-z][-a-z0-9]{0,28}[a-z0-9]"

Name = Annotated[
    Text,
    matching(
        NAME_PATTERN,
        "a valid name",
        "Use lowercase letters, digits and hyphens; start with a letter; do not end in a hyphen.",
        "invalid-name",
    ),
]
NameOrId = Annotated[Name, BeforeValidator(_last_part), or_output()]
"""Of a Google resource. An ID or a link is cut down to the name."""
ProjectId = Annotated[
    Text,
    matching(
        PROJECT_PATTERN,
        "a project ID",
        "Use the ID (like my-project-123), not the project's display name or number.",
    ),
    or_output(),
]
Zone = Annotated[
    Text,
    matching(
        r"[a-z]{2,20}-[a-z]{2,20}\d{1,2}-([a-z]|ai\d{1,2}[a-z])",
        "a zone",
        "Write a zone, like us-central1-a; the region follows from it.",
    ),
]
Cidr = Annotated[Text, AfterValidator(_cidr)]
GkeVersion = Annotated[
    str,
    BeforeValidator(_dropping("v")),
    BeforeValidator(_version_text),
    matching(
        r"1\.\d{1,3}(\.\d{1,3}(-gke\.\d{1,9})?)?",
        "a GKE version",
        'Write it like "1.34" or 1.34.1-gke.1000.',
    ),
]
ChartVersion = Annotated[
    Text,
    BeforeValidator(_dropping("v")),
    matching(r"\d{1,4}\.\d{1,4}\.\d{1,4}([-+][\w.+-]+)?", "a version", "Write it as X.Y.Z."),
]
Image = Annotated[Text, AfterValidator(_image), or_output()]
MachineType = Annotated[
    Text,
    matching(
        r"[a-z][a-z0-9]{1,5}(-[a-z0-9]{1,12}){1,4}",
        "a machine type",
        "Write it like e2-standard-16.",
    ),
]
DiskSizeGb = Annotated[WholeNumber, Field(ge=10, le=65536)]
EnvName = Annotated[
    str,
    matching(
        r"[A-Za-z_][-.\w]*",
        "the name of an environment variable",
        "Use letters, digits and underscores, and do not start with a digit.",
    ),
]

_LABEL_WORD = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_LABEL_FIX = "Use up to 63 letters, digits and `-_.`, with a letter or digit at each end."
LabelKey = Annotated[
    str,
    matching(rf"({OBJECT_NAME_PATTERN}/)?{_LABEL_WORD}", "a label key", _LABEL_FIX),
]
LabelValue = Annotated[Text, matching(f"({_LABEL_WORD})?", "a label value", _LABEL_FIX)]


def version_numbers(version: str) -> tuple[int, ...]:
    """`1.34.1-gke.1000` as `(1, 34, 1, 1000)`."""
    return tuple(int(number) for number in re.findall(r"\d+", version))


def is_older(version: str, than: str) -> bool:
    """Compares only as far as both are spelt out: `1.34` is not older than `1.34.1`."""
    ours, theirs = version_numbers(version), version_numbers(than)
    return ours[: len(theirs)] < theirs[: len(ours)]


def skips_a_minor(old: str | None, new: str | None) -> bool:
    """GKE upgrades a control plane by one minor version at a time."""
    if not (old and new):
        return False
    return version_numbers(new)[1] > version_numbers(old)[1] + 1
