"""The components in someone else's program."""

import pulumi
import pulumi_gcp as gcp
import pytest
from pydantic import ValidationError

import pulumi_slicefleet as sf
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.findings import InvalidStackError
from pulumi_slicefleet.testing import UNKNOWN, record
from tests.unit.builders import KEY, spec_of
from tests.unit.project.stacks import PROJECT

SLICES = {"np": sf.SliceGroupSpec(type="v5litepod-16", count=1)}


def fleet(name="train", opts=None, **fields):
    place = {"project_id": "my-project", "zone": "us-west4-a", "slices": SLICES}
    return sf.Fleet(name, sf.FleetSpec(name=name, **place | fields), opts=opts)


def test_an_output_that_a_preview_lacks_stays_unknown_and_orders_what_uses_it():
    def program():
        image = gcp.artifactregistry.Repository("theirs", repository_id="r", format="DOCKER").name
        project = gcp.organizations.Project("theirs").project_id
        fleet(project_id=project, image_cache={"a": {"image": image}}, storage={})

    made = record(program)
    cache = made.one("DaemonSet")

    assert cache.inputs["spec"]["template"]["spec"]["containers"][0]["image"] == UNKNOWN
    assert made.waits_for(cache, made.one("Repository", "theirs"))
    assert made.one("Cluster").inputs["project"] == UNKNOWN
    assert made.waits_for(made.one("Network"), made.one("Project"))
    assert [each.name for each in made if "not-yet-known-" in str(each.inputs)] == []


def test_a_known_output_is_checked_like_text():
    def program(name):
        vpc = gcp.compute.Network("theirs", name=name)
        existing = sf.ExistingNetworkSpec(network=vpc.name, subnet="tpus")
        return fleet(network=sf.NetworkSpec(existing=existing))

    with pytest.raises(ValidationError, match="not a valid name"):
        record(lambda: program("Not_A_Name"))
    with pytest.raises(InvalidStackError, match="podRangeName"):
        record(lambda: program("fine"))


def test_a_networks_id_names_its_host_project():
    link = "https://www.googleapis.com/compute/v1/projects/host/global/networks/shared"
    existing = sf.ExistingNetworkSpec(network=link, subnet="projects/host/regions/r/subnetworks/a")
    assert (existing.host_project, existing.network, existing.subnet) == ("host", "shared", "a")


def test_a_subnets_id_names_its_host_project_too_and_the_two_must_agree():
    subnet = "projects/host/regions/r/subnetworks/a"
    assert sf.ExistingNetworkSpec(network="shared", subnet=subnet).host_project == "host"
    with pytest.raises(ValidationError, match="host, other"):
        sf.ExistingNetworkSpec(network="projects/other/global/networks/shared", subnet=subnet)


def test_pools_on_any_cluster_wait_for_the_keys_grants():
    def program():
        site = sf.Site(name="train", project="my-project", zone="us-west4-a")
        key = sf.Encryption("train", sf.EncryptionSpec(key=KEY), site=site)
        cluster = sf.ExistingCluster(site=site, encryption=key)
        sf.SliceGroup("np", SLICES["np"], cluster=cluster)
        sf.CpuPool("data", sf.CpuPoolSpec(machine_type="n2-standard-8", count=1), cluster=cluster)

    made = record(program)
    grant = made.one("CryptoKeyIAMMember", "train-compute")

    assert [made.waits_for(pool, grant) for pool in made.of_type("NodePool")] == [True, True]
    assert "train-compute" not in {each.name for each in made.of_type("ServiceIdentity")}


def test_billing_labels_are_added_to_labels_that_are_an_output():
    def program():
        own, options = pulumi.Output.from_input({"a": "b"}), sf.with_resource_labels({"team": "x"})
        gcp.storage.Bucket("theirs", location="US", labels=own, opts=options)

    assert record(program).one("Bucket").inputs["labels"] == {"a": "b", "team": "x"}


def test_a_grant_keeps_its_name_whatever_the_fleets_name_and_whoever_made_the_bucket():
    """Under a new name it would be made, and then revoked when the old record goes."""

    def names(name, bucket):
        made = record(lambda: fleet(name, storage={"buckets": {"data": bucket}}))
        return {each.name for each in made.of_type("BucketIAMMember")}

    found = {"existing": "my-project-one-data"}
    assert names("one", {}) == names("one", found) == names("two", found)


def test_a_component_that_is_used_alone_checks_its_raw():
    def program():
        cluster = sf.ExistingCluster(sf.Site(name="a", project="my-project", zone="us-west4-a"))
        spec = sf.SliceGroupSpec(type="v6e-16", count=1, raw={"nodeConfig": {"machineType": "x"}})
        sf.SliceGroup("np", spec, cluster=cluster)

    with pytest.raises(InvalidStackError, match="`raw` cannot set this"):
        record(program)


def test_raw_a_role_and_a_bucket_take_outputs():
    def program():
        text = pulumi.Output.from_input
        fleet(
            cluster={"raw": {"description": text("ours")}},
            jobs={"roles": [text("roles/bigquery.user")]},
            storage={"buckets": {"data": {"existing": text("theirs")}}},
        )

    made = record(program)
    assert made.one("Cluster").inputs["description"] == "ours"
    assert "roles/bigquery.user" in {each.inputs["role"] for each in made.of_type("IAMMember")}
    assert {each.inputs["bucket"] for each in made.of_type("BucketIAMMember")} == {"theirs"}


def test_a_secret_output_is_refused():
    with pytest.raises(SlicefleetError, match="secret"):
        record(lambda: sf.ImageCacheSpec(image=pulumi.Output.secret("trainer:1")))


def test_two_fleets_can_share_their_groups_and_a_bucket():
    parts = {"project": {"researchers": "ml@example.com"}}
    parts["storage"] = {"buckets": {"data": {"existing": "shared-data"}}}

    made = record(lambda: [fleet(name, **parts) for name in ("one", "two")])

    roles = {each.name for each in made.of_type("Role")}
    assert {"one-slicefleet-researchers", "two-slicefleet-researchers"} <= roles


def test_a_budget_is_made_with_the_callers_provider():
    def program():
        provider = gcp.Provider("mine", impersonate_service_account="deployer@example.com")
        fleet(project=PROJECT, opts=pulumi.ResourceOptions(providers=[provider]))

    made = record(program)
    assert made.one("Budget").provider == made.one("gcp").urn


def test_a_budget_is_made_through_the_stacks_chain_of_delegates():
    def program():
        pulumi.runtime.set_config("gcp:impersonateServiceAccount", "deployer@example.com")
        pulumi.runtime.set_config("gcp:impersonateServiceAccountDelegates", '["ci@example.com"]')
        fleet(project=PROJECT)

    provider = record(program).one("gcp").inputs
    assert provider["impersonateServiceAccount"] == "deployer@example.com"
    assert provider["impersonateServiceAccountDelegates"] == '["ci@example.com"]'


def test_a_new_cluster_can_do_without_workload_identity_and_an_old_one_keeps_it():
    def program():
        site = sf.Site(name="train", project="my-project", zone="us-west4-a")
        network = sf.Network("train", sf.NetworkSpec(), site=site)
        sf.Cluster("train", sf.ClusterSpec(), network=network, workload_identity=False)

    made = record(program)
    cluster, pool = made.one("Cluster"), made.one("NodePool")

    assert "workloadIdentityConfig" not in cluster.inputs
    assert "workloadMetadataConfig" not in pool.inputs["nodeConfig"]
    assert "workloadIdentityConfig" in cluster.ignore_changes
    assert "nodeConfig.workloadMetadataConfig" in pool.ignore_changes


def test_a_cluster_that_has_workload_identity_unasked_is_warned_of(monkeypatch):
    warnings = []
    monkeypatch.setattr(pulumi.log, "warn", warnings.append)

    def as_it_was_made(args):
        had = {"workload_identity_config": {"workload_pool": "my-project.svc.id.goog"}}
        is_cluster = args.type_ == "gcp:container/cluster:Cluster"
        props = {**args.props, **had} if is_cluster else args.props
        return pulumi.ResourceTransformationResult(props, args.opts)

    def program(*edits):
        site = sf.Site(name="train", project="my-project", zone="us-west4-a")
        network = sf.Network("train", sf.NetworkSpec(), site=site)
        opts = pulumi.ResourceOptions(transformations=list(edits))
        sf.Cluster("train", sf.ClusterSpec(), network=network, workload_identity=False, opts=opts)

    record(program)
    assert warnings == []
    record(lambda: program(as_it_was_made))
    assert ["keeps it" in each for each in warnings] == [True]


def test_a_recording_applies_transforms_of_the_fleet_and_then_of_the_stack():
    def adding(tag):
        def transform(args):
            if args.type_.endswith(":NodePool"):
                args.props["nodeConfig"].setdefault("tags", []).append(tag)
                options = args.opts.merge(pulumi.ResourceOptions(protect=True))
                return pulumi.ResourceTransformResult(args.props, options)
            return None

        return transform

    def program():
        pulumi.runtime.register_resource_transform(adding("stack"))
        fleet(opts=pulumi.ResourceOptions(transforms=[adding("fleet")]))

    made = record(program)
    pool = made.one("NodePool", "train-np-0")

    assert (pool.inputs["nodeConfig"]["tags"], pool.protect) == (["fleet", "stack"], True)
    assert made.waits_for(pool, made.one("Cluster"))
    assert pool.delete_before_replace


@pytest.mark.parametrize("style", ["attribute", "item", "copy"])
def test_a_transformation_meets_one_form_of_node_config_on_every_pool(style):
    forms = set()

    def edit(args):
        if not args.type_.endswith(":NodePool"):
            return None
        forms.add(type(config := args.props["node_config"]))
        if style == "attribute":
            config.image_type = "UBUNTU"
        elif style == "item":
            config["image_type"] = "UBUNTU"
        else:
            args.props["node_config"] = {**config, "image_type": "UBUNTU"}
        return pulumi.ResourceTransformationResult(args.props, args.opts)

    pools = {"data": {"machineType": "n2-standard-8", "count": 1}}
    made = record(
        lambda: fleet(cpu_pools=pools, opts=pulumi.ResourceOptions(transformations=[edit]))
    )

    assert [each.inputs["nodeConfig"]["imageType"] for each in made.of_type("NodePool")] == [
        "UBUNTU"
    ] * 3
    (form,) = forms
    assert issubclass(form, gcp.container.NodePoolNodeConfigArgs)


def test_components_are_listed_have_outputs_and_show_their_resources(monkeypatch):
    outputs = {}
    monkeypatch.setattr(
        pulumi.ComponentResource,
        "register_outputs",
        lambda self, said: outputs.update({type(self): said}),
    )

    def program():
        made = sf.Fleet("fleet", spec_of(text=None, storage={}, monitoring={}, pathways={}))
        access = sf.Access(
            "train", sf.ProjectSpec(operators="ops@example.com"), cluster=made.cluster
        )
        pulumi.export("binding", access.operators_binding.metadata["name"])

    assert record(program).outputs["binding"] == "slicefleet-operators"
    assert {sf.Fleet, sf.Cluster, sf.CpuPool, sf.Kueue, sf.Access} <= outputs.keys()
    assert all(said for kind, said in outputs.items() if kind.__name__ != "Stack")
    assert {"Fleet", "CpuPool", "Encryption"} <= set(dir(sf))
