import json

from slicefleet.backends.google.generated_ids import find_generated_ids

POLICY = "gcp:monitoring/alertPolicy:AlertPolicy"


def record(kind, **inputs):
    return {"type": kind, "inputs": {"project": "my-project", **inputs}}


def test_a_killed_runs_alert_is_found_by_its_title_and_labels(cloud):
    ours = {"displayName": "NaN loss", "userLabels": {"fleet": "dev"}}
    theirs = {"displayName": "NaN loss", "userLabels": {"fleet": "prod"}}
    cloud.answers["v3/projects/my-project/alertPolicies"] = {
        "alertPolicies": [{"name": "1", **theirs}, {"name": "2", **ours}]
    }
    assert find_generated_ids({}, record(POLICY, **ours)) == ["2"]
    assert find_generated_ids({}, record(POLICY, displayName="NaN loss")) is None


def test_a_dashboard_is_found_by_its_title(cloud):
    cloud.answers["projects/my-project/dashboards"] = {
        "dashboards": [{"name": "1", "displayName": "dev"}, {"name": "2", "displayName": "prod"}]
    }
    body = json.dumps({"displayName": "dev"})
    assert find_generated_ids(
        {}, record("gcp:monitoring/dashboard:Dashboard", dashboardJson=body)
    ) == ["1"]
