"""The project: its APIs, who may use the fleet, and a budget."""

from types import SimpleNamespace
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pulumi_slicefleet.resources.apis import ALWAYS_ENABLED, needed_apis
from pulumi_slicefleet.spec.base import InvalidValueError, Spec
from pulumi_slicefleet.spec.fields import ListOrSingle, Text, WholeNumber, matching
from pulumi_slicefleet.spec.site import Site


def job_account(site: Site) -> str:
    """Named for the fleet: IAM cannot tell apart two clusters' accounts of one name."""
    return site.child("jobs")


def _bare_address(value: object) -> object:
    return value.strip().removeprefix("group:").lower() if isinstance(value, str) else value


def _distinct(items: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(set(items)))


Email = Annotated[
    Text,
    BeforeValidator(_bare_address),
    matching(
        r"[-\w.+']{1,64}@[-a-z0-9]{1,63}(\.[-a-z0-9]{1,63}){1,8}",
        "an email address",
        "Write one address, like ml-team@example.com.",
    ),
]
Emails = Annotated[tuple[Email, ...], Field(max_length=50), AfterValidator(_distinct), ListOrSingle]


class BudgetSpec(Spec):
    """A monthly budget for the project. It sends mail, and stops nothing."""

    monthly_amount: Annotated[WholeNumber, Field(ge=1, le=10**12)]
    """In the billing account's currency."""
    alert_at_percent: Annotated[
        tuple[Annotated[WholeNumber, Field(ge=1, le=1000)], ...], Field(max_length=20), ListOrSingle
    ] = (50, 90, 100)
    """Of the amount, spent. One more alert comes when the month's forecast passes the amount."""
    emails: Annotated[Emails, Field(max_length=5)] = ()
    """Who is told, besides the billing account's administrators."""


class ProjectSpec(Spec):
    """The project that `gcp:project` names. A destroy leaves it, with its APIs on."""

    create: bool = False
    """Make it, in `folder` and on `billingAccount`. Otherwise it must exist."""
    folder: (
        Annotated[
            Text,
            matching(r"(folders/)?\d{1,30}", "a folder's number", "Write it like 123456789012."),
            AfterValidator(lambda folder: folder.removeprefix("folders/")),
        ]
        | None
    ) = None
    """Where to create it."""
    billing_account: (
        Annotated[
            Text,
            matching(
                r"(billingAccounts/)?[0-9A-Fa-f]{6}(-[0-9A-Fa-f]{6}){2}",
                "a billing account's ID",
                "Write it like 01AB23-45CD67-89EF01.",
            ),
            AfterValidator(lambda account: account.removeprefix("billingAccounts/").upper()),
        ]
        | None
    ) = None
    """Needed to create the project, and for a budget."""
    operators: Emails = ()
    """Google groups that run the fleet: they scale it, and administer the cluster."""
    researchers: Emails = ()
    """Google groups that submit and watch jobs, use the buckets and push images."""
    security_group: (
        Annotated[
            Email,
            matching(
                r"gke-security-groups@.+",
                "the group that GKE looks for",
                "Its name must be gke-security-groups@ and your domain.",
            ),
        ]
        | None
    ) = None
    """The group that holds those groups. Without it, GKE cannot tell who is in them."""
    budget: BudgetSpec | None = None
    """Left out, none is made."""

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        if self.create and not (self.folder and self.billing_account):
            raise InvalidValueError(
                "A new project needs a folder and a billing account.",
                "Add `folder` and `billingAccount`.",
                at=("create",),
            )
        if self.folder and not self.create:
            raise InvalidValueError(
                "A folder is only for a project that slicefleet creates.",
                "Add `create: true` and `billingAccount`, or leave `folder` out.",
                at=("folder",),
            )
        if self.budget and not self.billing_account:
            raise InvalidValueError(
                "A budget belongs to a billing account.", "Add `billingAccount`.", at=("budget",)
            )
        return self

    @property
    def apis(self) -> tuple[str, ...]:
        """Each without `.googleapis.com`."""
        return _distinct((*ALWAYS_ENABLED, *needed_apis(SimpleNamespace(project=self))))

    @property
    def groups(self) -> tuple[str, ...]:
        return _distinct((*self.operators, *self.researchers))
