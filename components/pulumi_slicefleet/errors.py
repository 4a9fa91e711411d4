"""Failures that a user can act on. They are shown without a traceback."""


class SlicefleetError(Exception):
    """What went wrong, and what to do about it."""

    exit_code = 1

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(f"{message} {fix}".strip())
        self.message = message
        self.fix = fix

    def details(self) -> dict[str, object]:
        """Further fields for the `--json` report of this failure."""
        return {}


class UsageError(SlicefleetError):
    """The command was called in a way that cannot work."""

    exit_code = 2


class ConsentNeededError(SlicefleetError):
    """The change loses something that `--allow-loss` has not named."""

    exit_code = 3


class UnreachableError(SlicefleetError):
    """Google or the cluster could not be asked. This is never the same as "there is nothing"."""
