"""The name of a container image, and what it tells of its registry."""

import re
from dataclasses import dataclass

from pulumi_slicefleet.spec.base import InvalidValueError
from pulumi_slicefleet.wording import quoted

_REFERENCE = re.compile(
    r"(?=.{1,512}$)"
    r"(?P<name>[a-zA-Z0-9][-a-zA-Z0-9._]*(:\d+)?(/[a-z0-9][-a-z0-9._]*)*(:\w[-\w.]{0,127})?)"
    r"(@(?P<digest>sha256:[0-9a-f]{64}))?",
    re.ASCII,
)


@dataclass(frozen=True)
class ImageName:
    host: str | None
    repository: str
    reference: str
    """A digest, which wins, or a tag."""

    @classmethod
    def parse(cls, image: str) -> "ImageName":
        """Space around the name is ignored."""
        if not (found := _REFERENCE.fullmatch(image.strip())):
            raise InvalidValueError(
                f"{quoted(image)} is not an image reference.",
                "Write HOST/PATH:TAG or HOST/PATH@sha256:DIGEST, in lowercase and with no https://.",
            )
        first, slash, rest = found["name"].partition("/")
        has_host = slash and (first == "localhost" or "." in first or ":" in first)
        repository, _, tag = (rest if has_host else found["name"]).partition(":")
        return cls(first if has_host else None, repository, found["digest"] or tag or "latest")

    @property
    def location(self) -> str | None:
        """The region or multi-region of a registry of Google's. Other hosts do not tell."""
        hosts = r"([-a-z0-9]+)-docker\.pkg\.dev|(?:(us|eu|asia)\.)?gcr\.io"
        found = re.fullmatch(hosts, self.host or "")
        return (found[1] or found[2] or "us") if found else None


def is_googles(host: str) -> bool:
    return bool(re.fullmatch(r"([-a-z0-9]+\.)*(pkg\.dev|gcr\.io)", host))
