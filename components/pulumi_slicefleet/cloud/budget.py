"""A budget for the project."""

import pulumi
import pulumi_gcp as gcp

from pulumi_slicefleet.cloud.channels import email_channel
from pulumi_slicefleet.resources.google import BUDGET
from pulumi_slicefleet.spec.project import BudgetSpec
from pulumi_slicefleet.spec.site import Site


def make_budget(
    site: Site, spec: BudgetSpec, billing_account: str, opts: pulumi.ResourceOptions
) -> "gcp.billing.Budget":
    name = site.child("budget")
    channels = [email_channel(site, name, email, opts).id for email in spec.emails]
    rules: list[gcp.billing.BudgetThresholdRuleArgsDict] = [
        {"threshold_percent": percent / 100, "spend_basis": "CURRENT_SPEND"}
        for percent in sorted(set(spec.alert_at_percent))
    ]
    return gcp.billing.Budget(
        name,
        billing_account=billing_account,
        display_name=name,
        amount={"specified_amount": {"units": str(spec.monthly_amount)}},
        budget_filter={"projects": [f"projects/{site.project}"]},
        threshold_rules=[*rules, {"threshold_percent": 1, "spend_basis": "FORECASTED_SPEND"}],
        all_updates_rule={"monitoring_notification_channels": channels} if channels else None,
        opts=opts.merge(
            pulumi.ResourceOptions(
                provider=_provider(site, name, opts.parent),
                # Google answers with the project's number in place of its ID.
                ignore_changes=["budgetFilter.projects"],
            )
        ),
    )


def _provider(site: Site, name: str, parent: pulumi.Resource | None) -> gcp.Provider:
    """A budget is in no project, so a person's credentials must name one to charge the call to."""
    if isinstance(callers := parent and parent.get_provider(BUDGET), gcp.Provider):
        return callers
    stack = pulumi.Config("gcp")  # an explicit provider does not read it by itself
    return gcp.Provider(
        name,
        project=site.project,
        billing_project=site.project,
        user_project_override=True,
        access_token=stack.get_secret("accessToken"),
        credentials=stack.get_secret("credentials"),
        impersonate_service_account=stack.get("impersonateServiceAccount"),
        impersonate_service_account_delegates=stack.get_object(
            "impersonateServiceAccountDelegates"
        ),
        opts=pulumi.ResourceOptions(parent=parent),
    )
